"""Problems as they are told beside forms, where nobody types JSON."""

import re
from dataclasses import replace

from factory.definitions.base import Problem

_EXAMPLE = re.compile(r", such as \[?\{.*", re.DOTALL)
# Choosing the dataset writes these too.
_FOLLOWERS = {"inputs": "typeProperties.source", "outputs": "typeProperties.sink"}


def for_forms(problems: list[Problem]) -> list[Problem]:
    places = (each.path.rpartition(".") for each in problems)
    implied = {f"{owner}.{_FOLLOWERS[key]}" for owner, _, key in places if key in _FOLLOWERS}
    return [
        replace(each, message=_EXAMPLE.sub("", each.message))
        for each in problems
        if each.path not in implied
    ]
