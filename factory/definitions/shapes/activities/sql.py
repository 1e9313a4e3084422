"""The activities that run SQL."""

from typing import Any

from factory.definitions import kinds
from factory.definitions.shapes.activities.data import LogPlace
from factory.definitions.shapes.catalog import ACTIVITIES, GENERAL
from factory.definitions.shapes.conditions import equals
from factory.definitions.shapes.shape import (
    Dynamic,
    Flag,
    LongText,
    Number,
    OneOf,
    Raw,
    Reference,
    Shape,
    Text,
    ask,
)

_TYPES = "String Int16 Int32 Int64 Decimal Double Single Boolean DateTime DateTimeOffset Guid"


def linked_service(label: str = "Linked service", **how: Any) -> Any:
    return ask(label, refers_to=kinds.LINKED_SERVICE, outer=("linkedServiceName",), **how)


class Argument(Shape):
    type: OneOf = ask(choices=_TYPES, default="String", dynamic=False)
    value: Text = ask()


class ScriptParameter(Shape):
    name: Text = ask(required=True, dynamic=False)
    type: OneOf = ask(choices=_TYPES, default="String", required=True, dynamic=False)
    value: Text = ask()
    direction: OneOf = ask(choices="Input Output InputOutput", default="Input", dynamic=False)
    size: Number = ask(dynamic=False, advanced=True)


class Block(Shape):
    type: OneOf = ask(choices="Query NonQuery", default="Query", required=True)
    text: LongText = ask("Script", required=True)
    parameters: list[ScriptParameter] | Dynamic = ask("Script parameters", dynamic=False)


class ScriptLog(Shape):
    log_destination: OneOf = ask(
        "Script log output",
        choices="ActivityOutput ExternalStore",
        default="ActivityOutput",
        dynamic=False,
    )
    log_location_settings: LogPlace | None = ask(when=equals("logDestination", "ExternalStore"))


@ACTIVITIES.add("Script", "Script", GENERAL)
class Script(Shape):
    unlisted = "returnMultistatementResult"
    linked_service_name: Reference = linked_service(required=True)
    scripts: list[Block] | Dynamic = ask(required=True, new=[{"type": "Query"}], dynamic=False)
    script_block_execution_timeout: Text = ask(placeholder="02:00:00", advanced=True)
    treat_decimal_as_string: Flag = ask(default=False, advanced=True)
    log_settings: ScriptLog | None = ask(advanced=True)


class Procedure(Shape):
    stored_procedure_name: Text = ask(required=True, browse="procedure")
    stored_procedure_parameters: dict[str, Argument] | Dynamic = ask(dynamic=False)


class OnService(Shape):
    linked_service_name: Reference = linked_service(required=True)


@ACTIVITIES.add("SqlServerStoredProcedure", "Stored procedure", GENERAL)
class StoredProcedure(Procedure, OnService):
    pass


class OnPool(Shape):
    sql_pool: Raw = ask(
        "SQL pool",
        help="Headrace uses the linked service that has the pool's name.",
        placeholder='{"referenceName": "pool", "type": "SqlPoolReference"}',
        wanted=True,
        outer=("sqlPool",),
    )


# Only Synapse has it, so a factory's palette does not.
@ACTIVITIES.add("SqlPoolStoredProcedure", "SQL pool stored procedure")
class PoolProcedure(Procedure, OnPool):
    pass
