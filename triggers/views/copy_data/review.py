"""The last step: what will be made, and making it."""

import re
import uuid
from collections.abc import Iterator
from dataclasses import replace
from itertools import count

from django import forms
from django.db import transaction
from django.urls import reverse

from factory.authoring import publishing
from factory.authoring.copy_data import rules
from factory.authoring.copy_data.documents import Made, documents, window_file
from factory.catalog import changes, definitions
from factory.definitions import kinds
from factory.definitions.documents import same
from factory.definitions.names import check_name
from factory.definitions.references import references_in
from factory.errors import Refused
from factory.models import Draft, key_of
from factory.ui.formats import json_text
from runs import lifecycle as runs
from triggers import lifecycle
from triggers.views.copy_data.step import Step, tag
from triggers.views.copy_data.timing import trigger
from triggers.views.copy_data.when import When

_LONGEST_NAME = 120  # which leaves room for the endings


class Review(Step):
    key, title = "review", "Review"
    before: When

    def build(self) -> None:
        self.answers, self.request_id = self.before.answers, uuid.uuid4().hex
        self.cautions = list(rules.cautions(self.answers))
        self.needed = list(self._needed())
        self.unpublishable = [each for each in self.needed if each.base_id]
        unnamed = self._made("")
        # Suggestions follow the source and the clock, so the button carries what it stood beside.
        self.digest = tag(unnamed)
        self._endings = [(kind, document["name"]) for kind, document in unnamed]
        self._taken = {
            (kind, key_of(name)) for kind in dict(self._endings) for name in self.drafts.names(kind)
        }
        field = forms.CharField(label="Name of the pipeline", max_length=_LONGEST_NAME)
        self.require(name := self.ask("name", field, self._free_name()))
        for problem in check_name(kinds.PIPELINE, name):
            raise Refused(f"Choose another name: {problem.message}.")
        if taken := self._clash(name):
            raise Refused(f"There is already a {taken}. Choose another name.")
        self.listed = [
            (kinds.label(kind), document["name"], json_text(document))
            for kind, document in self._made(name)
        ]

    @property
    def routes(self) -> Iterator[tuple[str, str, str]]:
        """From where, to where, and a remark."""
        answers = self.answers
        for item in answers.items:
            sink, remarks = str(item.sink), []
            if answers.sink.dialect:
                remarks.append("Exists" if item.sink_exists else "Will be created")
            elif answers.incremental and answers.source.dialect:
                sink = f"{item.sink.folder}/{window_file(item.sink.name, 'yyyyMMdd_HHmm')}"  # type: ignore[union-attr]
            remarks += [f"key {', '.join(item.keys)}"] * answers.upserts
            remarks += [f"by {item.date_column}"] * bool(item.date_column)
            yield str(item.source), sink, " · ".join(remarks)

    def _made(self, name: str) -> list[Made]:
        answers, timing = replace(self.answers, name=name), self.before.timing
        return documents(answers) + ([(kinds.TRIGGER, trigger(answers, timing))] if timing else [])

    def _clash(self, name: str) -> str:
        taken = (it for it in self._endings if (it[0], key_of(name + it[1])) in self._taken)
        return next((f"{kinds.label(kind)} {name}{ending}" for kind, ending in taken), "")

    def _free_name(self) -> str:
        first, *others = self.answers.items
        subject = self.answers.source.service if others else first.source.name.partition(".")[0]
        words = re.findall(r"[A-Za-z0-9]+", subject or str(first.source)) or ["data"]
        stem = "_".join(["copy", *words])[:60]
        names = (f"{stem}_{number}" if number > 1 else stem for number in count(1))
        return next(name for name in names if not self._clash(name))

    def _needed(self) -> Iterator[Draft]:
        """The drafts of the two linked services, and of those that they use."""
        mine = {each.key: each for each in self.drafts.all() if each.kind == kinds.LINKED_SERVICE}
        names = [self.answers.source.service, self.answers.sink.service]
        for name in names:
            if draft := mine.pop(key_of(name), None):
                names += [each.name for each in references_in(draft.document)]
                yield draft

    @transaction.atomic
    def make(self, name: str, digest: str, *, publish: bool, request_id: str) -> tuple[str, str]:
        """Gives where to go, and what to say. Sent twice, it makes and starts nothing twice."""
        drafts, factory = self.drafts, self.drafts.factory
        if digest != self.digest:
            raise Refused("Nothing was made, as the source or the time has moved on. Look again.")
        if any(check_name(kinds.PIPELINE, name)) or len(name) > _LONGEST_NAME:
            raise Refused("Nothing was made. Choose another name.")
        changes.lock(factory, every_kind=True)
        drafts.lock()
        made = self._made(name)
        if not all(same(drafts.siblings().get(kind, it["name"]), it) for kind, it in made):
            for kind, document in made:
                drafts.create(kind, document["name"], document)
        if not publish:
            return reverse("edit", args=[factory.name, kinds.PIPELINE, name]), ""
        keys = {(kind, key_of(document["name"])) for kind, document in made}
        if chosen := [each for each in drafts.all() if (each.kind, each.key) in keys]:
            needed = list(self._needed())
            for changed in (each for each in needed if each.base_id):
                raise Refused(f"Your change to {changed.name} must be published from the editor.")
            publishing.publish(drafts, [*needed, *chosen])
        if self.before.timing:
            started = lifecycle.find(factory, made[-1][1]["name"])
            said = f"Published {name}, and started its trigger. {lifecycle.start(started) or ''}"
            return reverse("trigger", args=[factory.name, started.name]), said.strip()
        pipeline = definitions.find(factory, kinds.PIPELINE, name)
        assert pipeline
        run = runs.create_run(pipeline, {}, request_id=request_id)
        return reverse("run", args=[factory.name, run.run_id]), f"Published and started {name}."
