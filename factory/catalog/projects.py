"""The SQL projects that headrace.json names, and deploying SQL into a sandbox."""

import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

from pydantic import TypeAdapter, ValidationError

from factory.access import audit
from factory.connectors import seal
from factory.connectors.resolve import LinkedService, Resolver
from factory.definitions import kinds
from factory.definitions.base import Json, Model, Problem, problems_from, warning
from factory.definitions.siblings import Siblings
from factory.definitions.sources.trees import Spot
from factory.errors import Refused
from factory.models import Factory, key_of

if TYPE_CHECKING:
    from factory.connectors.databases.projects import reading
    from factory.connectors.databases.session import Session

KEY = "databases"


class Entry(Model):
    project: str
    variables: dict[str, str] = {}  # SQLCMD's
    parameters: Json = {}  # the linked service's


def _entry(value: Any) -> Entry:
    return Entry.model_validate({"project": value} if isinstance(value, str) else value)


class DatabasesSection:
    """`"databases": {"<linked service>": "<path>"}` in headrace.json."""

    kind = "database project"

    def check(self, value: Any, siblings: Siblings) -> Iterator[Problem]:
        if not isinstance(value, dict):
            yield Problem(KEY, 'must be an object such as {"warehouse": "sql/warehouse.sqlproj"}')
            return
        for name, each in value.items():
            path = f"{KEY}.{name}"
            try:
                for key in _entry(each).model_extra or ():
                    yield Problem(
                        f"{path}.{key}", "is unknown; use project, variables or parameters"
                    )
            except ValidationError as error:
                yield from problems_from(error, path)
            if siblings.get(kinds.LINKED_SERVICE, name) is None:
                yield warning(path, f"there is no linked service '{name}'")

    def items(self, factory: Factory) -> Json:
        return dict(factory.projects or {})

    def put(self, factory: Factory, name: str, value: Any) -> None:
        kept = {
            key: each for key, each in self.items(factory).items() if key_of(key) != key_of(name)
        }
        projects = kept if value is None else kept | {name: value}
        if projects != self.items(factory):
            factory.projects, factory.etag = projects, uuid.uuid4()
            factory.save(update_fields=["projects", "etag"])


def database_service(factory: Factory, name: str, parameters: Mapping[str, Any]) -> LinkedService:
    """One whose database is the sandbox's own."""
    from factory.connectors.databases.opening import holds_tables

    if not factory.sandbox:
        raise Refused(f"Headrace runs SQL by hand only in a sandbox, and '{factory}' is not one.")
    reference = {"referenceName": name, "parameters": dict(parameters)}
    service = Resolver(factory).linked_service(reference, "SqlServer")
    if service.binding and seal.way_out(service.binding):
        raise Refused(
            f"The linked service '{service.name}' is bound to a database outside the sandbox."
        )
    if not holds_tables(service):
        raise Refused(f"The linked service '{service.name}' is no database, but a {service.type}.")
    return service


@contextmanager
def opened(service: LinkedService) -> Iterator["Session"]:
    from factory.connectors.databases.opening import connect

    with connect(service) as session:
        yield session


def read(
    service: LinkedService, paths: list[Spot], base: Spot, variables: Mapping[str, str]
) -> "reading.Project":
    from factory.connectors.databases import places
    from factory.connectors.databases.projects import reading

    return reading.read(paths, base, variables, places.database_name(service) or "headrace")


def deploy(service: LinkedService, project: "reading.Project") -> list["reading.Problem"]:
    from factory.connectors.databases.projects import deploying

    with opened(service) as session:
        problems = deploying.deploy(session, project)
    detail = f"{project.files} files, {len(problems)} problems"
    audit.record("deployed", f"SQL to {service.name}", factory=service.factory, detail=detail)
    return problems


def deploy_named(factory: Factory, base: Spot | None) -> Iterator[Problem]:
    """Those that have changed under `base`. Without it, all of them as they were last read."""
    for name, value in (factory.projects or {}).items():
        try:
            problems = list(map(str, _deploy_named(factory, name, _entry(value), base)))
        except Refused as refusal:
            problems = [f"was not deployed. {refusal.message}"]
        yield from (warning(f"{KEY}.{name}", each) for each in problems)


def _deploy_named(
    factory: Factory, name: str, entry: Entry, base: Spot | None
) -> list["reading.Problem"]:
    from factory.connectors.databases import places
    from factory.connectors.databases.projects import reading

    # The project's text stays, for a reset, with where it went and the problems that it had.
    kept = TypeAdapter(tuple[reading.Project, str, list[reading.Problem]])
    file, earlier = (
        places.folder_of(factory) / ".projects" / f"{places.own_file(key_of(name))}.json",
        None,
    )
    with suppress(FileNotFoundError, ValidationError):
        earlier = kept.validate_json(file.read_bytes())
    service = database_service(factory, name, entry.parameters)
    path = seal.local_path(service.binding) if service.binding else places.path_of(service)
    place = path.name if path else ""
    if base:
        project = read(service, [base.at(entry.project)], base, entry.variables)
        if earlier and earlier[:2] == (project, place) and path and path.exists():
            return earlier[2]
    elif earlier:
        project = earlier[0]
    else:
        raise Refused("Its files are not here. Load the factory with them.")
    problems = deploy(service, project)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(kept.dump_json((project, place, problems)))
    return problems
