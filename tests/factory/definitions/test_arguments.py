import pytest

from factory.definitions.arguments import bind
from factory.definitions.pipelines import Parameter, Variable
from factory.errors import Refused
from tests.factory.definitions.samples import secure


@pytest.mark.parametrize(
    ("type", "given", "expected"),
    [
        ("int", " 42 ", 42),
        ("Integer", 3.0, 3),
        ("float", 2, 2.0),
        ("Boolean", "False", False),
        ("array", '["a"]', ["a"]),
        ("object", '{"a": 1}', {"a": 1}),
        ("string", "007", "007"),
        ("string", 7, "7"),
        ("string", [1], [1]),
        ("securestring", secure("x"), "x"),
    ],
)
def test_an_argument_takes_its_declared_type(type, given, expected):
    bound = bind({"p": Parameter(type=type)}, {"P": given})["p"]
    assert (bound, bound.__class__) == (expected, expected.__class__)


@pytest.mark.parametrize(
    ("type", "given"),
    [
        ("int", "1.5"),
        ("int", True),
        ("int", "1_000"),
        ("int", 2**63),
        ("float", "nan"),
        ("float", "1,5"),
        ("bool", "yes"),
        ("array", "a,b"),
        ("array", "[NaN]"),
        ("object", []),
    ],
)
def test_an_argument_that_does_not_fit_is_refused(type, given):
    with pytest.raises(Refused, match="'p' is of type"):
        bind({"p": Parameter(type=type)}, {"p": given})


def test_every_bad_argument_is_named_and_no_value_is_repeated():
    with pytest.raises(Refused, match=r"'a'.*'b'") as refusal:
        bind({"a": Parameter(type="int"), "b": Parameter(type="bool")}, {"a": "hush", "b": "hush"})
    assert "hush" not in refusal.value.message


def test_defaults_are_literals_and_unknown_arguments_are_ignored():
    parameters = {"a": Parameter(defaultValue="@utcnow()"), "b": Parameter(type="int")}
    assert bind(parameters, {"other": 1}) == {"a": "@utcnow()", "b": None}


def test_variables_start_empty():
    types = ["String", "Integer", "Boolean", "Array"]
    assert [Variable(type=type).initial for type in types] == ["", 0, False, []]
