import copy

import pytest

from factory.expressions import (
    ExpressionError,
    Scope,
    azure_warnings,
    evaluate,
    is_expression,
    parse_error,
    references,
)

SCOPE = Scope(
    pipeline={"parameters": {"rows": [{"id": 7}], "Key": 1, "key": 2, "code": "@add(1, 1)"}},
    variables={"Colour": "teal"},
    activity=lambda name: {"status": "Succeeded", "output": {"name": name}},
    item=None,
    trigger={"outputs": {"body": {"fileName": "a.csv"}}},
)


def failure(value, scope=SCOPE):
    with pytest.raises(ExpressionError) as caught:
        evaluate(value, scope)
    return caught.value


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("me@example.com", "me@example.com"),
        (" @add(1, 2)", " @add(1, 2)"),
        ("@@add(1, 2) @{3}", "@add(1, 2) @{3}"),
        ("a @@{b} @{4}", "a @{b} 4"),
        ("@{4}", "4"),
        ("<@{concat('}', '@{', '''')}>", "<}@{'>"),
        ("@ \n add (1 ,\t2) \n", 3),
        ("@'back\\slash'", "back\\slash"),
        ("@.25", 0.25),
        ("@[1, 'a', []][2]", []),
        ("@pipeline().PARAMETERS.rows[sub(1, 1)].ID", 7),
        ("@pipeline().parameters.key", 2),
        ("@pipeline().parameters.Key", 1),
        ("@pipeline().parameters.code", "@add(1, 1)"),
        ("@pipeline()?.nothing?.deeper?[3]", None),
        ("@pipeline().parameters.rows?[-1]", None),
        ("@binary('a').$content", "YQ=="),
        ("@variables('colour')", "teal"),
        ("@body('Copy').name", "Copy"),
        ("@actions('Copy').status", "Succeeded"),
        ("@item()", None),
        ("@triggerBody().fileName", "a.csv"),
        ("@triggerOutputs().body.fileName", "a.csv"),
        ("@if(true, 1, noSuchFunction())", 1),
    ],
)
def test_it_evaluates(text, expected):
    assert repr(evaluate(text, SCOPE)) == repr(expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('@concat("a")', "Strings take single quotes"),
        ("@concat(\u2018a\u2019)", "not curly ones"),
        ("@concat('a)", "Close each string"),
        ("@concat(@item())", "Only the start"),
        ("@add(1, 2) + 3", "no operators"),
        ("@item().a-b", "['a-b']"),
        ("@triggerBody.fileName", "triggerBody()"),
        ("@add(1, 2", "expected ',' or ')'"),
        ("@item()[0", "expected ']'"),
        ("@item()?a", "Expected '.' or '['"),
        ("@item().0", "Expected a name"),
        ("@(1)", "Expected a value"),
        ("a @{} b", "expected a value"),
        ("a @{1", "never closed"),
        ("@9223372036854775808", "64 bits"),
        ("@conact('a')", "Did you mean 'concat'?"),
        ("@dateDifference('a', 'b')", "is unknown"),
        ("@substring('a')", "substring(text, start, count?) takes 2 to 3 arguments, not 1"),
    ],
)
def test_it_explains_a_fault_before_and_during_a_run(text, message):
    assert message in parse_error(text)
    assert message in str(failure(text))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("@pipeline().parameters.rwos", "Did you mean 'rows'?"),
        ("@variables('size')", "Choose from 'Colour'"),
        ("@pipeline()?.nothing.deeper", "cannot be read from null"),
        ("@pipeline().parameters.rows[1]", "indexes run from 0 to 0"),
        ("@pipeline().parameters.rows?.id", "Pick an item first"),
        ("@pipeline().parameters.rows[true]", "not a boolean"),
        ("@pipeline()?[0]", "Only an array"),
        ("@add('1', 2)", "Argument 1 of add(a, b) must be an integer or a float, not a string"),
        ("@dataset().folder", "only available in a dataset"),
    ],
)
def test_it_explains_a_fault_in_the_data(text, message):
    assert parse_error(text) is None
    assert message in str(failure(text))


def test_it_says_where():
    error = failure({"headers": [1, {"size": "@concat('a', div(1, 0))"}]})
    assert str(error).endswith("At headers[1].size, character 13 of: concat('a', div(1, 0))")


def test_it_names_the_trigger_property_that_a_pipeline_cannot_read():
    assert "windowStartTime" in str(failure("@trigger().outputs.windowStartTime", Scope()))


def test_it_unwraps_expressions_and_leaves_its_input_alone():
    value = {
        "@key": {"type": "Expression", "value": "@add(1, 2)"},
        "returned": [{"type": "Expression", "content": "@true"}, 1.5, None],
        "typed": {"type": "String", "value": "@{1}"},
    }
    before = copy.deepcopy(value)
    assert evaluate(value, SCOPE) == {
        "@key": 3,
        "returned": [True, 1.5, None],
        "typed": {"type": "String", "value": "1"},
    }
    assert value == before


def test_a_cached_expression_gives_a_fresh_value():
    evaluate("@[]", SCOPE).append(1)
    assert evaluate("@[]", SCOPE) == []


def test_errors_can_keep_secrets():
    error = failure("Password=hunter2;Port=@{int(variables('colour'))}")
    assert "'teal'" in str(error)
    assert "teal" not in error.redacted
    assert "hunter2" not in str(error)
    assert "hunter2" not in str(failure({"type": "SecureString", "value": "@hunter2"}))


def test_it_recognises_expressions():
    assert all(map(is_expression, ["@a", "@{1}", "a @{1}", "a @@{b} @{1}"]))
    assert not any(map(is_expression, ["@", "@@a @{1}", "a@b", "a @@{b}", " @a", 1, None]))


def test_it_lists_references():
    text = (
        "@{Pipeline().Parameters.a} @{pipeline().globalParameters['b']} @{variables('c')} "
        "@{body('d')[activity('e').output]} @{variables(item())} @{pipeline().parameters?.f}"
    )
    assert references(text) == {
        ("parameters", "a"),
        ("globalParameters", "b"),
        ("variables", "c"),
        ("activity", "d"),
        ("activity", "e"),
    }
    assert references("@broken(") == set()


def test_it_warns_of_what_azure_would_refuse():
    assert len(azure_warnings("@concat([1], .5, convertFromUtc(utcNow(), 'Europe/Oslo'))")) == 3
    assert azure_warnings("@convertTimeZone(utcNow(), 'utc', 'Tokyo Standard Time', 'D')") == []
