import pytest

from factory.expressions import ExpressionError, Scope, evaluate, to_text
from factory.expressions.xml import xpath

SHOP = '<shop><pen ink="red">2</pen><pen>3</pen><cap/></shop>'


def query(path, document=SHOP):
    return evaluate("@xpath(xml(item()[0]), item()[1])", Scope(item=[document, path]))


def test_xml_becomes_json_and_back():
    text = '<?xml version="1.0"?><a xmlns:n="urn:n" n:id="1"><b>&lt;</b><b k="v">2</b><n:c /></a>'
    value = evaluate("@json(xml(item()))", Scope(item=text))
    assert value == {
        "?xml": {"@version": "1.0"},
        "a": {
            "@xmlns:n": "urn:n",
            "@n:id": "1",
            "b": ["<", {"@k": "v", "#text": "2"}],
            "n:c": None,
        },
    }
    assert evaluate("@string(xml(item()))", Scope(item=value)) == text


@pytest.mark.parametrize("value", [{"a": 1, "b": 2}, {"a": [1, 2]}, {}, "<a>", "", {"a": "\x00"}])
def test_it_refuses_what_is_not_one_document(value):
    with pytest.raises(ExpressionError, match="XML"):
        evaluate("@xml(item())", Scope(item=value))


@pytest.mark.parametrize("quick_steps", [0, 10**30], ids=["in a child", "in process"])
def test_xpath(monkeypatch, quick_steps):
    monkeypatch.setattr(xpath, "_QUICK_STEPS", quick_steps)
    assert list(map(to_text, query("/shop/pen[2]"))) == ["<pen>3</pen>"]
    assert query("//@ink | //text()") == ['ink="red"', "2", "3"]
    assert repr(query("sum(//pen)")) == "5.0"
    with pytest.raises(ExpressionError, match="not valid XPath"):
        query("/shop[")


def test_xpath_scalars_and_nothing():
    assert query("boolean(/shop/cap)") is True
    assert query("string(/shop/pen)") == "2"
    assert query("/shop/ink") == []


def test_a_relative_path_starts_above_the_root():
    assert query("count(shop/pen)") == 2
    assert query("pen") == []


def test_it_spells_xml_as_dotnet_does():
    document = "<a  k='1' >\n <b/> <c></c><d><![CDATA[<]]></d></a>"
    assert evaluate(["@{xml(item())}", "@json(xml(item()))"], Scope(item=document)) == [
        '<a k="1"><b /><c></c><d><![CDATA[<]]></d></a>',
        {"a": {"@k": "1", "b": None, "c": "", "d": {"#cdata-section": "<"}}},
    ]
    assert to_text(query("/", document)[0]) == '<a k="1">\n  <b />\n  <c></c>\n  <d>&lt;</d>\n</a>'


def test_entities_are_never_read(tmp_path):
    secret = tmp_path / "secret.txt"
    secret.write_text("hunter2")
    document = f'<!DOCTYPE a [<!ENTITY e SYSTEM "{secret.as_uri()}">]><a>&e;</a>'
    with pytest.raises(ExpressionError, match="DOCTYPE") as caught:
        query("string(/a)", document)
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize("step", ["//*", "/*/*", "../*", "following::*"])
def test_a_path_that_would_never_end_is_stopped(monkeypatch, step):
    monkeypatch.setattr(xpath, "MAX_SECONDS", 0)
    path = "/*/*" + f"[count({step}" * 8 + ")>0]" * 8
    with pytest.raises(ExpressionError, match="takes longer"):
        query(path, f"<a>{'<b/>' * 200}</a>")
