"""A mock takes its activity's new name only when that is published."""

from factory.models import Draft


def former_keys(draft: Draft) -> dict[str, str]:
    return {}
