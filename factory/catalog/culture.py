"""The factory's culture, from headrace.json. It settles dates that nothing else does."""

import uuid
from collections.abc import Iterator
from typing import Any

from factory.definitions.base import Json, Problem, describe
from factory.expressions import ExpressionError
from factory.expressions.cultures import find_culture
from factory.models import Factory

KEY = "culture"


def check(value: Any) -> Iterator[Problem]:
    try:
        find_culture(value if isinstance(value, str) else "")
    except ExpressionError:
        if value is not None:
            yield Problem(KEY, f"must be a culture such as en-US or de-DE, not {describe(value)}")


def change(factory: Factory, name: str) -> None:
    if factory.culture != name:
        factory.culture, factory.etag = name, uuid.uuid4()
        factory.save(update_fields=["culture", "etag"])


class Culture:
    """As an item that a plan names and an undo puts back."""

    kind = "setting"

    def items(self, factory: Factory) -> Json:
        return {KEY: factory.culture} if factory.culture else {}

    def put(self, factory: Factory, name: str, value: Any) -> None:
        change(factory, value or "")
