import io
import json

import pytest
from django.core.management import CommandError, call_command


def answers(capsys):
    return [json.loads(line) for line in capsys.readouterr().out.splitlines()]


def test_it_evaluates_one_expression(capsys):
    call_command("evaluate", "@add(item(), 2)", "--context", '{"item": 1}', "--json")
    assert answers(capsys) == [{"value": 3}]


def test_it_fails_with_the_expression(capsys):
    with pytest.raises(CommandError, match="zero"):
        call_command("evaluate", "@div(1, 0)")
    assert "zero" in answers(capsys)[0]["error"]


def test_it_answers_each_line_whatever_the_others_hold(capsys, monkeypatch):
    lines = [
        '\ufeff{"expression": "@utcNow(\'d\')", "context": {"now": "2021-07-04"}}',
        "",
        "not json",
        "[]",
        '{"expression": "@1", "context": {"parameter": {}}}',
        '{"expression": "@1", "context": {"variables": []}}',
        '{"expression": "@body(\'a\')", "context": {"activities": {"A": {"output": "é"}}}}',
    ]
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO("\r\n".join(lines).encode())))
    call_command("evaluate", "-")
    first, *errors, last = answers(capsys)
    assert (first, last) == ({"value": "7/4/2021"}, {"value": "é"})
    causes = ["Line 3 is not valid JSON", "Line 4 must be", "'parameters'?", "must be an object"]
    for cause, answer in zip(causes, errors, strict=True):
        assert cause in answer["error"]
