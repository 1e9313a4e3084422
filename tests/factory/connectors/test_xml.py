import json

import pytest

from tests.support.lake import dataset, failed, text

ORDERS = dataset("Xml", "in/a.xml")
ITEM = '<item id="007"><name>Łódź &amp; co</name><price>19.99</price></item>'
ROW = {"id": "007", "name": "Łódź & co", "price": 19.99, "day": "Monday"}
PATHS = {"id": "['@id']", "name": "['name']", "price": "['price']", "day": "$['order']['day']"}


def copy(lake, content, paths=PATHS, **format_settings):
    lake.write("in/a.xml", content)
    mappings = [{"source": {"path": path}, "sink": {"name": name}} for name, path in paths.items()]
    attempt = lake.attempt_copy(
        ORDERS,
        dataset("Json", "out/a.json"),
        source={"formatSettings": format_settings},
        translator={"mappings": mappings, "collectionReference": "$['order']['item']"},
    )
    return (
        failed(attempt)
        if attempt.error
        else list(map(json.loads, lake.read("out/a.json").splitlines()))
    )


def order(items, start="<order>"):
    return f"{start}{items}<day>Monday</day></order>"


@pytest.mark.parametrize("count", [0, 1, 3])
def test_a_collection_gives_a_row_for_each_element_even_if_there_is_one(lake, count):
    assert copy(lake, order(ITEM * count)) == [ROW] * count


@pytest.mark.parametrize(
    "content",
    [
        f"\ufeff\n<?xml version='1.0'?>\r\n{order(ITEM)}".encode(),
        order(ITEM).encode("utf-16"),
        f"<?xml version='1.0' encoding='ISO-8859-2'?>{order(ITEM)}".encode("iso-8859-2"),
        order(ITEM.replace("><", ">\n  <!-- note -->\n  <")),
        order(ITEM.replace("Łódź &amp; co", "<![CDATA[Łódź & co]]>")),
        order(ITEM, '<order xmlns="urn:shop">'),
        "<!DOCTYPE order [<!ENTITY city 'Łódź'>]>" + order(ITEM.replace("Łódź", "&city;")),
    ],
)
def test_other_ways_to_save_it_give_the_same(lake, content):
    assert copy(lake, content) == [ROW]


def test_a_whole_document_and_its_settings(lake):
    lake.write("in/a.xml", '<p:a xmlns:p="urn:x" n="1"><b>true</b><b u="m">2.5</b><c/></p:a>')
    assert lake.lookup(ORDERS) == [
        {"p:a": {"@n": 1, "b": [True, {"@u": "m", "_value_": 2.5}], "c": None}}
    ]
    given = {"detectDataType": False, "namespacePrefixes": {"urn:x": "q"}}
    assert lake.lookup(ORDERS, formatSettings=given)[0]["q:a"]["@n"] == "1"


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (order(ITEM)[:-3], "line 1, column"),
        (order(ITEM.replace("<price>", "<price>1</price><price>")), "more than one <price>"),
        (order(ITEM + ITEM.replace("<price>", '<price in="EUR">')), "end it with ['_value_']"),
        ("<invoice/>", "its root element is 'invoice'"),
        (order(ITEM).encode("cp1250"), "encodingName"),
        ("<!DOCTYPE order [<!ENTITY e SYSTEM 'other.xml'>]><order>&e;</order>", "is refused"),
        ("<!DOCTYPE order [<!ENTITY a 'x'><!ENTITY b '&a;&a;'>]><order>&b;</order>", "is refused"),
        ("<!DOCTYPE order SYSTEM 'a.dtd'><order><item id='&lost;'/></order>", "not declared"),
        ("<order>" * 300, "nested more than"),
    ],
)
def test_what_is_broken_or_ambiguous_is_refused(lake, content, said):
    assert said in copy(lake, content)


@pytest.mark.parametrize(
    ("mode", "start", "schema"),
    [
        (
            "dtd",
            "<!DOCTYPE order SYSTEM '{}'><order>",
            "<!ELEMENT order (day)><!ELEMENT day (#PCDATA)>",
        ),
        (
            "xsd",
            '<order xmlns:i="http://www.w3.org/2001/XMLSchema-instance" '
            'i:noNamespaceSchemaLocation="{}">',
            '<schema xmlns="http://www.w3.org/2001/XMLSchema"><element name="order"><complexType>'
            '<all><element name="day"/></all></complexType></element></schema>',
        ),
    ],
)
def test_validation_reads_a_schema_from_the_store_alone(lake, mode, start, schema):
    file = lake.write("schemas/order", schema)
    beside = start.format("../schemas/order")
    assert copy(lake, order("", beside), validationMode=mode) == []
    assert "is not valid by its" in copy(lake, order(ITEM, beside), validationMode=mode)
    assert "not a relative path" in copy(lake, order("", start.format(file)), validationMode=mode)
    assert "inside its store" in copy(lake, order("", start.format("../../x")), validationMode=mode)


def test_it_is_no_sink(lake):
    lake.write("in/a.csv", "a\n1\n")
    assert "can be read, but not written" in failed(lake.attempt_copy(text("in/a.csv"), ORDERS))
