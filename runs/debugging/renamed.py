"""A mock takes its activity's new name only when that is published."""

from factory.models import Draft, key_of


def former_keys(draft: Draft) -> dict[str, str]:
    """By its key in the draft, each renamed activity's first key. Empty where one has left."""
    former: dict[str, str] = {}
    for each in draft.renames:
        if each["sort"] == "activity":
            old, new = key_of(each["old"]), key_of(each["new"])
            first, former[old] = former.get(old, old), ""
            former[new] = first
    return former
