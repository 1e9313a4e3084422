"""A request to debug a pipeline: what stands in its way, and the run that it makes."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

from django.db import transaction
from django.utils import timezone

from factory.access import audit
from factory.authoring import activities
from factory.authoring.drafts import Drafts
from factory.catalog.problems import subject
from factory.definitions import kinds
from factory.definitions.arguments import default_of
from factory.definitions.base import Problem, json_path
from factory.definitions.pipelines import Pipeline, ValueType
from factory.definitions.secrets import has_mask, telling_values
from factory.errors import Refused
from factory.models import Definition, Version, key_of
from runs import launch, lifecycle
from runs.debugging import again, effects, history
from runs.debugging.findings import Finding, located
from runs.debugging.secrecy import WITHHELD, Lender
from runs.debugging.survey import Key, Step, Survey, leading_to
from runs.engine.rerun import recovery
from runs.models import PipelineRun
from runs.reruns import Rerun


class Debug:
    def __init__(self, drafts: Drafts, name: str, *, until: str = "", only: str = "") -> None:
        self.drafts, self.survey = drafts, Survey(drafts)
        self.draft = drafts.open(kinds.PIPELINE, name)
        self.name, self.is_alone = self.draft.name, bool(only)
        wanted = only or until
        self.until = activities.place_of(self.draft.document, wanted).name if wanted else ""
        self.latest = history.runs_of(drafts.factory, drafts.user, name).first()
        self._nodes, self._lender = self.survey.nodes(name), Lender(self.survey)
        self._target = self._nodes.get(key_of(self.until))
        self._reach = leading_to(self._target, self._nodes.values()) if self._target else set()
        self._steps = self.survey.steps(self.name, self.survey.plan(name), self._reach)

    @cached_property
    def used(self) -> list[Key]:
        own = kinds.PIPELINE, self.draft.key
        return list(dict.fromkeys([own, *self.survey.used_by(self._steps)]))

    @cached_property
    def obstacles(self) -> list[Finding]:
        return [each for each in self._findings if each.problem.is_error] or list(self._withheld())

    @property
    def warnings(self) -> list[Finding]:
        return [each for each in self._findings if not each.problem.is_error]

    @cached_property
    def pipeline(self) -> Pipeline:
        """With its secrets masked."""
        return Pipeline.model_validate(self.drafts.shown(self.draft)["properties"])

    @property
    def effects(self) -> dict[effects.Effect, list[str]]:
        return effects.of(self.survey, self._executed, self.name)

    @cached_property
    def remembered(self) -> dict[str, Any]:
        """The latest run's arguments. Secret ones are kept only for its outputs' sake."""
        if not (latest := self.latest):
            return {}
        then, now = latest.pipeline.parameters, self.pipeline.parameters
        return {
            name: latest.arguments[name]
            for name in latest.debug["given"]
            if name in now and now[name].type is then[name].type
            if self.is_alone
            or not (now[name].type is ValueType.SECURE_STRING or has_mask(latest.parameters[name]))
        }

    @transaction.atomic
    def cautions(self) -> list[str]:
        """For one activity alone. Raises `Refused` if the earlier outputs cannot serve."""
        found = self._check({}, self._pin())
        transaction.set_rollback(True)
        return found

    @transaction.atomic
    def start(self, arguments: Mapping[str, Any], request_id: str = "") -> PipelineRun:
        if first := next(iter(self.obstacles), None):
            raise Refused(f"The {subject(first.kind, first.name)} cannot run: {first.problem}")
        self.drafts.lock()
        pinned = self._pin()
        if self.is_alone:
            self._check(arguments, pinned)
            Rerun(self._earlier(), self.until).hold()
        run = self._prepare(arguments, pinned)
        started = lifecycle.launch_once(run, request_id, "debugged")
        for each in pinned:
            target, detail = subject(each.kind, each.name), f"run {run.run_id}"
            audit.record("ran the draft of", target, factory=run.factory, detail=detail)
        transaction.set_rollback(started is not run)  # the same request, sent again
        return started

    @property
    def _executed(self) -> list[Step]:
        if self.is_alone and self._target:
            return self.survey.steps(self.name, [self._target])
        return self._steps

    @cached_property
    def _findings(self) -> list[Finding]:
        """A mistake beyond the breakpoint is in nobody's way."""
        beyond = tuple(
            f"{json_path('', each.steps)}."
            for each in activities.everywhere(self.draft.document)
            if self._reach and key_of(each.name) not in self._reach
        )
        found: list[Finding] = []
        for draft in filter(None, map(self.survey.drafted.get, self.used)):
            is_own = (draft.kind, draft.key) == self.used[0] and draft.text is None
            problems = self.drafts.problems(draft)
            found += located(
                draft.kind,
                draft.name,
                draft.document,
                [each for each in problems if not (is_own and f"{each.path}.".startswith(beyond))],
            )
        return found

    def _withheld(self) -> Iterator[Finding]:
        siblings = self.survey.siblings
        for kind, key in self.used:
            if (found := siblings.named(kind, key)) and self._lender.document(kind, key) is None:
                yield Finding(kind, found[0], Problem("properties.typeProperties", WITHHELD))
        for step in self._lender.withheld_from(self._executed):
            document = siblings.get(kinds.PIPELINE, step.pipeline) or {}
            problem = Problem(json_path("", activities.find(document, step.node.key)), WITHHELD)
            yield Finding(kinds.PIPELINE, step.pipeline, problem, step.node.activity.name)

    def _pin(self) -> list[Definition]:
        factory, pinned = self.drafts.factory, []
        for draft in filter(None, map(self.survey.drafted.get, self.used)):
            document = self._lender.document(draft.kind, draft.name)
            version = Version.objects.create(factory=factory, document=document)
            names = {"kind": draft.kind, "name": draft.name, "key": draft.key}
            pinned.append(Definition(factory=factory, version=version, **names))
        return pinned

    def _earlier(self) -> PipelineRun:
        if not self.latest:
            raise Refused(f"There is no debug run to take outputs from. Debug '{self.name}' first.")
        if not self.latest.finished:
            raise Refused("The latest debug run has not ended. Wait for it, or cancel it.")
        return self.latest

    def _check(self, arguments: Mapping[str, Any], pinned: list[Definition]) -> list[str]:
        return again.check(self._prepare(arguments, pinned), self._earlier(), self._nodes.values())

    def _prepare(self, arguments: Mapping[str, Any], pinned: list[Definition]) -> PipelineRun:
        factory, survey = self.drafts.factory, self.survey
        is_drafted = self.used[0] in survey.drafted
        pipeline = pinned[0] if is_drafted else factory.definitions.named(kinds.PIPELINE, self.name)
        given = {**self.remembered, **arguments}
        run = launch.prepare(pipeline, given, launch.Invoker(), timezone.now())
        declared = run.pipeline.parameters
        own = (x.node for x in self._steps if x.pipeline == self.name and not x.mock)
        digests = {node.key: survey.digest(self.name, node) for node in own}
        debug = {
            "by": self.drafts.user.get_username(),
            "drafts": [[each.kind, each.name, str(each.version_id)] for each in pinned],
            "mocks": survey.former_keys,
            "until": self.until,
            "reach": sorted(self._reach),
            "given": [x for x in given if not recovery.same(default_of(declared[x]), given[x])],
            "reads": {key: digest for key, digest in digests.items() if digest},
        }
        launch.mark_debug(run, debug)
        run.debugged_by = self.drafts.user.pk
        for key in self.used:
            run.keep_secrets(telling_values(survey.siblings.get(*key), run.siblings))
        if self.is_alone and self._target:
            debug["only"] = sorted({self._target.key, *self._target.inner_keys})
            recovery.join(run, self._earlier())
            recovery.recover(
                run,
                self._earlier(),
                from_activity=self.until,
                from_failure=False,
                keep_failures=True,
            )
        launch.show_parameters(run)
        return run
