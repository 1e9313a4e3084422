from factory.api.base.routes import FACTORY, route
from triggers.api import trigger_runs, triggers

TRIGGER = FACTORY + "/triggers/{name}"

urlpatterns = [
    *triggers.collection.routes(),
    route(f"{FACTORY}/querytriggers", POST=triggers.query),
    route(f"{TRIGGER}/start", POST=triggers.start),
    route(f"{TRIGGER}/stop", POST=triggers.stop),
    route(f"{TRIGGER}/subscribeToEvents", POST=triggers.subscribe),
    route(f"{TRIGGER}/unsubscribeFromEvents", POST=triggers.unsubscribe),
    route(f"{TRIGGER}/getEventSubscriptionStatus", POST=triggers.subscription_status),
    route(f"{FACTORY}/queryTriggerRuns", POST=trigger_runs.query),
    route(f"{TRIGGER}/triggerRuns/{{run_id}}/rerun", POST=trigger_runs.rerun),
    route(f"{TRIGGER}/triggerRuns/{{run_id}}/cancel", POST=trigger_runs.cancel),
    # Headrace's own
    route(f"{TRIGGER}/triggerRuns/{{run_id}}/fire", POST=trigger_runs.fire),
    route(f"{TRIGGER}/options", GET=triggers.options, PUT=triggers.set_options),
]
