"""The definitions that one definition may refer to, whether stored or about to be."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from pydantic import ValidationError

from factory.definitions.base import Json, member
from factory.definitions.pipelines import Pipeline
from factory.definitions.values import is_secure_string

Named = Iterable[tuple[str, Json]]
T = TypeVar("T")


class Siblings:
    """Documents by kind and by name in any letter case. A kind is fetched when first asked for."""

    def __init__(
        self,
        fetch: Callable[[str], Named] = lambda kind: (),
        factory_name: str = "",
        versions: Callable[[str, str], Iterable[Json]] = lambda kind, key: (),
        past: bool = False,
        parameter_renames: Callable[[str, str], list[tuple[str, str]]] = lambda kind, key: [],
    ) -> None:
        """With `past`, a parameter is secure if it is in any of a definition's `versions`."""
        self._versions, self._past, self._parameter_renames = versions, past, parameter_renames
        self.factory_name = factory_name
        self._fetch = fetch
        self._kinds: dict[str, dict[str, tuple[str, Json]]] = {}
        self._pipelines: dict[str, Pipeline | None] = {}
        self._calls: dict[str, list[str]] = {}
        self._derived: dict[object, Any] = {}
        self._secure: dict[tuple[str, str | None], dict[str, bool]] = {}
        self._once_secure: dict[tuple[str, str], set[str]] = {}

    @classmethod
    def of(cls, **documents: Iterable[Json]) -> "Siblings":
        """For example `Siblings.of(pipeline=[document])`."""
        return cls(lambda kind: [(each["name"], each) for each in documents.get(kind, ())])

    def add(self, kind: str, name: str, document: Json) -> None:
        self._kind(kind)[name.casefold()] = name, document
        self._pipelines.pop(name.casefold(), None)
        self._calls.pop(name.casefold(), None)
        self._secure.clear()
        self._derived.clear()

    def derived(self, find: Callable[["Siblings"], T]) -> T:
        """What `find` makes of them, which is worked out once."""
        if find not in self._derived:
            self._derived[find] = find(self)
        found: T = self._derived[find]
        return found

    def all(self, kind: str) -> list[tuple[str, Json]]:
        return list(self._kind(kind).values())

    def named(self, kind: str, name: str) -> tuple[str, Json] | None:
        """Its own spelling of the name, and its document."""
        return self._kind(kind).get(name.casefold())

    def get(self, kind: str, name: str) -> Json | None:
        found = self.named(kind, name)
        return found[1] if found else None

    def versions(self, kind: str, name: str) -> list[Json]:
        """Each document that has been saved by a definition that has or had the name."""
        return list(self._versions(kind, name.casefold()))

    def properties(self, kind: str, name: str) -> Json | None:
        properties = member(self.get(kind, name), "properties")
        return properties if isinstance(properties, dict) else None

    def pipeline(self, name: str) -> Pipeline | None:
        """The typed pipeline, unless it is absent or malformed."""
        key = name.casefold()
        if key not in self._pipelines:
            try:
                pipeline = Pipeline.model_validate(self.properties("pipeline", name))
                list(pipeline.walk())  # Containers read their activities on first use.
            except (ValidationError, TypeError):
                self._pipelines[key] = None
            else:
                self._pipelines[key] = pipeline
        return self._pipelines[key]

    def is_secure(self, kind: str, name: str | None, parameter: str) -> bool:
        """Whether it is a SecureString, or was one and is gone. No name stands for any."""
        key = name and name.casefold()
        if (kind, key) not in self._secure:
            names = self._kind(kind) if key is None else [key]
            self._secure[kind, key] = _secureness(self.get(kind, each) for each in names)
        is_secure = self._secure[kind, key].get(parameter.casefold())
        if is_secure or key is None or (is_secure is False and not self._past):
            return bool(is_secure)
        if (kind, key) not in self._once_secure:
            self._once_secure[kind, key] = self._ever_secure(kind, key)
        return parameter.casefold() in self._once_secure[kind, key]

    def _ever_secure(self, kind: str, key: str) -> set[str]:
        """The parameters that any version makes secure, with the names that they had before."""
        found = {name for name, it in _secureness(self._versions(kind, key)).items() if it}
        moves = self._parameter_renames(kind, key) if found else []
        for _ in moves:
            found |= {old.casefold() for old, new in moves if new.casefold() in found}
        return found

    def descendants(self, name: str) -> list[str]:
        """A pipeline's name, then those of all that it calls, directly or not, present or not."""
        found, seen = [name], {name.casefold()}
        for parent in found:
            for child in self._children(parent):
                if child.casefold() not in seen:
                    seen.add(child.casefold())
                    found.append(child)
        return found

    def _children(self, name: str) -> list[str]:
        key = name.casefold()
        if key not in self._calls:
            pipeline = self.pipeline(name)
            activities = pipeline.walk(active=True) if pipeline else ()
            self._calls[key] = [each.called_pipeline for each in activities if each.called_pipeline]
        return self._calls[key]

    def _kind(self, kind: str) -> dict[str, tuple[str, Json]]:
        if kind not in self._kinds:
            self._kinds[kind] = {name.casefold(): (name, doc) for name, doc in self._fetch(kind)}
        return self._kinds[kind]


def _secureness(documents: Iterable[Json | None]) -> dict[str, bool]:
    """For each of their parameters, whether any of them makes it secret."""
    from factory.definitions.secrets.parameters import in_secret_places

    found: dict[str, bool] = {}
    for document in documents:
        declared = member(document, "properties", "parameters")
        for name, each in declared.items() if isinstance(declared, dict) else ():
            found[name.casefold()] = found.get(name.casefold()) or is_secure_string(each)
        found |= dict.fromkeys(in_secret_places(member(document, "properties")), True)
    return found
