"""The fields and previews of storage event and custom event triggers."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from factory.connectors import registry
from factory.connectors.resolve import Resolver
from factory.definitions import documents
from factory.definitions.base import Json, member
from factory.errors import Refused
from factory.ui.formats import as_text, json_text
from triggers.events import operators, preview
from triggers.events.definition import (
    BlobEventsProperties,
    BlobFilter,
    CustomEventsProperties,
    CustomFilter,
)
from triggers.events.event_form import EventForm
from triggers.events.kind import CustomEventsKind
from triggers.events.messages import BlobEventType
from triggers.events.preview import existing_files
from triggers.views.pane.fields import Line, Lines, Text
from triggers.views.pane.origin import Origin
from triggers.views.pane.sections import Row, Values


def _affix(label: str, placeholder: str) -> Line:
    widget = forms.TextInput({"placeholder": placeholder})
    return Line(label=label, required=False, strip=False, widget=widget)


def _scope(label: str, help_text: str) -> Line:
    return Line(label=label, help_text=help_text, widget=forms.TextInput({"list": "scopes"}))


class StorageForm(EventForm):
    prefix, template = "storage", "events/pane/storage.html"
    purpose = "When a file arrives"
    examples = {"key": "@triggerBody().folderPath", "member": "@triggerBody().fileName"}
    expressions = {
        "@triggerBody().folderPath": "The file's folder, with its container first",
        "@triggerBody().fileName": "The file's name",
        "@trigger().startTime": "When it fired",
    }

    scope = _scope("Storage account", "Its name, or its Azure resource ID.")
    container = Line(
        label="Container name",
        required=False,
        widget=forms.TextInput({"placeholder": "All containers"}),
    )
    blob_path_begins_with = _affix("Blob path begins with", "Such as orders/2027/")
    blob_path_ends_with = _affix("Blob path ends with", "Such as .csv")
    events = forms.MultipleChoiceField(
        label="Event",
        choices={each.value: f"Blob {each.verb}" for each in BlobEventType},
        widget=forms.CheckboxSelectMultiple({"class": "inline"}),
    )
    ignore_empty_blobs = forms.BooleanField(required=False)
    trial = _affix("Test a path", "container/folder/file.csv")

    @classmethod
    def blank(cls, now: datetime) -> Values:
        return super().blank(now) | {"events": [BlobEventType.CREATED], "ignore_empty_blobs": True}

    @classmethod
    def read(cls, origin: Origin) -> Values:
        wanted: BlobFilter = origin.typed.type_properties
        container, _, rest = wanted.prefix[1:].partition("/")
        return super().read(origin) | {
            "scope": wanted.scope,
            "container": container,
            "blob_path_begins_with": rest[len("blobs/") :],
            "blob_path_ends_with": wanted.blob_path_ends_with,
            "events": [each for each in BlobEventType if each in wanted.events],
            "ignore_empty_blobs": wanted.ignore_empty_blobs,
        }

    def clean_container(self) -> str:
        container: str = self.cleaned_data["container"].strip("/")
        if "/" in container:
            raise forms.ValidationError("Give the container alone. Folders go in the next box.")
        if not container and self["blob_path_begins_with"].data:
            raise forms.ValidationError("Name the container in which the path begins.", "required")
        return container

    def members(self) -> Json:
        given = self.cleaned_data
        container, start = given["container"], given["blob_path_begins_with"].lstrip("/")
        return {
            "blobPathBeginsWith": f"/{container}/blobs/{start}" if container else None,
            "blobPathEndsWith": given["blob_path_ends_with"] or None,
            "ignoreEmptyBlobs": given["ignore_empty_blobs"],
            "scope": given["scope"],
            "events": given["events"],
        }

    def scopes(self) -> Iterator[str]:
        yield from super().scopes()
        resolver = Resolver(self.origin.factory)
        for name, document in self.origin.siblings.all("linkedService"):
            if connector := registry.stores.find(str(member(document, "properties", "type"))):
                with suppress(Refused):
                    yield connector.account(resolver.linked_service(name)) or name

    def preview(self, typed: BlobEventsProperties, name: str) -> Json:
        wanted, path = typed.type_properties, self.cleaned_data["trial"]
        found = [preview.try_path(wanted, path)] if path.strip() else []
        # The page lists the store again only when this changes.
        listing = hashlib.sha256(wanted.model_dump_json().encode()).hexdigest()[:16]
        return self.tried(typed, name, found) | {"listing": listing}

    def listing(self, request: HttpRequest, typed: Any) -> HttpResponse:
        found = existing_files(self.origin.factory, typed.type_properties)
        return render(request, "events/pane/files.html", {"found": found})


class FilterRow(Row):
    key = Line(widget=forms.TextInput({"placeholder": "data.region"}))
    operator_type = forms.ChoiceField(
        label="Operator",
        initial="StringIn",
        choices=[
            (group, [(op.name, op.name) for op in operators.OPERATORS if op.in_azure == in_azure])
            for group, in_azure in [("Data Factory", True), ("Not in Data Factory", False)]
        ],
    )
    values = Lines("Value", strip=False)

    def prepare(self) -> None:
        stored = self.origin.typed.type_properties.advanced_filters if self.origin.typed else []
        opened = self.among(stored)
        # An empty box is no value, so a filter keeps the empty text that it came with.
        self.kept = [""] if opened and "" in opened.given else []
        with suppress(ValueError):
            operator = operators.find(self.data.get(self.add_prefix("operator_type"), ""))
            self.fields["values"].required = operator.takes != "nothing" and not self.kept

    def item(self) -> Json:
        given = self.cleaned_data
        operator = operators.find(given["operator_type"])
        item = {"operatorType": operator.name, "key": given["key"]}
        if operator.takes != "nothing":
            item["values"] = [_operand(operator, text) for text in self.kept + given["values"]]
        return item


def _operand(operator: operators.Operator, text: str) -> Any:
    """A value that does not fit stays text, for the definition's check to name."""
    if operator.takes != "text":
        with suppress(ValueError):
            return operator.operand(documents.parse(text) if operator.takes == "range" else text)
    return text


