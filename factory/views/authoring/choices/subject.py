"""Which dataset or linked service a field of a draft is about."""

from dataclasses import dataclass, field, replace
from typing import Any

from django.http import HttpRequest

from factory.authoring import activities
from factory.authoring.drafts import Drafts
from factory.definitions import kinds, secrets
from factory.definitions.base import Json, member
from factory.definitions.documents import Steps
from factory.errors import Refused
from factory.models import Factory
from factory.ui.json_patch import at, steps_of

SETTINGS = ("properties", "typeProperties")
INPUT: Steps = ("inputs", 0)
OUTPUT: Steps = ("outputs", 0)


@dataclass(frozen=True)
class End:
    """A definition, with what its user passes to it. All is masked, and nothing is evaluated."""

    kind: str
    document: Json
    arguments: Json | None = None  # None if nothing refers to it here
    source: Json = field(default_factory=dict)
    is_for_service: bool = False  # of a dataset: only its linked service is wanted

    @property
    def name(self) -> str:
        return str(self.document["name"])

    @property
    def type(self) -> str:
        return activities.name_in(self.get(), "type")

    @property
    def service_name(self) -> str:
        reference = self.get("linkedServiceName") or self.get("sqlPool")
        return activities.name_in(reference, "referenceName") if reference else self.name

    def get(self, *keys: str) -> Any:
        return member(self.document, "properties", *keys)


class Subject:
    def __init__(self, request: HttpRequest, factory: Factory, kind: str, name: str) -> None:
        self.factory, self.drafts = factory, Drafts(factory, request.user)
        self.draft = self.drafts.open(kind, name)
        self.document = self.drafts.shown(self.draft)
        self.field = steps_of(request.GET.get("field", ""))
        self._activity = request.GET.get("activity", "")

    @property
    def activity(self) -> Steps:
        """The innermost one that holds the field."""
        self.own(kinds.PIPELINE)
        if self._activity:
            steps = activities.find(self.document, self._activity)
            if self.field and not _starts(self.field, steps):
                raise Refused("The pipeline has changed. Select the activity again.")
            return steps
        places = activities.everywhere(self.document)
        if not (found := [each.steps for each in places if _starts(self.field, each.steps)]):
            raise Refused("Select an activity first.")
        return found[-1]

    def own(self, kind: str) -> End:
        if self.draft.kind != kind:
            raise Refused(f"This is chosen in a {kinds.label(kind)}.")
        return End(kind, {**self.document, "name": self.draft.name})

    def dataset(self, steps: Steps | None = None) -> End:
        """The draft itself, or one that its activity refers to. `steps` are from the activity."""
        if self.draft.kind != kinds.PIPELINE:
            return self.own(kinds.DATASET)
        activity = at(self.document, self.activity)
        steps = steps or self._dataset_steps(activity)
        end = self._referred(kinds.DATASET, at(activity, steps))
        settings = member(activity, "typeProperties")
        if _lower(steps) not in (INPUT, ("typeproperties", "dataset")):
            return end
        source = member(settings, "source") or {
            key: value
            for key in ("storeSettings", "formatSettings")
            if (value := member(settings, key))
        }
        return replace(end, source=source if isinstance(source, dict) else {})

    def service(self) -> End:
        """A linked service, or the dataset that passes it its arguments."""
        if self.draft.kind == kinds.LINKED_SERVICE:
            return self.own(kinds.LINKED_SERVICE)
        if self.draft.kind == kinds.PIPELINE:
            activity = at(self.document, self.activity)
            here = at(self.document, self.field)
            is_service = _is_reference(here, "LinkedService")
            if is_service or not at(activity, self._dataset_steps(activity)):
                own = member(activity, "linkedServiceName") or member(activity, "sqlPool")
                return self._referred(kinds.LINKED_SERVICE, here if is_service else own)
        end = self.dataset()
        if not (end.get("linkedServiceName") or end.get("sqlPool")):
            raise Refused(f"Choose a linked service for the dataset '{end.name}' first.")
        return replace(end, source={}, is_for_service=True)

    def service_type(self, end: End) -> str:
        service = self.drafts.siblings().properties(kinds.LINKED_SERVICE, end.service_name)
        return activities.name_in(service, "type")

    def _dataset_steps(self, activity: Json) -> Steps:
        inside = self.field[len(self.activity) :]
        if _is_reference(at(activity, inside), "Dataset") or _lower(inside) in (INPUT, OUTPUT):
            return inside
        if _starts(inside, ("typeProperties", "sink")):
            return OUTPUT
        return INPUT if at(activity, INPUT) else ("typeProperties", "dataset")

    def _referred(self, kind: str, reference: Any) -> End:
        name = reference if isinstance(reference, str) else member(reference, "referenceName")
        if not (name and isinstance(name, str)):
            raise Refused(f"Choose a {kinds.label(kind)} first.")
        siblings = self.drafts.siblings()
        if not (found := siblings.named(kind, name)):
            raise Refused(f"There is no {kinds.label(kind)} named '{name}'.")
        shown = secrets.mask(found[1], (self.factory.siblings(), siblings))
        given = member(reference, "parameters")
        return End(kind, {**shown, "name": found[0]}, given if isinstance(given, dict) else {})


def _lower(steps: Steps) -> Steps:
    return tuple(each.lower() if isinstance(each, str) else each for each in steps)


def _starts(steps: Steps, start: Steps) -> bool:
    return _lower(steps[: len(start)]) == _lower(start)


def _is_reference(value: Any, kind: str) -> bool:
    return activities.name_in(value, "type").lower() == f"{kind}Reference".lower()
