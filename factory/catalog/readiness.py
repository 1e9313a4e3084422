"""Whether a pipeline will run here and now, and what to mock, bind or set where it will not."""

import json
from collections import Counter, deque
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

from factory.access.foreseen_vaults import ForeseenVaults
from factory.catalog import registry
from factory.catalog.problems import stored_siblings
from factory.connectors.foresight import Foresight, Lack, Setup, with_unknown, without_unknown
from factory.connectors.needs import Need, unmet
from factory.definitions import global_parameters, kinds, masks, secrets
from factory.definitions.arguments import bind
from factory.definitions.base import Json, member
from factory.definitions.checks.activities import missing_settings
from factory.definitions.checks.graph import earlier_activities
from factory.definitions.checks.outline import Outline
from factory.definitions.pipelines import Activity, Parameter, Pipeline
from factory.definitions.references import references_in
from factory.definitions.shapes.spelling import refuse_harmful, slips_in
from factory.definitions.siblings import Siblings
from factory.errors import Refused
from factory.expressions import ExpressionError, Scope
from factory.expressions.foreseeing import UNKNOWN, foresee
from factory.expressions.scope import NO_ITEM
from factory.models import Binding, Factory, key_of

# Calls of one child with different arguments. Further ones are judged without theirs.
_CALLS_FOLLOWED = 20

# A pipeline's name, and its arguments as JSON. None where none of them is known.
_Call = tuple[str, str | None]
# In place of the arguments of the first pipeline, which whoever starts it has yet to give.
_OPEN = ""


@dataclass(frozen=True)
class Gap:
    """Why an activity would fail."""

    pipeline: str
    activity: str
    lack: Lack

    @property
    def reason(self) -> str:
        return self.lack.reason

    def __str__(self) -> str:
        return f"{self.pipeline}/{self.activity}: {self.reason}"


@dataclass(frozen=True)
class Readiness:
    """About a pipeline and all that it calls. Mocks let it run, but do not make it `runnable`."""

    missing: list[Gap] = field(default_factory=list)
    # The pipeline and the name of each activity that a mock stands in for.
    mocked: list[tuple[str, str]] = field(default_factory=list)
    # In a sandbox: the files, tables and procedures that its activities read or make.
    uses: list[Need] = field(default_factory=list)
    # The pipeline, the activity, and what would fail if its code got that far.
    cautions: list[tuple[str, str, str]] = field(default_factory=list)

    @property
    def needs(self) -> list[Need]:
        return unmet(self.uses)

    @property
    def runnable(self) -> bool:
        return not (self.missing or self.mocked)

    @cached_property
    def to_mock(self) -> list[Gap]:
        """The first reason of each activity that no binding or secret would help."""
        found: dict[tuple[str, str], Gap] = {}
        for gap in self.missing:
            if not (gap.lack.linked_service or gap.lack.is_secret):
                found.setdefault((gap.pipeline, gap.activity), gap)
        return list(found.values())

    @cached_property
    def to_bind(self) -> list[Lack]:
        """The first reason of each linked service."""
        found: dict[str, Lack] = {}
        for lack in self._mendable():
            if lack.linked_service:
                found.setdefault(key_of(lack.linked_service), lack)
        return list(found.values())

    @cached_property
    def to_set(self) -> list[Lack]:
        return list(dict.fromkeys(lack for lack in self._mendable() if lack.is_secret))

    def _mendable(self) -> Iterator[Lack]:
        lost = {(gap.pipeline, gap.activity) for gap in self.to_mock}
        return (gap.lack for gap in self.missing if (gap.pipeline, gap.activity) not in lost)


@dataclass
class _Own:
    """What one call of a pipeline comes to, without its children."""

    missing: list[Gap] = field(default_factory=list)
    mocked: list[tuple[str, str]] = field(default_factory=list)
    uses: list[Need] = field(default_factory=list)
    cautions: list[tuple[str, str, str]] = field(default_factory=list)
    calls: list[_Call] = field(default_factory=list)


