"""What stands around `typeProperties`, whatever the type."""

from factory.definitions import kinds
from factory.definitions.shapes.catalog import Entry
from factory.definitions.shapes.conditions import equals, outside
from factory.definitions.shapes.shape import (
    Dynamic,
    Flag,
    LongText,
    Number,
    OneOf,
    Reference,
    References,
    Shape,
    Text,
    Texts,
    ask,
)

TIMESPAN = "As days.hours:minutes:seconds."


class NoPolicy(Shape):
    pass


class Retries(Shape):
    timeout: Text = ask(help=TIMESPAN, default="0.12:00:00", new="0.12:00:00")
    retry: Number = ask(help="How many more times to try after a failure.", default=0, new=0)
    retry_interval_in_seconds: Number = ask(
        "Retry interval (sec)", default=30, new=30, dynamic=False
    )


class Secrecy(Shape):
    secure_input: Flag = ask(help="Keeps it out of the history.", default=False, dynamic=False)
    secure_output: Flag = ask(help="Keeps it out of the history.", default=False, dynamic=False)


class Policy(Secrecy, Retries):
    unlisted = "concurrency delay executionPriorityOrder longRetry longRetryInterval"


def policy_of(entry: Entry | None) -> type[Shape]:
    """An activity does outside work, and so has retries, unless it is registered otherwise."""
    return entry.parts["policy"].shape if entry and "policy" in entry.parts else Policy


class Dependency(Shape):
    unlisted = "activity dependencyConditions"


class Activity(Shape):
    unlisted = "type typeProperties"
    name: Text = ask(required=True, dynamic=False)
    description: LongText = ask(dynamic=False)
    state: OneOf = ask("Activity state", choices="Active Inactive", default="Active", dynamic=False)
    on_inactive_mark_as: OneOf = ask(
        "Mark activity as",
        choices="Succeeded Failed Skipped",
        default="Succeeded",
        dynamic=False,
        when=equals("state", "Inactive"),
    )
    depends_on: list[Dependency] | None = ask(hidden=True)
    # The type of activity decides which of these are asked for.
    policy: Policy | None = ask(hidden=True)
    linked_service_name: Reference = ask(hidden=True)
    inputs: References = ask(hidden=True)
    outputs: References = ask(hidden=True)


class NamedValue(Shape):
    name: Text = ask(required=True, dynamic=False)
    value: Text = ask()


class UserProperties(Shape):
    user_properties: list[NamedValue] | None = ask(dynamic=False)


class Parameter(Shape):
    type: OneOf = ask(
        choices="String Int Float Bool Array Object SecureString",
        default="String",
        required=True,
        dynamic=False,
    )
    default_value: Text = ask(dynamic=False)


class Variable(Parameter):
    type: OneOf = ask(
        choices="String Boolean Array Integer", default="String", required=True, dynamic=False
    )


class Folder(Shape):
    name: Text = ask("Folder", placeholder="Sales/Daily", dynamic=False)


class Described(Shape):
    unlisted = "type typeProperties lastPublishTime"
    description: LongText = ask(tab="General", dynamic=False)
    annotations: Texts = ask(dynamic=False)


class Filed(Described):
    folder: Folder | None = ask()


class Parameters(Shape):
    parameters: dict[str, Parameter] | None = ask(tab="Parameters", dynamic=False)


class Running(Parameters):
    variables: dict[str, Variable] | None = ask(tab="Variables", dynamic=False)
    concurrency: Number = ask(
        tab="Settings", help="The most runs at once. Others wait their turn.", dynamic=False
    )


# A model has the fields of its last base first.
class Pipeline(Filed, Running):
    unlisted = "activities policy runDimensions"


class Linked(Shape):
    unlisted = "sqlPool"
    linked_service_name: Reference = ask(
        "Linked service",
        refers_to=kinds.LINKED_SERVICE,
        required=True,
        when=outside("SqlPoolTable"),
    )


class Column(Shape):
    unlisted = "precision scale physicalType format culture description"
    name: Text = ask("Column name", dynamic=False)
    type: Text = ask(dynamic=False)


class Columns(Shape):
    unlisted = "structure"
    schema_: list[Column] | Dynamic = ask(
        key="schema", browse="schema", dynamic=False, when=outside("Binary")
    )


class Dataset(Filed, Parameters, Columns):
    pass


class LinkedService(Described, Parameters):
    unlisted = "connectVia version"