class CustomForm(EventForm):
    prefix, template = "custom", "events/pane/custom.html"
    row_form, rows_member = FilterRow, "advancedFilters"
    purpose = "On a posted event"
    examples = {"key": "@triggerBody().event.data.day", "member": "@triggerBody().event.subject"}
    expressions = {
        "@triggerBody().event.data.key": "A value in the event's data: replace key",
        "@triggerBody().event.subject": "The event's subject",
        "@triggerBody().event.eventType": "The event's type",
        "@trigger().startTime": "When it fired",
    }

    scope = _scope("Event Grid topic", "Any name, or an Azure resource ID. It need not exist yet.")
    subject_begins_with = _affix("Subject begins with", "Optional")
    subject_ends_with = _affix("Subject ends with", "Optional")
    events = Lines("Event type", label="Event types", help_text="Any one may match, in any case.")
    trial = Text(
        {"rows": 5, "class": "mono", "spellcheck": "false", "placeholder": "Paste its JSON"},
        label="Test an event",
    )

    @classmethod
    def read(cls, origin: Origin) -> Values:
        wanted: CustomFilter = origin.typed.type_properties
        return super().read(origin) | {
            "scope": wanted.scope,
            "subject_begins_with": wanted.subject_begins_with,
            "subject_ends_with": wanted.subject_ends_with,
            "events": wanted.events,
            "rows": [
                {
                    "key": each.key,
                    "operator_type": each.operator_type,
                    "values": [as_text(value) for value in each.given],
                }
                for each in wanted.advanced_filters
            ],
        }

    def members(self) -> Json:
        given = self.cleaned_data
        return {
            "subjectBeginsWith": given["subject_begins_with"] or None,
            "subjectEndsWith": given["subject_ends_with"] or None,
            "scope": given["scope"],
            "events": given["events"],
            "advancedFilters": self.items() or None,
        }

    def preview(self, typed: CustomEventsProperties, name: str) -> Json:
        wanted, text = typed.type_properties, self.cleaned_data["trial"]
        example = CustomEventsKind().example(typed, "example-1", self.origin.now)
        context = {"topic": wanted.topic, "example": json_text(example.payload)}
        try:
            found = preview.try_events(wanted, text) if text else []
        except Refused as refusal:
            found, context["unreadable"] = [], refusal.message
        return self.tried(typed, name, found) | context
