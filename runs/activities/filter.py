import time

from runs.activities import values
from runs.activities.base import MAX_ITEMS, ActivityError, Output, control
from runs.engine.turn import Turn

# It cannot pause part-way, since its condition could then see two values of one variable.
MAX_SECONDS = 5


@control("Filter", replayed=True)
def filter_items(turn: Turn) -> Output:
    given = turn.activity.type_properties
    items = values.array(turn.evaluate(given["items"]), "items", most=MAX_ITEMS)
    turn.attempt.input = {"ItemsCount": len(items), "condition": given["condition"]}
    ends = time.thread_time() + MAX_SECONDS
    kept = []
    for item in items:
        if values.condition(turn.evaluate(given["condition"], item), "condition"):
            kept.append(item)
        if time.thread_time() > ends:
            raise ActivityError(f"The filter takes longer than {MAX_SECONDS} seconds.")
    return {"ItemsCount": len(items), "FilteredItemsCount": len(kept), "Value": kept}
