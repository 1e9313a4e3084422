"""The activities that steer a pipeline."""

from typing import Any

from factory.definitions import kinds
from factory.definitions.shapes.catalog import ACTIVITIES, FLOW, GENERAL, Part
from factory.definitions.shapes.conditions import off, on
from factory.definitions.shapes.envelopes import TIMESPAN, NoPolicy, Secrecy
from factory.definitions.shapes.shape import (
    Activities,
    Dynamic,
    Expression,
    Flag,
    Number,
    OneOf,
    Pairs,
    Reference,
    Shape,
    Text,
    VariableName,
    ask,
)

NO_POLICY, SECRECY = Part("", NoPolicy), Part("", Secrecy)


@ACTIVITIES.add("AppendVariable", "Append variable", GENERAL, policy=NO_POLICY)
class AppendVariable(Shape):
    variable_name: VariableName = ask("Name", required=True)
    value: Text = ask(wanted=True)


class Content(Shape):
    type: OneOf = ask(
        choices="String Expression Int Float Boolean Null", required=True, dynamic=False
    )
    content: Text = ask("Value")


class Returned(Shape):
    key: Text = ask("Name", required=True, dynamic=False)
    value: Content | Dynamic = ask()


@ACTIVITIES.add("SetVariable", "Set variable", GENERAL, policy=SECRECY)
class SetVariable(Shape):
    set_system_variable: Flag = ask(
        "Pipeline return value",
        help="Gives values to the pipeline that called this one, in place of setting a variable.",
        default=False,
        dynamic=False,
    )
    variable_name: VariableName = ask("Name", required=True, when=off("setSystemVariable"))
    return_name: OneOf = ask(
        "Name",
        key="variableName",
        choices="pipelineReturnValue",
        required=True,
        dynamic=False,
        when=on("setSystemVariable"),
    )
    value: Text = ask(wanted=True, when=off("setSystemVariable"))
    return_values: list[Returned] | Any = ask(
        "Values", key="value", free=True, dynamic=False, when=on("setSystemVariable")
    )


@ACTIVITIES.add("ExecutePipeline", "Execute Pipeline", GENERAL, policy=SECRECY)
class ExecutePipeline(Shape):
    pipeline: Reference = ask("Invoked pipeline", refers_to=kinds.PIPELINE, required=True)
    parameters: Pairs = ask(hidden=True)  # the reference's control has them
    wait_on_completion: Flag = ask(default=False, new=True, dynamic=False)


@ACTIVITIES.add("Fail", "Fail", GENERAL, policy=NO_POLICY)
class Fail(Shape):
    message: Text = ask("Fail message", wanted=True)
    error_code: Text = ask(wanted=True, placeholder="500")


@ACTIVITIES.add("Wait", "Wait", GENERAL, policy=NO_POLICY)
class Wait(Shape):
    wait_time_in_seconds: Number = ask(required=True, new=1)


@ACTIVITIES.add("Filter", "Filter", FLOW, policy=NO_POLICY)
class Filter(Shape):
    items: Expression = ask(required=True, placeholder="@pipeline().parameters.files")
    condition: Expression = ask(required=True, placeholder="@greater(item(), 1)")


@ACTIVITIES.add("ForEach", "ForEach", FLOW, policy=NO_POLICY)
class ForEach(Shape):
    is_sequential: Flag = ask("Sequential", default=False, dynamic=False)
    batch_count: Number = ask(
        help="How many items run at once.", default=20, dynamic=False, when=off("isSequential")
    )
    items: Expression = ask(required=True, placeholder="@activity('Lookup1').output.value")
    activities: Activities = ask(tab="Activities", new=[])


@ACTIVITIES.add("IfCondition", "If Condition", FLOW, policy=NO_POLICY)
class IfCondition(Shape):
    expression: Expression = ask(tab="Activities", required=True, placeholder="@equals(1, 1)")
    if_true_activities: Activities = ask("True", new=[])
    if_false_activities: Activities = ask("False", new=[])


class Case(Shape):
    value: Text = ask("Case", required=True, dynamic=False)
    activities: Activities = ask()


@ACTIVITIES.add("Switch", "Switch", FLOW, policy=NO_POLICY)
class Switch(Shape):
    unlisted = "expression"
    on_: Expression = ask(
        "Expression",
        key="on",
        tab="Activities",
        required=True,
        placeholder="@pipeline().parameters.mode",
    )
    default_activities: Activities = ask("Default", new=[])
    cases: list[Case] | None = ask(new=[{"value": "Case1", "activities": []}], dynamic=False)


@ACTIVITIES.add("Until", "Until", FLOW, policy=NO_POLICY)
class Until(Shape):
    expression: Expression = ask(
        help="The loop ends once this is true.", required=True, placeholder="@variables('done')"
    )
    timeout: Text = ask(help=TIMESPAN, new="0.12:00:00")
    activities: Activities = ask(tab="Activities", new=[])
