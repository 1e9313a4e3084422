"""ARM templates: what ADF and Synapse publish, and what the template gallery holds."""

from collections.abc import Iterator
from typing import Any

from factory.definitions import global_parameters, kinds
from factory.definitions.base import Json, Problem, describe, member, warning
from factory.definitions.documents import Unreadable, storage_problems
from factory.definitions.secrets import mask
from factory.definitions.sources.arm_expressions import Evaluator, Unsupported
from factory.definitions.sources.source import Entry

_KEPT_KEYS = ("properties", "location", "identity", "tags")


def is_template(document: Any) -> bool:
    return isinstance(member(document, "resources"), list)


def is_parameter_file(document: Any) -> bool:
    return "deploymentparameters" in str(member(document, "$schema")).casefold()


class Template:
    """A template's resources as the definitions that a Git folder would hold."""

    def __init__(self, document: Json, file: str, parameter_file: Any = None) -> None:
        self._document = document
        self._file = file
        self._given = member(parameter_file, "parameters")
        self._evaluator = Evaluator(self._parameter, member(document, "variables"))
        self._unset: list[str] = []
        self.notes: list[str] = []

    def entries(self, published_globals: Any = None) -> list[Entry]:
        try:
            entries = list(self._entries(member(self._document, "resources")))
        except RecursionError:
            raise Unreadable(
                "has expressions that nest too deeply or refer to themselves"
            ) from None
        # ADF has published global parameters in three ways. They all go to the factory's file.
        resources = [entry for entry in entries if entry.kind.casefold() == "globalparameter"]
        entries = [entry for entry in entries if entry.kind.casefold() != "globalparameter"]
        declared = member(resources[0].document, "properties") if resources else published_globals
        if declared:
            factory = next((entry for entry in entries if entry.kind == kinds.FACTORY), None)
            if factory is None:
                name = str(self._evaluator.resolve("[parameters('factoryName')]"))
                name = kinds.FACTORY if name.startswith("[") else name
                factory = Entry(kinds.FACTORY, name, {"name": name}, self._file)
                entries.append(factory)
            if resources or not global_parameters.declared_in(factory.document):
                factory.document = global_parameters.with_declared(factory.document or {}, declared)
            factory.problems += [problem for entry in resources for problem in entry.problems]
        return entries

    def _entries(self, resources: Any, parent_type: str = "") -> Iterator[Entry]:
        for resource in resources if isinstance(resources, list) else ():
            resource_type = str(member(resource, "type"))
            if parent_type and "." not in resource_type:
                resource_type = f"{parent_type}/{resource_type}"
            if kind := kinds.of_resource(resource_type):
                yield self._entry(kind, resource)
                yield from self._entries(member(resource, "resources"), resource_type)
            else:
                self.notes.append(
                    f"{self._file}: a resource of type {describe(member(resource, 'type'))} "
                    "is no part of a factory, and is left out"
                )

    def _entry(self, kind: str, resource: Json) -> Entry:
        self._unset.clear()
        self._evaluator.unsupported.clear()
        name = str(self._evaluator.resolve(member(resource, "name") or "")).rpartition("/")[2]
        kept = {
            key: member(resource, key) for key in _KEPT_KEYS if member(resource, key) is not None
        }
        document = {"name": name, **self._evaluator.resolve(kept)}
        problems: list[Problem] = list(storage_problems(document))
        if problems:
            return Entry(kind, name, None, self._file, problems)
        problems += [
            warning(
                "", f"the template's parameter '{each}' has no value; set it in the parameter file"
            )
            for each in self._unset
        ]
        problems += [
            warning("", f"only Azure can evaluate {describe(mask(each))}, so it stays as text")
            for each in self._evaluator.unsupported
        ]
        return Entry(kind, name, document, self._file, problems)

    def _parameter(self, name: str) -> Any:
        declaration = member(self._document, "parameters", name)
        if declaration is None:
            raise Unsupported
        is_secure = str(member(declaration, "type")).casefold().startswith("secure")
        given = member(self._given, name, "value")
        # An export's parameter file has "" for every secret, which is no value at all.
        if given is not None and not (is_secure and given == ""):
            return given
        if (default := member(declaration, "defaultValue")) is not None:
            return self._evaluator.resolve(default)
        if name.casefold() in ("factoryname", "workspacename"):
            return kinds.FACTORY
        self._unset.append(name)
        if not str(member(declaration, "type")).casefold().endswith("string"):
            return None
        # A gallery template asks for each linked service by a parameter of the same name.
        return "" if is_secure else name
