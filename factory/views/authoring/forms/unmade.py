"""A linked service or dataset that the New pane is filling in, and that is no draft yet."""

import json
from dataclasses import asdict, dataclass, replace
from itertools import count
from typing import Any

from factory import encryption
from factory.authoring.drafts import Drafts
from factory.definitions import kinds, secrets, shapes
from factory.definitions.base import Json, member
from factory.definitions.shapes import Control, Setting
from factory.errors import Refused
from factory.models import key_of
from factory.views.authoring.forms.buttons import press
from factory.views.authoring.forms.sheet import Sheet
from factory.views.authoring.forms.subjects import Subject

_NAME = Setting(("name",), "Name", "", Control.TEXT, required=True, dynamic=False)
_FORMAT = Setting(
    ("properties", "type"), "Format", "", Control.CHOICE, required=True, dynamic=False
)
_SERVICE = Setting(
    ("properties", "linkedServiceName"),
    *("Linked service", "", Control.REFERENCE),
    required=True,
    refers_to=kinds.LINKED_SERVICE,
)


class _Whole(Subject):
    """Its settings begin at the document, so that the name is one of them."""

    @property
    def steps(self) -> tuple[()]:
        return ()

    @property
    def formats(self) -> dict[str, str]:
        service = self.siblings.properties(kinds.LINKED_SERVICE, _service(self.document))
        offers = shapes.dataset_types(str(member(service, "type"))) if service else []
        return {offer.type: offer.label for offer in offers}

    def settings(self) -> list[Setting]:
        properties, first = self.document["properties"], [_NAME]
        if self.kind == kinds.DATASET:
            first = [_SERVICE, _FORMAT, _NAME] if self.formats else [_SERVICE]
        if not properties.get("type"):
            return first
        own = shapes.settings_of(self.kind, properties, self.siblings)
        tab = next((each.tab for each in own if each.steps[:1] == ("typeProperties",)), "")
        return first + [
            replace(e, steps=("properties", *e.steps), advanced=e.advanced or e.tab != tab)
            for e in own
            if e.steps[:1] not in (("linkedServiceName",), ("type",))
        ]

    def options(self, setting: Setting) -> dict[str, str]:
        return self.formats if setting is _FORMAT else super().options(setting)

    def settle(self) -> list[str]:
        properties = self.document["properties"]
        return shapes.settle(self.kind, properties, self.siblings) if properties.get("type") else []


@dataclass
class Unmade:
    kind: str
    document: Json | None = None  # with its secrets. A linked service has none until it has a type.
    suggested: str = ""  # the name that it was given, which follows its type until it is changed
    asking: str = ""  # the input that waits for the linked service of the next step

    @classmethod
    def begin(cls, kind: str) -> "Unmade":
        return cls(kind, {"name": "", "properties": {}} if kind == kinds.DATASET else None)

    @property
    def name(self) -> str:
        return str(member(self.document, "name") or "").strip()

    def choose_type(self, drafts: Drafts, chosen: str) -> None:
        if chosen not in (offer.type for offer in shapes.linked_service_types()):
            raise Refused("Choose one of the types.")
        self.document = shapes.new_linked_service(chosen, self._name_for(drafts, chosen))

    def sheet(self, drafts: Drafts, data: Any = None) -> Sheet:
        shown = secrets.mask(self.document, drafts.siblings())
        subject = _Whole(self.kind, shown, drafts.siblings(), has_draft=False)
        return Sheet(subject, subject.settings(), data)

    def save(self, drafts: Drafts, data: Any) -> dict[str, str]:
        """Take what was typed, and say what was not taken."""
        sheet = self.sheet(drafts, data)
        sheet.save()
        try:
            press(sheet)
        except Refused as refusal:
            return {"": refusal.message}
        self._take(drafts, sheet)
        return sheet.refusals

    def refer(self, drafts: Drafts, name: str) -> None:
        sheet = self.sheet(drafts)
        sheet.refer(sheet.named[self.asking], name)
        self._take(drafts, sheet)

    def _take(self, drafts: Drafts, sheet: Sheet) -> None:
        old, subject = self.document or {}, sheet.subject
        self.document = new = secrets.restore(subject.document, old, drafts.siblings())
        assert isinstance(subject, _Whole)
        new.setdefault("properties", {})
        if self.kind != kinds.DATASET:
            return
        was, formats = member(old, "properties", "type"), subject.formats
        chosen = member(new, "properties", "type")
        chosen = chosen if chosen in formats else next(iter(formats), None)
        if chosen and chosen != was:
            service = drafts.siblings().properties(kinds.LINKED_SERVICE, _service(new))
            name, kind = self._name_for(drafts, chosen), str(member(service, "type"))
            self.document = shapes.new_dataset(chosen, name, _service(new), kind)
            _carry_over(new["properties"], self.document["properties"])
            shapes.settle(self.kind, self.document["properties"], drafts.siblings())

    def _name_for(self, drafts: Drafts, stem: str) -> str:
        if self.name and self.name != self.suggested:
            return self.name
        taken = set(map(key_of, drafts.names(self.kind)))
        self.suggested = next(f"{stem}{n}" for n in count(1) if key_of(f"{stem}{n}") not in taken)
        return self.suggested


def _service(document: Json) -> str:
    return str(member(document, "properties", "linkedServiceName", "referenceName") or "")


def _carry_over(old: Json, new: Json) -> None:
    """What was typed for one format and holds for the next."""
    new |= {
        key: old[key] for key in ("linkedServiceName", "parameters", "description") if key in old
    }
    location = member(old, "typeProperties", "location")
    if location and member(new, "typeProperties", "location") is not None:
        new["typeProperties"]["location"] = location


def sealed(steps: list[Unmade]) -> str:
    """The pane carries its own state, which holds secrets."""
    return encryption.encrypt(json.dumps({"unmade": [asdict(step) for step in steps]}))


def unsealed(token: str) -> list[Unmade]:
    try:
        return [Unmade(**step) for step in json.loads(encryption.decrypt(token))["unmade"]]
    except (encryption.WrongKey, ValueError, TypeError, KeyError):
        raise Refused("This pane is out of date. Close it, and begin again.") from None
