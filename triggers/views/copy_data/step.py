"""What the steps share. Each is a form that grows, as its questions depend on its answers."""

import hashlib
import json
from collections.abc import Iterable
from typing import Any, ClassVar

from django import forms
from django.utils.datastructures import MultiValueDict

from factory.authoring.copy_data.answers import End
from factory.authoring.copy_data.surveyor import Surveyor
from factory.authoring.drafts import Drafts
from factory.connectors import registry
from factory.connectors.databases.kinds import dialect_of
from factory.definitions import shapes
from factory.definitions.arguments import unsupplied
from factory.definitions.base import member
from factory.definitions.kinds import LINKED_SERVICE
from factory.errors import Refused
from triggers.views.copy_data.sheet import Sheet


class Unanswered(Refused):
    """No mistake, until the user tries to go on."""


class SteadySelect(forms.Select):
    """Without ids, a redraw that drops an option would move the choice to its neighbour."""

    def create_option(self, name: str, value: Any, *args: Any, **more: Any) -> dict[str, Any]:
        option = super().create_option(name, value, *args, **more)
        option["attrs"]["id"] = f"option-{tag((name, value))}"
        return option


class Step(forms.Form):
    key: ClassVar[str]
    title: ClassVar[str]

    def __init__(self, drafts: Drafts, sheet: Sheet, before: Any, *, is_shown: bool) -> None:
        self.values: MultiValueDict[str, str] = MultiValueDict()
        super().__init__(self.values, use_required_attribute=False)
        self.data = self.values
        self.drafts, self.sheet, self.before, self.is_shown = drafts, sheet, before, is_shown
        self.surveyor = Surveyor(drafts.factory, drafts.siblings())
        self.suggested: Sheet = {}
        self.refusals: list[str] = []
        self.warnings: list[str] = []
        self.missing = ""
        try:
            self.build()
        except Unanswered as lack:
            self.missing = lack.message
        except Refused as refusal:
            self.refusals.append(refusal.message)

    def build(self) -> None:
        raise NotImplementedError

    @property
    def is_done(self) -> bool:
        return self.is_valid() and not (self.refusals or self.missing)

    @property
    def suggestions(self) -> str:
        return json.dumps(self.suggested)

    @property
    def named(self) -> dict[str, forms.BoundField]:
        """For templates, in which a name cannot have a hyphen."""
        return {name.rpartition("-")[2]: self[name] for name in self.fields}

    def answer(self, name: str) -> str:
        """One that a button gave."""
        return next(iter(self.sheet.get(name, ())), "")

    def ask(self, name: str, field: forms.Field, suggestion: str | bool | list[str] = "") -> Any:
        """Add a field, and give its value. That is None if the answer is refused."""
        if isinstance(suggestion, bool):
            suggestion = ["on"] if suggestion else []
        self.suggested[name] = [suggestion] if isinstance(suggestion, str) else suggestion
        self.fields[name] = field
        self.values.setlist(name, self.sheet.get(name, self.suggested[name]))
        try:
            return field.clean(self[name].data)
        except forms.ValidationError:
            return None

    def choose(
        self, name: str, label: str, choices: Iterable[tuple[str, str]], suggestion: str = ""
    ) -> str:
        """An answer that is no longer on offer is asked for again, and not replaced."""
        options = dict(choices)
        is_open = self.sheet.get(name, [suggestion])[:1] not in [[each] for each in options]
        listed = [("", "Choose…")] * is_open + [*options.items()]
        field = forms.ChoiceField(label=label, required=False, choices=listed, widget=SteadySelect)
        return self.ask(name, field, suggestion) or ""

    def tick(self, name: str, label: str, suggestion: bool = False) -> bool:
        return bool(self.ask(name, forms.BooleanField(label=label, required=False), suggestion))

    def require(self, *values: Any, message: str = "Mend the marked fields.") -> None:
        if not all(values):
            raise Unanswered(message)

    def ask_service(self, name: str) -> End:
        found = self.drafts.siblings().all(LINKED_SERVICE)
        types = {each: str(member(document, "properties", "type")) for each, document in found}
        offered = sorted((each for each in types if _is_offered(types[each])), key=str.casefold)
        labels = [(each, f"{each} ({types[each]})") for each in offered]
        service = self.choose(name, "Linked service", labels)
        self.require(service, message="Choose a linked service, or make a new one.")
        self.scope = tag(service)
        properties = self.drafts.siblings().properties(LINKED_SERVICE, service) or {}
        if lacking := unsupplied(properties, {}):
            raise Refused(
                f"The parameter '{lacking[0]}' of {service} has no default, and Copy data gives "
                "it no value. Give it a default."
            )
        return End(service, types[service])


def _is_offered(service_type: str) -> bool:
    """Whether it can be browsed."""
    is_store = registry.stores.find(service_type) and service_type.lower() != "httpserver"
    return bool((is_store or dialect_of(service_type)) and shapes.dataset_types(service_type))


def tag(thing: object) -> str:
    """Stands for any name in a field's name or an id."""
    return hashlib.sha256(ascii(thing).encode()).hexdigest()[:10]


def crumbs(folder: str) -> list[tuple[str, str]]:
    """The name and path of each folder on the way to it."""
    steps = folder.split("/") if folder else []
    return [(step, "/".join(steps[: n + 1])) for n, step in enumerate(steps)]
