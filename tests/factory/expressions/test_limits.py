import json
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from factory.expressions import ExpressionError, Scope, evaluate, limits, parse_error, references
from factory.expressions.functions import FUNCTIONS
from tests.support.needs import ROOT

LARGE = "x" * (limits.MAX_SIZE // 2 + 1)
seeded = settings(derandomize=True, database=None, deadline=None)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"@'{'a' * 8191}'", "the limit is 8,192"),
        ("@{1}" * 20_000, "in all"),
        ("@" + "not(" * 1000 + "true" + ")" * 1000, "levels deep"),
        ("@item()" + "?.a" * 2000, "levels deep"),
        (f"@json('{'[' * 101}{']' * 101}')", "levels deep"),
        (f"@json('{'[' * 4000}{']' * 4000}')", "nested"),
        ("@concat(item(), item())", "longer than"),
        ("@{item()}@{item()}", "longer than"),
        ("@createArray(item(), item())", "longer than"),
        ("@replace(item(), 'x', item())", "longer than"),
        ("@join(range(0, 100000), item())", "longer than"),
        ("@base64(base64(base64(item())))", "longer than"),
        ("@split(item(), 'x')", "more than 500,000 items"),
        ("@json(replace(item(), 'xx', '1,'))", "more than 500,000 items"),
        ("@less(item(), item())", "cannot be ordered"),
        ("@utcNow(item())", "at most 1,000"),
    ],
    ids=lambda text: text[:30],
)
def test_it_refuses_what_is_past_a_limit(text, message):
    with pytest.raises(ExpressionError, match=message):
        evaluate(text, Scope(item=LARGE))


def test_it_accepts_what_is_at_a_limit():
    assert len(evaluate(f"@'{'a' * 8190}'", Scope())) == 8190
    assert evaluate("@" + "and(" * 100 + "true" + ")" * 100, Scope()) is True
    assert evaluate(LARGE + "@{1}", Scope()) == LARGE + "1"


def test_it_stops_when_its_time_is_spent(monkeypatch):
    monkeypatch.setattr(limits, "MAX_SECONDS", 0)
    with pytest.raises(ExpressionError, match="takes longer"):
        evaluate("@{length(string(range(0, 100000)))}" * 1000, Scope())


def test_importing_it_loads_no_heavy_library():
    script = "import sys, factory.expressions; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True).split()
    assert "factory.expressions.functions.dates" in loaded
    assert not {"lark", "lxml", "babel", "django"} & set(loaded)


MEANINGFUL = [
    *("0001-01-01T00:00:00+14:00", "9999-12-31T23:59:59.99999999Z", "2021-07-04", "Month", "UTC"),
    *("Tokyo Standard Time", "fr", "ja-JP", "D", "<a b='c'>d<!--e--></a>", "//node()", "1 div 0"),
    *("data:;base64,YQ==", "{a:1e999}", "1e9999", "%ff", "😀", "", "\x00", "//namespace::*"),
    {"$content-type": "application/xml", "$content": "PGEgYj0iYyI+ZDwhLS1lLS0+PC9hPg=="},
    {"$content-type": "application/xml", "$content": "/w=="},
    {"$content-type": "", "$content": "é"},
    {"?xml": 1, "@a": [], "#text": {}},
    *(2**63 - 1, -(2**63), 10**400, 1e308, 0, 1, -1),
]
values = st.sampled_from(MEANINGFUL) | st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(-1e308, 1e308) | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=4,
)


def gives_json_or_an_expression_error(text, scope):
    try:
        result = evaluate(text, scope)
    except ExpressionError as error:
        result = str(error)
    json.dumps(result, allow_nan=False, ensure_ascii=False).encode()


@pytest.mark.parametrize("name", [name for name in FUNCTIONS if FUNCTIONS[name].parameters])
@settings(seeded, max_examples=25)
@given(data=st.data())
def test_any_arguments_give_json_or_an_expression_error(name, data):
    function = FUNCTIONS[name]
    count = data.draw(st.integers(function.required, len(function.parameters)))
    arguments = [data.draw(values) for _ in range(count)]
    listed = ",".join(f"item()[{index}]" for index in range(count))
    gives_json_or_an_expression_error(f"@{name}({listed})", Scope(item=arguments))


@settings(seeded, max_examples=300)
@given(st.lists(st.sampled_from([*"@{}()[]'?.,-1e é\"\n", "@{", "item()", "concat(", "null"])))
def test_any_text_gives_json_or_an_expression_error(pieces):
    text = "@" + "".join(pieces)
    gives_json_or_an_expression_error(text, Scope(item={"e": [1]}))
    assert parse_error(text) != ""
    assert references(text) == set()
