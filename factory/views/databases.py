"""A sandbox's databases. As with its files, what they hold is for editors."""

from contextlib import suppress
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from factory.access import audit
from factory.access.roles import Role
from factory.catalog import projects, resets
from factory.connectors import patience
from factory.connectors.databases import kinds as database_kinds
from factory.connectors.databases import places
from factory.connectors.resolve import LinkedService, Resolver
from factory.definitions import kinds
from factory.definitions.base import member
from factory.errors import NotFound, Refused
from factory.models import Factory
from factory.text import counted
from factory.ui.pages import done, page, posted, refusals_in

ROWS, RESULT_SETS = 200, 10
QUERY_SECONDS, RESET_SECONDS = 15, 60


class QueryForm(forms.Form):
    sql = forms.CharField(
        label="SQL",
        strip=False,
        help_text=f"It can change data. It shows {ROWS} rows, and has {QUERY_SECONDS} seconds.",
        widget=forms.Textarea({"class": "mono", "rows": 7, "spellcheck": "false"}),
    )


def _choices(factory: Factory) -> dict[str, tuple[str, str]]:
    """By its label: a linked service, and the file of another database that it has used."""
    found = {}
    for each in factory.definitions.filter(kind=kinds.LINKED_SERVICE).order_by("key"):
        if database_kinds.dialect_of(str(member(each.properties, "type"))):
            with suppress(Refused):
                found[projects.database_service(factory, each.name, {}).name] = (each.name, "")
    for place in places.registered(factory).values():
        if place.service not in found or place.file != places.own_file(place.service):
            found[place.file.removesuffix(".sqlite3")] = (place.service, place.file)
    return dict(sorted(found.items(), key=lambda item: item[0].lower()))


def _service(factory: Factory, name: str, file: str) -> LinkedService:
    if not file:
        return projects.database_service(factory, name, {})
    defined = factory.definitions.filter(kind=kinds.LINKED_SERVICE, name=name).first()
    place = next(each for each in places.registered(factory).values() if each.file == file)
    kind = str(member(defined.properties, "type")) if defined else "SqlServer"
    return places.Opened(name, kind, {"database": place.database}, Resolver(factory), file)


@page(Role.EDITOR)
def index(request: HttpRequest, factory: Factory) -> HttpResponse:
    from factory.connectors.databases import browsing

    if not factory.sandbox:
        raise NotFound(f"Only a sandbox has databases here, and '{factory}' is not one.")
    choices = _choices(factory)
    own = (label for label, (name, _) in choices.items() if name == request.GET.get("near"))
    chosen = request.GET.get("database") or next(own, "") or next(iter(choices), "")
    if chosen and chosen not in choices:
        raise NotFound(f"The sandbox has no database '{chosen}'.")
    form = QueryForm(posted(request))
    context: dict[str, Any] = {"choices": list(choices), "chosen": chosen, "form": form}
    if chosen:
        service = _service(factory, *choices[chosen])
        with patience.at_most(QUERY_SECONDS):
            if form.is_valid():
                audit.record("queried", f"database {chosen}", factory=factory)
                with refusals_in(form), projects.opened(service) as session:
                    sql = form.cleaned_data["sql"].replace("\r\n", "\n")
                    context["answer"] = browsing.ask(session, sql, rows=ROWS, sets=RESULT_SETS)
            with projects.opened(service) as session:
                is_tsql = session.written_in == "tsql"
                context["tables"] = [
                    (
                        name,
                        count,
                        f"SELECT TOP {ROWS} * FROM {name.bracketed}"
                        if is_tsql
                        else f"SELECT * FROM {name}",
                    )
                    for name, count in browsing.tables(session)
                ]
    return render(request, "factory/databases.html", context)


@page(Role.EDITOR)
@require_POST
def reset(request: HttpRequest, factory: Factory) -> HttpResponse:
    with patience.at_most(RESET_SECONDS):
        problems = resets.reset(factory)
    said = (
        f" Its SQL has {counted(len(problems), 'problem')}, such as: {problems[0].message}"
        if problems
        else ""
    )
    return done(request, f"The sandbox was reset.{said}", failed=bool(problems))
