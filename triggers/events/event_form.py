"""What the forms of both kinds of event trigger share, such as the fields of sets."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any, ClassVar

from django import forms

from factory.definitions.base import Json, member
from factory.errors import Refused
from triggers import kinds
from triggers.events import members, preview
from triggers.events.definition import Gather
from triggers.events.kind import EventKind
from triggers.sets.rules import MOST_MEMBERS
from triggers.views.pane.fields import Line, Lines
from triggers.views.pane.origin import Origin
from triggers.views.pane.sections import KindForm, Values

TRIALS_SHOWN = 10
USUAL = {"expect_by": "names", "within": "6 hours", "on_timeout": "fail"}


class EventForm(KindForm):
    examples: ClassVar[dict[str, str]]  # of a key and a member

    gather = forms.BooleanField(label="Wait for a set, and fire once for it", required=False)
    key = Line(
        label="One set for each",
        required=False,
        help_text="A key fires once. Without one, the next event begins the next set.",
    )
    member = Line(label="Tell members apart by", required=False)
    expect_by = forms.ChoiceField(
        label="The set is complete with",
        required=False,
        choices={"names": "These members", "number": "A number of members"},
        widget=forms.RadioSelect({"class": "inline"}),
    )
    expect = Lines("Member", label="Members", required=False)
    number = forms.IntegerField(required=False, min_value=1, max_value=MOST_MEMBERS)
    within = Line(label="Deadline, from the first", required=False, help_text="Such as 6 hours.")
    on_timeout = forms.ChoiceField(
        label="At the deadline",
        required=False,
        choices={"fail": "Fail", "fire": "Fire with what has come"},
    )

    def prepare(self) -> None:
        # Repositories often leave it empty, for a deployment to fill in.
        typed = self.origin.typed
        self.fields["scope"].required = not typed or bool(typed.type_properties.scope.strip())
        for name, example in self.examples.items():
            self.fields[name].widget.attrs |= {"class": "mono", "placeholder": example}
        self.by_number = self["expect_by"].data == "number"
        if self["gather"].data:
            self.fields["number" if self.by_number else "expect"].required = True
            self.fields["within"].required = True
            self.expressions = self.expressions | {
                "@triggerBody().events": "All of the set, each as triggerBody() gives one"
            }

    def full_clean(self) -> None:
        super().full_clean()
        if not (self["gather"].data and self.by_number):  # it is out of sight
            self.errors.pop("number", None)

    @classmethod
    def blank(cls, now: datetime) -> Values:
        return cls.examples | USUAL

    @classmethod
    def read(cls, origin: Origin) -> Values:
        gather: Gather | None = origin.typed.settings.gather
        if gather is None:
            return cls.examples | USUAL
        expect = gather.expect
        return {
            "gather": True,
            "key": gather.key,
            "member": gather.member,
            "within": member(origin.settings, "gather", "within") or "1 day",
            "on_timeout": gather.on_timeout,
        } | (
            {"expect_by": "number", "number": expect}
            if isinstance(expect, int)
            else {"expect_by": "names", "expect": list(expect)}
        )

    def settings(self) -> Json:
        given = self.cleaned_data
        if not given["gather"]:
            return {"gather": None}
        gather = {
            "key": given["key"],
            "member": given["member"],
            "expect": given["number" if self.by_number else "expect"],
            "within": given["within"],
            "onTimeout": given["on_timeout"],
        }
        return {"gather": {name: value for name, value in gather.items() if value}}

    def scopes(self) -> Iterator[str]:
        """Suggestions: those of the factory's other triggers of this type."""
        wanted = kinds.kind_of(self.data.get("type"))
        for _, document in self.origin.siblings.all("trigger"):
            if kinds.kind_of(member(document, "properties", "type")) is wanted:
                yield member(document, "properties", "typeProperties", "scope")

    @property
    def suggestions(self) -> list[str]:
        return sorted(set(filter(None, self.scopes())))

    def tried(self, typed: Any, name: str, found: list[preview.Trial]) -> Json:
        """Parameters are shown for the first event that matches, or else for a made-up one."""
        now, match = self.origin.now, next((each for each in found if each.matches), None)
        context, kind = super().preview(typed, name), kinds.kind_of(typed.type)
        if match and isinstance(kind, EventKind):
            context["samples"] = [kind.values_for(name, typed, match.body, now)]
        trials = [(each, self._place(typed, name, each)) for each in found[:TRIALS_SHOWN]]
        return context | {"trials": trials, "tried": len(found), "match": match}

    def _place(self, typed: Any, name: str, trial: preview.Trial) -> str:
        if not (trial.matches and (gather := typed.settings.gather)):
            return ""
        try:
            key, its_name = members.place_of(gather, name, trial.body, self.origin.now)
        except Refused as refusal:
            return refusal.message
        if gather.rule.spelling(its_name) is None:
            return f"But it joins no set, as '{its_name}' is not expected."
        where = f"the set '{key}'" if key else "the waiting set"
        return f"It joins {where} as '{its_name}'."
