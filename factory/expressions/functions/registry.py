"""`@function` makes a Python function callable from expressions.

Its signature is the specification: defaults and `*rest` give the number of arguments, and
annotations their types, which are never coerced. A function whose arguments are `Lazy` evaluates
only those that it calls. A keyword-only `scope` receives the Scope.
"""

import inspect
from collections.abc import Callable
from functools import partial
from types import UnionType
from typing import Any, TypeVar, get_args, get_origin

from ..errors import ExpressionError, suggestion
from ..scope import Scope
from ..values import TYPE_NAMES, describe, type_name, with_article

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])
Lazy = Callable[[], T]

FUNCTIONS: dict[str, "Function"] = {}


class Function:
    def __init__(self, name: str, body: Callable[..., Any]) -> None:
        signature = inspect.signature(body).parameters
        parameters = [p for p in signature.values() if p.kind is not p.KEYWORD_ONLY]
        self.name = name
        self.body = body
        self.parameters = parameters
        self.needs_scope = "scope" in signature
        self.lazy = any(get_origin(p.annotation) is Callable for p in parameters)
        self.variadic = any(p.kind is p.VAR_POSITIONAL for p in parameters)
        self.required = sum(p.default is p.empty for p in parameters) - self.variadic
        self.types = [_type_names(p.annotation) for p in parameters]

    def call(self, arguments: list[Any], scope: Scope) -> Any:
        if self.lazy:
            arguments = [partial(self._force, *numbered) for numbered in enumerate(arguments)]
        else:
            for index, argument in enumerate(arguments):
                self._check(index, argument)
        return self.body(*arguments, scope=scope) if self.needs_scope else self.body(*arguments)

    def check_count(self, count: int) -> None:
        most = len(self.parameters)
        if count >= self.required and (self.variadic or count <= most):
            return
        if self.variadic:
            wanted = f"at least {self.required}"
        else:
            wanted = str(most) if most == self.required else f"{self.required} to {most}"
        noun = "argument" if wanted in ("1", "at least 1") else "arguments"
        raise ExpressionError(f"{self} takes {wanted} {noun}, not {count}.")

    def __str__(self) -> str:
        names = (
            "..." if p.kind is p.VAR_POSITIONAL else p.name + ("" if p.default is p.empty else "?")
            for p in self.parameters
        )
        return f"{self.name}({', '.join(names)})"

    def _force(self, index: int, argument: Lazy[Any]) -> Any:
        value = argument()
        self._check(index, value)
        return value

    def _check(self, index: int, value: Any) -> None:
        accepted = self.types[index if index < len(self.types) else -1]
        if accepted and type_name(value) not in accepted:
            wanted = " or ".join(map(with_article, accepted))
            raise ExpressionError(
                f"Argument {index + 1} of {self} must be {wanted}, not {describe(value)}."
                + _conversion_hint(value, accepted)
            )


def function(*names: str) -> Callable[[F], F]:
    def register(body: F) -> F:
        FUNCTIONS.update({name.lower(): Function(name, body) for name in names})
        return body

    return register


def lookup(name: str, argument_count: int) -> Function:
    found = FUNCTIONS.get(name.lower())
    if found is None:
        hint = suggestion(name, (known.name for known in FUNCTIONS.values()))
        raise ExpressionError(f"The function '{name}' is unknown.{hint}")
    found.check_count(argument_count)
    return found


def _type_names(annotation: Any) -> tuple[str, ...]:
    """The types that an annotation accepts; none stands for any."""
    if get_origin(annotation) is Callable:
        annotation = get_args(annotation)[1]
    if annotation is Any:
        return ()
    members = get_args(annotation) if isinstance(annotation, UnionType) else (annotation,)
    return tuple(TYPE_NAMES[get_origin(member) or member] for member in members)


def _conversion_hint(value: Any, accepted: tuple[str, ...]) -> str:
    if value is None:
        return " Give it a default with coalesce()."
    if isinstance(value, str | int | float) and accepted[0] in ("String", "Integer", "Boolean"):
        converter = {"String": "string", "Integer": "int", "Boolean": "bool"}[accepted[0]]
        return f" Convert it with {converter}()."
    return ""