class Assessor:
    """Looks at each call of a pipeline once. It keeps what it has read, so make one a request."""

    def __init__(
        self,
        siblings: Siblings,
        *,
        factory: Factory | None = None,
        sandbox: bool = False,
        mocks: Collection[str] = (),
        bindings: Iterable[Binding] = (),
        is_stored: bool = False,
    ) -> None:
        """`factory` gives its secrets. Of two bindings for one linked service, the last counts."""
        pk, name = factory.pk if factory else None, siblings.factory_name
        factory = Factory(pk=pk, name=name or "factory", sandbox=sandbox)
        by_key = {key_of(each.linked_service): each for each in bindings}
        bound = [key for key, each in by_key.items() if not each.hold]
        vaults = ForeseenVaults(factory, bound, None if is_stored else siblings)
        self._setup = Setup(factory, siblings, by_key, vaults)
        self._siblings = siblings
        self._mocks = set(map(key_of, mocks))
        self._own: dict[_Call, _Own] = {}
        self._earlier: dict[str, dict[str, set[str]]] = {}

    @classmethod
    def of(cls, factory: Factory) -> "Assessor":
        return cls(
            stored_siblings(factory),
            factory=factory,
            sandbox=factory.sandbox,
            mocks=[str(mock) for mock in factory.mocks.only("factory", "pipeline", "activity")],
            bindings=factory.bindings.all(),
            is_stored=True,
        )

    def report(self, pipeline: str) -> Readiness:
        """As if it were started with its parameters' defaults, and took every branch."""
        waiting: deque[_Call] = deque([(key_of(pipeline), _OPEN)])
        parts: dict[_Call, _Own] = {}
        followed: Counter[str] = Counter()
        while waiting:
            key, arguments = waiting.popleft()
            if (key, arguments) in parts:
                continue
            call = key, arguments if followed[key] < _CALLS_FOLLOWED else None
            followed[key] += 1
            if call not in parts:
                if call not in self._own:
                    self._own[call] = self._assess(*call)
                parts[call] = self._own[call]
                waiting += parts[call].calls
        return Readiness(
            list(dict.fromkeys(gap for part in parts.values() for gap in part.missing)),
            list(dict.fromkeys(each for part in parts.values() for each in part.mocked)),
            [each for part in parts.values() for each in part.uses],
            list(dict.fromkeys(each for part in parts.values() for each in part.cautions)),
        )

    def foresight(self) -> Foresight:
        """For what is used outside any pipeline, such as the store that a trigger watches."""
        scope = Scope(pipeline={"globalParameters": self._globals})
        return Foresight(self._setup, scope, Pipeline())

    def _assess(self, key: str, arguments: str | None) -> _Own:
        own, pipeline = _Own(), self._siblings.pipeline(key)
        named = self._siblings.named(kinds.PIPELINE, key)
        if pipeline is None or named is None:
            return own
        name = named[0]
        scope = self._scope(name, pipeline, arguments)
        known = _variables(pipeline, scope)
        waiting = _placed(pipeline.activities, NO_ITEM)[::-1]
        while waiting:
            activity, beside, item = waiting.pop()
            if activity.inactive:
                continue
            if key_of(f"{name}/{activity.name}") in self._mocks:
                own.mocked.append((name, activity.name))
                continue
            its_scope = replace(scope, activity=partial(self._read, key, activity.name))
            its_scope.variables = {
                variable: UNKNOWN if by and not self._ends_before(key, by, activity.name) else value
                for variable, (value, by) in known.items()
            }
            its_scope.item = UNKNOWN if activity.type == "Filter" else item
            foresight = Foresight(self._setup, its_scope, pipeline)
            for needed in (each.activity for each in activity.depends_on):
                if key_of(needed) not in beside:
                    fault = f"It depends on '{needed}', which is not beside it."
                    foresight.note(fault, is_fault=True)
            if activity is pipeline.activities[0]:
                with foresight.noting():
                    slips = slips_in(kinds.PIPELINE, member(named[1], "properties"))
                    refuse_harmful(slips, f"the pipeline '{name}'")
            self._check(activity, foresight, own.calls)
            own.uses += foresight.uses
            own.cautions += ((name, activity.name, each) for each in foresight.cautions)
            own.missing += (Gap(name, activity.name, lack) for lack in foresight.lacks)
            item = UNKNOWN if activity.type == "ForEach" else item
            bodies = activity.bodies.values()
            waiting += [each for body in bodies for each in _placed(body, item)][::-1]
        return own

    def _read(self, pipeline: str, reader: str, name: str) -> Json:
        """Stands for activity(), and refuses what a run would."""
        if not self._ends_before(pipeline, name, reader):
            raise ExpressionError(f"'{name}' is no activity that ends before this one.")
        return {}

    def _ends_before(self, pipeline: str, name: str, reader: str) -> bool:
        if pipeline not in self._earlier:
            properties = self._siblings.properties(kinds.PIPELINE, pipeline)
            found = earlier_activities(Outline(member(properties, "activities")))
            self._earlier[pipeline] = {node.key: names for node, names in found.items()}
        return key_of(name) in self._earlier[pipeline].get(key_of(reader), [key_of(name)])

    def _check(self, activity: Activity, foresight: Foresight, calls: list[_Call]) -> None:
        written = _own_json(activity)
        for fault in self._faults(activity, written):
            foresight.note(fault, is_fault=True)
        try:
            foreseen = foresee(written, foresight.scope)
        except ExpressionError as error:
            reason = error.sparing(secrets.secret_values(written, self._siblings)).reason
            # Validation reports an unset secret where it is declared, not where it is read.
            foresight.note(reason, is_fault=masks.UNSET not in str(foresight.scope.pipeline))
        else:
            with foresight.noting():
                masks.refuse_unset("The activity", secrets.unset_secrets(foreseen))
        if foresight.lacks:
            calls += [(key_of(child), None)] if (child := activity.called_pipeline) else []
            return
        foresight.secrets |= secrets.secret_values(foreseen)
        for check in registry.checks:
            with foresight.noting():
                check(activity, foreseen, foresight)
        if child := activity.called_pipeline:
            given = member(foreseen, "typeProperties", "parameters")
            calls.append((key_of(child), self._arguments(child, given, foresight)))

    def _faults(self, activity: Activity, written: Json) -> Iterator[str]:
        yield from (f"{path} {message}." for path, message in missing_settings(activity).items())
        child = activity.called_pipeline
        if child and self._siblings.pipeline(child) is None:
            yield f"There is no valid pipeline '{child}'."
        for each in references_in(written):
            # Deeper ones, as in staging settings, are not opened by a run.
            is_opened = each.kind == kinds.DATASET and len(each.steps) <= 2
            if is_opened and self._siblings.get(kinds.DATASET, each.name) is None:
                yield f"There is no dataset '{each.name}'."

    def _arguments(self, child: str, given: Any, foresight: Foresight) -> str | None:
        pipeline = self._siblings.pipeline(child)
        if pipeline is None or not isinstance(given, dict | None):
            return None
        try:
            bind(pipeline.parameters, without_unknown(given or {})[0])
        except Refused as error:
            foresight.note(f"The pipeline '{child}': {error.message}")
            return None
        return json.dumps(given or {}, default=str)

    def _scope(self, name: str, pipeline: Pipeline, given: str | None) -> Scope:
        arguments = dict.fromkeys(pipeline.parameters, UNKNOWN)
        if given is not None:
            known, unknown = without_unknown(json.loads(given or "{}"))
            bound = with_unknown(bind(pipeline.parameters, known), unknown)
            arguments = {
                key: _argument(each, pipeline.parameters[key], is_open=given == _OPEN)
                for key, each in bound.items()
            }
        values = {"Pipeline": name, "parameters": arguments, "globalParameters": self._globals}
        return Scope(pipeline=values, variables=dict.fromkeys(pipeline.variables, UNKNOWN))

    @cached_property
    def _globals(self) -> Json:
        files = self._siblings.all(kinds.FACTORY)
        found = global_parameters.governing(files, self._siblings.factory_name)
        values = global_parameters.values_of(global_parameters.declared_in(found and found[1]))
        return dict(secrets.restore(values, None))  # 0.1.0 stored masks as values


