"""Asks for what a run would know: arguments that are missing, and what expressions read."""

import json
from contextlib import suppress
from hashlib import sha256
from typing import Any

from django import forms
from django.http import QueryDict

from factory.definitions import global_parameters, kinds, secrets
from factory.definitions.arguments import unsupplied
from factory.definitions.base import Json, member
from factory.definitions.documents import walk
from factory.definitions.vaults import is_reference
from factory.errors import Refused
from factory.expressions import ExpressionError
from factory.expressions.supposing import questions, suppose
from factory.ui.formats import as_text
from factory.ui.json_patch import put
from factory.views.authoring.choices.subject import End, Subject


class Values:
    def __init__(self, subject: Subject, ends: list[End], posted: QueryDict | None) -> None:
        self.declared = _declarations(subject)
        self.form = forms.Form(posted, prefix="value")
        self.is_complete = True  # whether each has a value to start with
        for end in ends:
            for name, declared in _open_parameters(end).items():
                label = name if len(ends) == 1 else f"{name} of {end.name}"
                self._add(_key(end.name, name), label, member(declared, "defaultValue"))
            for question in _explained(questions, [_given(end), end.source]):
                default = member(self.declared.get(question.casefold()), "defaultValue")
                is_secret = secrets.MASK in str(default) or _is_secret(default)
                self._add(_key(question), question, None if is_secret else default)

    def _add(self, key: str, label: str, default: Any) -> None:
        self.is_complete &= default is not None
        self.form.fields[key] = forms.CharField(
            label=label,
            initial=as_text(default),
            required=False,
            strip=False,
            widget=forms.TextInput({"class": "mono", "autocomplete": "off"}),
        )

    def arguments(self, end: End) -> Json:
        arguments = dict(self._evaluated(_given(end)))
        for name, declared in _open_parameters(end).items():
            text, default = self._typed(_key(end.name, name)), member(declared, "defaultValue")
            # What is left as it was keeps its default, which may be masked here.
            if default is None or text != as_text(default):
                put(arguments, name, text)
        return arguments

    def source(self, end: End) -> Json:
        return dict(self._evaluated(end.source))

    def _typed(self, key: str) -> str:
        return str(self.form.cleaned_data[key])

    def _evaluated(self, value: Json) -> Any:
        answers = {each: self._answer(each) for each in questions(value)}
        return _explained(suppose, value, answers)

    def _answer(self, question: str) -> Any:
        """Text, unless it is JSON just as that would be written: 7 is a number, and 007 is not."""
        text, declared = self._typed(_key(question)), self.declared.get(question.casefold())
        if not str(member(declared, "type")).lower().endswith("string"):
            with suppress(ValueError, RecursionError):
                value = json.loads(text, parse_constant=str)
                if isinstance(value, dict | list | str) or json.dumps(value) == text:
                    return value
        return text


def _key(*names: str) -> str:
    return sha256(json.dumps(names).casefold().encode()).hexdigest()[:12]


def _explained(function: Any, *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except ExpressionError as error:
        raise Refused(f"In the activity: {error}") from None


def _is_secret(value: Any) -> bool:
    return any(is_reference(each) for _, each in walk(value))


def _read_parameters(end: End) -> Json:
    """Those that matter to what is being looked at."""
    declared = end.get("parameters")
    if not isinstance(declared, dict):
        return {}
    if not end.is_for_service:
        return declared
    bare = {"parameters": {name: {} for name in declared}, "to": end.get("linkedServiceName")}
    return {name: declared[name] for name in unsupplied(bare, {})}


def _given(end: End) -> Json:
    """A stored secret is not lent, so its parameter counts as not given."""
    read = {name.casefold() for name in _read_parameters(end)}
    return {
        name: value
        for name, value in (end.arguments or {}).items()
        if name.casefold() in read
        and value is not None
        and not (_is_secret(value) or secrets.MASK in str(value))
    }


def _open_parameters(end: End) -> Json:
    """A reference that leaves a parameter out means its default."""
    given = {name.casefold() for name in _given(end)}
    return {
        name: declared
        for name, declared in _read_parameters(end).items()
        if name.casefold() not in given
        and (
            end.arguments is None
            or member(declared, "defaultValue") is None
            or member(end.arguments, name) is not None
        )
    }


def _declarations(subject: Subject) -> dict[str, Any]:
    """Types and defaults, by the question that reads each."""
    found: dict[str, Any] = {
        "pipeline().Pipeline": {"type": "String", "defaultValue": subject.draft.name},
        "pipeline().DataFactory": {"type": "String", "defaultValue": subject.factory.name},
    }
    forms_of = {"parameters": "pipeline().parameters.{}", "variables": "variables('{}')"}
    for key, form in forms_of.items():
        declared = member(subject.document, "properties", key)
        for name, each in declared.items() if isinstance(declared, dict) else ():
            found[form.format(name)] = each
    siblings = subject.drafts.siblings()
    if governing := global_parameters.governing(siblings.all(kinds.FACTORY), siblings.factory_name):
        for name, each in global_parameters.declared_in(secrets.mask(governing[1])).items():
            declaration = {"type": member(each, "type"), "defaultValue": member(each, "value")}
            found[f"pipeline().globalParameters.{name}"] = declaration
    return {question.casefold(): each for question, each in found.items()}
