"""SET's options. One that would change results is applied or refused."""

from dataclasses import replace
from typing import Any

from factory.connectors.databases.errors import Untranslatable
from factory.connectors.databases.tsql.engine import Engine
from factory.connectors.databases.tsql.state import Action
from factory.connectors.databases.tsql.words import Reader, text_of

WITHOUT_EFFECT = {
    *("ANSI_NULL_DFLT_ON", "ARITHABORT", "CURSOR_CLOSE_ON_COMMIT", "DEADLOCK_PRIORITY"),
    *("FORCEPLAN", "LOCK_TIMEOUT", "NOCOUNT", "QUOTED_IDENTIFIER", "RESULT_SET_CACHING"),
    *("STATISTICS", "TRANSACTION"),
}
# These may be set to what they are.
FIXED = {
    **dict.fromkeys(("ANSI_NULLS", "ANSI_WARNINGS", "CONCAT_NULL_YIELDS_NULL"), ("ON",)),
    **dict.fromkeys(("ARITHIGNORE", "FMTONLY", "IMPLICIT_TRANSACTIONS", "NOEXEC"), ("OFF",)),
    **dict.fromkeys(("NUMERIC_ROUNDABORT", "PARSEONLY"), ("OFF",)),
    "LANGUAGE": ("ENGLISH", "US_ENGLISH"),
    "ROWCOUNT": ("0",),
}
CHOICES: dict[str, dict[str, Any]] = {
    "ANSI_PADDING": {"ON": True, "OFF": False},
    "DATEFIRST": {str(day): day for day in range(1, 8)},
    "DATEFORMAT": {order.upper(): order for order in ("dmy", "dym", "mdy", "myd", "ydm", "ymd")},
    "XACT_ABORT": {"ON": True, "OFF": False},
}


def prepare(engine: Engine, reader: Reader) -> Action:
    state, changes = engine.state, {}
    if reader.take("IDENTITY_INSERT"):
        table = engine.definitions.meant(reader.name())
        changes["identity_insert"] = table.key * (reader.expect("ON", "OFF") == "ON")
    else:
        names = [reader.identifier().upper()]
        while reader.take(","):
            names.append(reader.identifier().upper())
        value = " ".join(word.value for word in reader.rest()).upper()
        for name in names:
            if value in CHOICES.get(name, ()):
                changes[name.lower()] = CHOICES[name][value]
            elif name not in WITHOUT_EFFECT and value not in FIXED.get(name, ()):
                raise Untranslatable(f"the option {text_of(reader.words[1:])}")

    def change() -> int:
        engine.change_settings(replace(state.settings, **changes))  # type: ignore[arg-type]
        return 0

    return change