def report(factory: Factory, pipeline: str) -> Readiness:
    """For several pipelines, ask one `Assessor.of(factory)` about each."""
    return Assessor.of(factory).report(pipeline)


def _placed(body: list[Activity], item: Any) -> list[tuple[Activity, set[str], Any]]:
    """Each activity, with the names of those beside it and what item() gives there."""
    names = {key_of(each.name) for each in body}
    return [(each, names, item) for each in body]


def _own_json(activity: Activity) -> Json:
    """What a run evaluates, less the activities inside."""
    inner = {*activity.bodies, "cases"} if activity.bodies else set()
    settings = {key: each for key, each in activity.type_properties.items() if key not in inner}
    return {
        "typeProperties": settings,
        "linkedServiceName": activity.linked_service_name,
        "inputs": activity.inputs,
        "outputs": activity.outputs,
    }


def _argument(value: Any, parameter: Parameter, *, is_open: bool) -> Any:
    """An empty default is for whoever starts the run to fill in. Reasons must quote no secret."""
    is_secret = parameter.type == "SecureString" and masks.UNSET not in str(value)
    return UNKNOWN if is_secret or (is_open and value in (None, "", [], {})) else value


def _variables(pipeline: Pipeline, scope: Scope) -> dict[str, tuple[Any, str]]:
    """A variable is known by its default, or else after the one activity that sets it."""
    setters: dict[str, list[Activity]] = {}
    for activity in pipeline.walk(active=True):
        if activity.type in ("SetVariable", "AppendVariable"):
            name = key_of(str(activity.type_properties.get("variableName")))
            setters.setdefault(name, []).append(activity)
    values: dict[str, tuple[Any, str]] = dict.fromkeys(pipeline.variables, (UNKNOWN, ""))
    for name, variable in pipeline.variables.items():
        match setters.get(key_of(name)):
            case None:
                values[name] = variable.initial, ""
            case [Activity(type="SetVariable") as setter] if not variable.initial:
                with suppress(ExpressionError):
                    values[name] = foresee(setter.type_properties.get("value"), scope), setter.name
    return values
