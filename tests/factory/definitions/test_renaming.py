import copy
import json

import pytest

from factory.definitions import renaming
from factory.definitions.siblings import Siblings
from factory.expressions import Scope, evaluate


def pipeline(*activities, **properties):
    return {"name": "p", "properties": {"activities": list(activities), **properties}}


def web(body, **more):
    return {"name": "call", "type": "WebActivity", "typeProperties": {"body": body}, **more}


def renamed(sort, text, new, old="a"):
    document = pipeline(web(text), parameters={old: {}}, variables={old: {}})
    doubts = renaming.rename_member(document, "pipeline", sort, old, new)
    body = document["properties"]["activities"][0]["typeProperties"]["body"]
    return body, [each.message for each in doubts]


@pytest.mark.parametrize(
    ("sort", "text", "new", "expected"),
    [
        ("activity", "@activity('a').output.a", "b", "@activity('b').output.a"),
        ("activity", "@Body( 'A' )", "it's", "@Body( 'it''s' )"),
        (
            "activity",
            "x@@{activity('a')} activity('a') @{actions('a')}@{concat('a',activity('a'))}",
            "long}",
            "x@@{activity('a')} activity('a') @{actions('long}')}@{concat('a',activity('long}'))}",
        ),
        ("activity", "@concat('activity(''a'')', variables('a'))", "b", None),
        ("activity", "@@activity('a')", "b", None),
        ("activity", "@a int = 1", "b", None),
        (
            "variable",
            "@add(variables('a'),\nvariables('ab'))",
            "b",
            "@add(variables('b'),\nvariables('ab'))",
        ),
        ("parameter", "@pipeline().parameters.A.a", "b", "@pipeline().parameters.b.a"),
        ("parameter", "@pipeline()?.Parameters?.a", "b-c", "@pipeline()?.Parameters?['b-c']"),
        ("parameter", "@pipeline()['parameters'][ 'a' ]", "b", "@pipeline()['parameters'][ 'b' ]"),
        ("parameter", "x@{pipeline().parameters.a}", "1st", "x@{pipeline().parameters['1st']}"),
        (
            "parameter",
            "@contains(pipeline().parameters,'a')",
            "b",
            "@contains(pipeline().parameters,'b')",
        ),
        ("parameter", "@concat(pipeline().globalParameters.a, item().parameters.a)", "b", None),
    ],
)
def test_expressions_change_only_where_they_mean_the_name(sort, text, new, expected):
    assert renamed(sort, text, new) == (expected or text, [])


@pytest.mark.parametrize("old", ["a", "it's", "é ü"])
@pytest.mark.parametrize("new", ["b", "$b", "x y", "'", "}", "a.b", "größe", "true"])
def test_a_renamed_parameter_gives_the_same_value(old, new):
    read = "pipeline().parameters" + (
        " . a" if old == "a" else "['" + old.replace("'", "''") + "']"
    )
    text, _ = renamed("parameter", f"x@@{{ @{{{read}}}-@{{concat({read},{read})}}", new, old)
    assert evaluate(text, Scope(pipeline={"parameters": {new: "1"}})) == "x@{ 1-11"


@pytest.mark.parametrize(
    ("sort", "text", "doubt"),
    [
        ("activity", "@activity(item())", "computes a name"),
        ("activity", "@activity('a').", "has an expression that cannot be read"),
        ("variable", "@{variables(concat('a'))}", "computes a name"),
        ("parameter", "@pipeline().parameters[item()]", "computes a name"),
        ("parameter", "@string(pipeline().parameters)", "reads all parameters at once"),
    ],
)
def test_what_cannot_be_followed_is_told(sort, text, doubt):
    assert renamed(sort, text, "b") == (text, [doubt])


def test_an_activity_is_renamed_in_containers_and_in_a_bare_list():
    def activities(name):
        text = "@activity('a')"
        inner = web({"description": f"@activity('{name}')"}, description=text)
        cases = [{"value": text, "Activities": [inner]}]
        return [
            {"Name": name, "type": "Wait"},
            {
                "name": "switch",
                "type": "switch",
                "DependsOn": [{"Activity": name}],
                "typeProperties": {"cases": cases},
            },
        ]

    found = activities("a")
    assert renaming.rename_activity(found, "A", "b") == []
    assert json.dumps(found) == json.dumps(activities("b"))


def test_a_variable_keeps_its_place_and_its_setters():
    def document(name):
        settings = [{"variableName": name}, {"variableName": "a", "setSystemVariable": True}]
        setters = [{"type": "SetVariable", "typeProperties": each} for each in settings]
        return pipeline(*setters, variables={name: {"defaultValue": "@variables('a')"}, "z": {}})

    found = document("a")
    assert renaming.rename_member(found, "pipeline", "variable", "a", "b") == []
    assert json.dumps(found) == json.dumps(document("b"))


def test_arguments_follow_only_for_their_own_definition():
    def document(name):
        def reference(dataset, key):
            return {"referenceName": dataset, "parameters": {key: 1, "z": 2}}

        return pipeline({"inputs": [reference("D", name)], "outputs": [reference("other", "a")]})

    found = document("a")
    assert renaming.rename_argument(found, "dataset", "d", "a", "b", Siblings()) == []
    assert json.dumps(found) == json.dumps(document("b"))
    [doubt] = renaming.rename_argument(found, "dataset", "d", "b", "Z", Siblings())
    assert str(doubt) == "properties.activities[0].inputs[0].parameters: already passes 'Z'"


def test_references_follow_with_or_without_a_type():
    def document(name):
        secret = {"type": "AzureKeyVaultSecret", "store": name}
        body = {"store": "v", "linkedServiceName": "v", "secret": secret}
        return pipeline(
            web(body, linkedServiceName={"referenceName": name}, inputs=[{"referenceName": "v"}])
        )

    found = document("v")
    renaming.rename_references(found, "linkedService", "V", "w")
    assert found == document("w")


def test_a_computed_reference_is_doubted_unless_its_text_rules_the_name_out():
    call = {"typeProperties": {"pipeline": {"referenceName": "load_@{item()}"}}}
    found = pipeline(copy.deepcopy(call))
    siblings = Siblings.of(pipeline=[found])
    assert list(renaming.doubts_about(siblings, "pipeline", "report")) == []
    assert len(list(renaming.doubts_about(siblings, "pipeline", "Load_a"))) == 1
    renaming.rename_references(found, "pipeline", "Load_a", "x")
    assert found == pipeline(call)
