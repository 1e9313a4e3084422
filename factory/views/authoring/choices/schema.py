"""Import schema."""

from django.http import HttpResponse

from factory.connectors.exploring.schemas import schema_of, types_in
from factory.definitions import kinds
from factory.errors import Refused
from factory.views.authoring.choices.pane import Pane

SCHEMA = ("properties", "schema")


def browse(pane: Pane) -> HttpResponse | None:
    pane.template, pane.title = "schema", "Import schema"
    end = pane.subject.own(kinds.DATASET)
    pane.context["present"] = present = end.get("schema")
    if pane.posted("clear"):
        empty = {} if isinstance(present, dict) else list[None]()
        return pane.write({SCHEMA: empty}, "The schema is cleared.")
    if not pane.ask(end):
        return None
    columns = pane.explorer.columns(end.document, pane.values.arguments(end))
    if not columns:
        raise Refused("The dataset is empty, so it has no columns to import.")
    schema = schema_of(end.get(), pane.subject.service_type(end), columns)
    if pane.posted("save"):
        count = f"{len(columns)} column{'s' * (len(columns) != 1)}"
        return pane.write({SCHEMA: schema}, f"Imported {count}.")
    pane.context["columns"] = [*zip(columns, types_in(schema, columns), strict=True)]
    return None
