"""A factory's loads and changes, and each definition's versions."""

import uuid
from collections.abc import Iterable
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from factory.access.roles import Role
from factory.catalog import definitions
from factory.catalog.history import loads, revisions
from factory.catalog.history.secrecy import Secrecy
from factory.definitions import kinds
from factory.definitions.base import Json
from factory.errors import NotFound
from factory.fields import storable
from factory.models import Factory, Revision, key_of
from factory.ui.pages import page
from factory.ui.pagination import paginate


@page(Role.VIEWER)
def index(request: HttpRequest, factory: Factory) -> HttpResponse:
    text = key_of(request.GET.get("q", "").strip()[:500])
    deleted = request.resolver_match and request.resolver_match.url_name == "deleted-definitions"
    rows = factory.revisions.all()
    if deleted:
        rows = revisions.latest(factory).filter(change="deleted").exclude(previous=None)
    rows = rows.filter(key__contains=text).select_related("load").defer("sides")
    context = {"page": paginate(request, rows, "-id"), "deleted": deleted}
    return render(request, "history/changes.html", context)


@page(Role.VIEWER)
def all_loads(request: HttpRequest, factory: Factory) -> HttpResponse:
    found = paginate(request, factory.loads.all(), "-number")
    context = {"page": found, "lines": loads.lines(factory, found)}
    return render(request, "history/loads.html", context)


@page(Role.VIEWER)
def load(request: HttpRequest, factory: Factory, number: int) -> HttpResponse:
    [line] = loads.lines(factory, [loads.find(factory, number)])
    found = paginate(request, line.load.revisions.all(), "id", 25)
    context = {"line": line, "page": found, "rows": _with_diffs(factory, found)}
    return render(request, "history/load.html", context)


@page(Role.VIEWER)
def versions(request: HttpRequest, factory: Factory) -> HttpResponse:
    """The name is in the query, as that of a mock has a slash."""
    kind, name = (storable(request.GET.get(each, "")) for each in ("kind", "name"))
    rows = revisions.of(factory, kind, name).select_related("load")
    if not (last := rows.first()):
        raise NotFound(f"There is no history of a {kinds.label(kind)} named '{name}'.")
    found = paginate(request, rows, "-id", 20)
    context = {"last": last, "page": found, "rows": _with_diffs(factory, found)}
    return render(request, "history/versions.html", context)


@page(Role.VIEWER)
def version(request: HttpRequest, factory: Factory, pk: uuid.UUID) -> HttpResponse:
    revision = revisions.that_saved(factory, pk)
    context = version_context(factory, revision.kind, revision.name, pk, revision.after)
    return render(request, "history/version.html", context)


def version_context(
    factory: Factory, kind: str, name: str, pk: uuid.UUID, document: Json
) -> dict[str, Any]:
    """A run from before the factory's history may have a version that has no revision."""
    present = definitions.find(factory, kind, name)
    return {
        "kind": kind,
        "name": name,
        "revision": revisions.of(factory, kind, name).filter(version=pk).first(),
        "has_history": revisions.of(factory, kind, name).exists(),
        "is_present": present and revisions.same(present.document, document),
        "shown": Secrecy(factory).mask(kind, name, document),
    }


def _with_diffs(factory: Factory, found: Iterable[Revision]) -> list[tuple[Revision, list[str]]]:
    secrecy = Secrecy(factory)
    return [(each, secrecy.diff(each)) for each in found]
