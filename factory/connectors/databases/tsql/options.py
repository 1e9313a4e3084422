"""SET's options. One that would change results is applied or refused."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from factory.connectors.databases.errors import Untranslatable
from factory.connectors.databases.tsql.engine import Engine
from factory.connectors.databases.tsql.state import Action
from factory.connectors.databases.tsql.words import Reader

WITHOUT_EFFECT = {
    *("ANSI_NULL_DFLT_ON", "ARITHABORT", "CURSOR_CLOSE_ON_COMMIT", "DEADLOCK_PRIORITY"),
    *("FORCEPLAN", "LOCK_TIMEOUT", "NOCOUNT", "QUOTED_IDENTIFIER", "RESULT_SET_CACHING"),
    *("STATISTICS", "TRANSACTION"),
}
# These may be set to what they are.
FIXED = {
    **dict.fromkeys(("ANSI_NULLS", "CONCAT_NULL_YIELDS_NULL"), "ON"),
    **dict.fromkeys(("ARITHIGNORE", "FMTONLY", "IMPLICIT_TRANSACTIONS", "NOEXEC"), "OFF"),
    **dict.fromkeys(("NUMERIC_ROUNDABORT", "PARSEONLY"), "OFF"),
}
_AMERICAN = {"culture": "en-US", "datefirst": 7, "dateformat": "mdy"}
_BRITISH = {"culture": "en-GB", "datefirst": 1, "dateformat": "dmy"}
LANGUAGES = {
    **dict.fromkeys(("ENGLISH", "US_ENGLISH"), _AMERICAN),
    **dict.fromkeys(("BRITISH", "BRITISH ENGLISH"), _BRITISH),
}
CHOICES: dict[str, dict[str, Any]] = {
    "ANSI_PADDING": {"ON": True, "OFF": False},
    "ANSI_WARNINGS": {"ON": True, "OFF": False},
    "DATEFIRST": {str(day): day for day in range(1, 8)},
    "DATEFORMAT": {order.upper(): order for order in ("dmy", "dym", "mdy", "myd", "ydm", "ymd")},
    "XACT_ABORT": {"ON": True, "OFF": False},
}


def prepare(engine: Engine, reader: Reader) -> Action:
    state = engine.state
    if reader.take("IDENTITY_INSERT"):
        table = engine.definitions.meant(engine.in_scope(reader.name()))
        key = table.key * (reader.expect("ON", "OFF") == "ON")
        return _changing(engine, lambda: {"identity_insert": key})
    names = [reader.identifier().upper()]
    while reader.take(","):
        names.append(reader.identifier().upper())
    words = reader.rest()

    def changes() -> dict[str, Any]:
        texts = (
            state.frame.variable(w.text).text if w.kind == "variable" else w.value for w in words
        )
        value = " ".join(texts).upper()
        return {key: it for name in names for key, it in _changes(engine, name, value).items()}

    if all(word.kind != "variable" for word in words):
        changes()  # so that it is refused now
    return _changing(engine, changes)


def _changes(engine: Engine, name: str, value: str) -> dict[str, Any]:
    found: dict[str, Any] = {}
    if value in CHOICES.get(name, ()):
        found = {name.lower(): CHOICES[name][value]}
    elif name == "ROWCOUNT" and value.isdecimal():
        found = {"rowcount": int(value)}
    elif name == "LANGUAGE" and value in LANGUAGES:
        found = LANGUAGES[value]
    elif name in WITHOUT_EFFECT or value == FIXED.get(name):
        return {}
    if not found or not all(engine.obeys(key, it) for key, it in found.items()):
        raise Untranslatable(f"the option {name} {value}")
    return found


def _changing(engine: Engine, changes: Callable[[], dict[str, Any]]) -> Action:
    def change() -> int:
        engine.change_settings(replace(engine.state.settings, **changes()))
        return 0

    return change
