import re

import pytest

from factory.expressions import ExpressionError, Scope, evaluate
from factory.expressions.functions import FUNCTIONS
from tests.support.needs import ROOT

VALUES = {
    "concat(null, true, 2.0, [1.0, null, 'é'])": 'True2[1.0,null,"é"]',
    "string([1e21, 0.00001, '1e+21'])": '[1E+21,1E-05,"1e+21"]',
    "string(1e15)": "1E+15",
    "string(123456789012345.0)": "123456789012345",
    "toUpper('straße')": "STRAßE",
    "toLower('ΟΔΟΣ')": "οδοσ",
    "indexOf('😀Élan', 'éL')": 2,
    "lastIndexOf('😀aAb', 'a')": 3,
    "lastIndexOf('abc', '')": 2,
    "substring('😀ab', 2)": "ab",
    "take('😀', 1)": "\ufffd",
    "last('aé')": "é",
    "trim('\xa0a\n')": "a",
    "split('a,,b', ',')": ["a", "", "b"],
    "startsWith('Élan', 'é')": True,
    "contains(json('{\"Key\": null}'), 'kEY')": True,
    "contains([1], true)": False,
    "empty(null)": True,
    "skip([1, 2], 5)": [],
    "union([1, 1.0, true], ['1', 1])": [1, 1.0, True, "1"],
    "union(json('{a: 1, b: 1}'), json('{a: 2, B: 2}'))": {"a": 2, "b": 1, "B": 2},
    "intersection(json('{a: 1, b: 1}'), json('{a: 1, b: true}'))": {"a": 1},
    "intersection([2, 1, 2], [1, 2], [2, 3])": [2],
    "equals(true, 1)": False,
    "equals([1], [1.0])": False,
    "equals(2, 2.0)": True,
    "and(less('_', 'a'), less('a', 'A'), less('A', 'B'), less('10', '9'))": True,
    "and(less('e', 'é'), less('éa', 'eb'), less('a b', 'a-b'), less('$', '0'))": True,
    "coalesce(null, 0, div(1, 0))": 0,
    "int(' 1,000.0 ')": 1000,
    "int('9007199254740993')": 9007199254740993,
    "float('-1,000.5e1')": -10005.0,
    "bool(-0.5)": True,
    "json(null)": {},
    "json('{a: ''it\\''s \"b\", }'', /* c */ d: [1,],}')": {"a": 'it\'s "b", }', "d": [1]},
    "json('\"\\ud800\"')": "\ufffd",
    "base64ToString(base64('é😀'))": "é😀",
    "string(base64ToBinary('w6k='))": "é",
    "decodeDataUri('data:,a+b%21')": "a b!",
    "uriComponent(12)": "12",
    "dataUri(binary([1]))": "data:application/octet-stream;base64,WzFd",
    "div(7, -2)": -3,
    "div(9223372036854775807, 1)": 9223372036854775807,
    "div(7, 2.0)": 3.5,
    "mod(3, -2)": 1,
    "mod(-3.5, 2)": -1.5,
    "min(1, 2.5)": 1.0,
    "rand(4, 5)": 4,
    "[max(3, 8), max([2, 9]), add(1.5, 2), sub(1, 4), mul(6, 7)]": [8, 9, 3.5, -3, 42],
    "range(-1, 3)": [-1, 0, 1],
    "createArray('rye', 2)": ["rye", 2],
    "array('rye')": ["rye"],
    "[length('rye'), length([1, 2])]": [3, 2],
    "[first('rye'), first([4, 5]), last([4, 5])]": ["r", 4, 5],
    "take([1, 2, 3], 2)": [1, 2],
    "join(['rye', 2], '; ')": "rye; 2",
    "replace('Rye rye rye', 'rye', 'oat')": "Rye oat oat",
    "split('a,b', '')": ["a,b"],
    "[endsWith('a.CSV', '.csv'), endsWith('a.csv', 'a')]": [True, False],
    "[bool('TRUE'), bool(' false '), not(true)]": [True, False, False],
    "[if(true, 'y', 'n'), if(false, 'y', 'n')]": ["y", "n"],
    "[greater(2, 1), greater(2, 2)]": [True, False],
    "[greaterOrEquals(2, 2), greaterOrEquals(1, 2)]": [True, False],
    "[lessOrEquals(2, 2), lessOrEquals(3, 2)]": [True, False],
    "[or(false, true), or(false, false), and(true, false)]": [True, False, False],
    "coalesce(null, null)": None,
    "decodeBase64('cnll')": "rye",
    "encodeUriComponent('a/b&c')": "a%2Fb%26c",
    "[uriComponentToString('a%2Fb'), decodeUriComponent('%C3%A9')]": ["a/b", "é"],
    "base64(uriComponentToBinary('ry%65'))": "cnll",
    "dataUriToString('data:text/csv;base64,cnll')": "rye",
    "base64(dataUriToBinary('data:;base64,cnll'))": "cnll",
}

ERRORS = {
    "add(9223372036854775807, 1)": "too large",
    "div(-9223372036854775808, -1)": "too large",
    "mul(1e308, 10)": "too large",
    "add(true, 1)": "not a boolean",
    "mod(1, 0.0)": "zero",
    "rand(2, 1)": "first bound",
    "range(0, -1)": "0 to 100,000",
    "max([1], 2)": "one non-empty array",
    "max([true])": "one non-empty array",
    "int('1e30')": "too large",
    "int('1_000')": "not a number",
    "int(2.5)": "does not round",
    "float('NaN')": "not a number",
    "json('NaN')": "too large",
    "json('{a: b}')": "not JSON",
    "json(json('{}'))": "an object already",
    "base64ToString('YQ')": "padded",
    "dataUriToString('hello')": "not a data URI",
    "union([1], json('{}'))": "all arrays or all objects",
    "substring('abc', 1, -1)": "within the text",
    "or(false, 1)": "Argument 2",
    "guid('n')": "'N'",
    "replace('rye', '', 'x')": "cannot be empty",
    "coalesce()": "takes at least 1 argument, not 0",
}


@pytest.mark.parametrize(("source", "expected"), VALUES.items())
def test_it_gives(source, expected):
    # repr keeps 1, 1.0 and True apart.
    assert repr(evaluate(f"@{source}", Scope())) == repr(expected)


@pytest.mark.parametrize(("source", "message"), ERRORS.items())
def test_it_refuses(source, message):
    with pytest.raises(ExpressionError, match=re.escape(message)):
        evaluate(f"@{source}", Scope())


@pytest.mark.parametrize(
    ("format", "shape"),
    [
        ("D", "########-####-####-####-############"),
        ("N", "#" * 32),
        ("B", "{########-####-####-####-############}"),
        ("P", "(########-####-####-####-############)"),
        ("X", "{#x########,#x####,#x####,{#x##,#x##,#x##,#x##,#x##,#x##,#x##,#x##}}"),
    ],
)
def test_guids(format, shape):
    first, second = evaluate([f"@guid('{format}')"] * 2, Scope())
    assert re.sub("[0-9a-f]", "#", first) == shape
    assert first != second


def test_every_function_is_in_the_manual():
    manual = (ROOT / "docs/expressions.md").read_text()
    assert [f.name for f in FUNCTIONS.values() if not re.search(f"`{f.name}[(`]", manual)] == []
