from django.http import HttpRequest, HttpResponse

from factory.access.roles import Role
from factory.connectors.errors import PathNotFound
from factory.connectors.inspection import NothingToTest
from factory.errors import NotFound
from factory.models import Factory
from factory.ui.pages import page
from factory.views.authoring.choices import databases, location, mapping, schema
from factory.views.authoring.choices.pane import Pane
from factory.views.authoring.choices.subject import Subject

BROWSERS = {
    "location": location.browse,
    "mapping": mapping.browse,
    "procedure": databases.procedures,
    "schema": schema.browse,
    "table": databases.tables,
}


@page(Role.EDITOR)
def browse(request: HttpRequest, factory: Factory, kind: str, name: str) -> HttpResponse:
    subject = Subject(request, factory, kind, name)
    pane = Pane(request, subject, "base", "Browse")
    with pane.refusals():
        if not (browser := BROWSERS.get(request.GET.get("what", ""))):
            raise NotFound("Choose Browse beside a field of the editor.")
        if answer := browser(pane):
            return answer
    return pane.render()


@page(Role.EDITOR)
def preview(request: HttpRequest, factory: Factory, kind: str, name: str) -> HttpResponse:
    pane = Pane(request, Subject(request, factory, kind, name), "preview", "Preview data")
    with pane.refusals():
        end = pane.subject.dataset()
        pane.title = f"Preview of {end.name}"
        if pane.ask(end):
            try:
                pane.context["result"] = pane.explorer.preview(
                    end.document, pane.values.arguments(end), pane.values.source(end)
                )
            except PathNotFound:
                pane.context["lacks_file"] = True
                raise
    return pane.render()


@page(Role.EDITOR)
def test(request: HttpRequest, factory: Factory, kind: str, name: str) -> HttpResponse:
    pane = Pane(request, Subject(request, factory, kind, name), "test", "Test connection")
    with pane.refusals():
        end = pane.subject.service()
        pane.title = f"Test {end.service_name}"
        if pane.ask(end):
            try:
                said = pane.explorer.test(end.document, pane.values.arguments(end))
                pane.context["result"] = said
            except NothingToTest as nothing:
                pane.context["untested"] = nothing.message
    return pane.render()
