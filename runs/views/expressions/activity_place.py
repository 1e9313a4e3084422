"""What an expression can see from a field of a pipeline, in its latest run if it has one."""

from functools import cache, cached_property, partial
from typing import Any

from factory.definitions import kinds
from factory.definitions.base import Json, member
from factory.definitions.checks.graph import earlier_activities
from factory.definitions.checks.outline import Node, Outline
from factory.definitions.pipelines import Variable
from factory.definitions.secrets import MASK, mask
from factory.definitions.siblings import Siblings
from factory.definitions.values import ValueType
from factory.errors import NotFound
from factory.expressions import NO_ITEM, ExpressionError, Scope
from factory.expressions.errors import quote, suggestion
from factory.expressions.limits import Deadline
from factory.expressions.preview import SECRET, Unknown, gap_in, preview
from factory.models import key_of
from runs import scopes
from runs.engine.scopes import activity_values
from runs.models import PipelineRun
from runs.views.expressions import outputs
from runs.views.expressions.evidence import Evidence, loops_around
from runs.views.expressions.places import SYSTEM, Place, declared
from runs.views.expressions.variables import Variables
from runs.views.taint import Taint, masked_names


class ActivityPlace(Place):
    def __init__(
        self,
        name: str,
        shown: Json,
        siblings: Siblings,
        *,
        activity: str,
        field: str,
        run: PipelineRun | None,
        iteration: int,
    ) -> None:
        super().__init__(kinds.PIPELINE, name, shown, siblings)
        self.variables = declared(shown, "variables")
        # The real one is only compared with the run's. Whatever is evaluated is the masked one's.
        self.outline = Outline(member(siblings.properties(kinds.PIPELINE, name), "activities"))
        self._shown = shown
        self._earlier = earlier_activities(self.outline)
        self._named = {node.key: node for node in self.outline.nodes}
        self.node = node = self._named.get(key_of(activity))
        if activity and node is None:
            raise NotFound(f"The pipeline has no activity named {quote(activity)}.")
        in_condition = ".typeproperties.condition" in field.lower()
        self._filter = node if node and node.activity.type == "Filter" and in_condition else None
        # The one whose iteration can be chosen.
        self.loop = self._filter or next(iter(loops_around(node)), None)
        self.iteration = iteration
        self.evidence = Evidence(run, node, 0 if self._filter else iteration) if run else None
        self.items = cache(self._items)
        if node and self.evidence:
            versions = filter(None, (node, self.evidence.as_run(node)))
            self.is_secure_input = any(each.activity.policy.secure_input for each in versions)

    def earlier(self, node: Node) -> set[str]:
        return self._earlier.get(node, set())

    @property
    def readable(self) -> list[Node]:
        """The activities with an output to read here, the nearest first."""
        keys = self.earlier(self.node) if self.node else set()
        found = [x for x in self.outline.nodes if x.key in keys and x is not self.node]
        found = [each for each in found if not self._is_shut_in(each, self.node)]
        return sorted(found, key=lambda each: -len(self.earlier(each)))

    @cached_property
    def scope(self) -> Scope:
        return self._scope(self.node, self._filter)

    def _scope(self, node: Node | None, loop: Node | None = None) -> Scope:
        loop = loop or next((x for x in loops_around(node) if x.activity.type == "ForEach"), None)
        return Scope(
            pipeline=self.pipeline_values,
            variables=Variables(self, node),
            activity=cache(partial(self._activity, node)),
            item=self._item(loop) if loop else NO_ITEM,
            trigger=self.trigger_values,
        )

    @cached_property
    def taint(self) -> Taint:
        outlines, parameters, run = [self.outline], masked_names(self.arguments), None
        if self.evidence:
            run = self.evidence.run
            outlines.append(self.evidence.outline)
            parameters |= masked_names(run.parameters)
        return Taint(outlines, parameters, masked_names(self.global_values), run)

    def _argument(self, name: str, parameter: Variable) -> Any:
        run = self.evidence and self.evidence.run
        then = member(run.pipeline.parameters, name) if run else None
        if not (run and then) or self.is_secure(name, parameter):
            return super()._argument(name, parameter)
        if then.type is ValueType.SECURE_STRING or member(run.parameters, name) == MASK:
            return MASK
        if then.type is not parameter.type:
            return super()._argument(name, parameter)
        return member(self._run_arguments, name)

    @cached_property
    def _run_arguments(self) -> Any:
        run = self.evidence and self.evidence.run
        return run and mask(run.arguments or {}, known=run.secrets)

    @cached_property
    def pipeline_values(self) -> Json:
        values = {**super().pipeline_values, "parameters": self.arguments, "Pipeline": self.name}
        if self.evidence:
            of_run = scopes.pipeline_values(self.evidence.run)
            values |= {name: of_run[name] for name in SYSTEM}
        return values

    @cached_property
    def trigger_values(self) -> Json:
        return scopes.trigger_values(self.evidence.run) if self.evidence else super().trigger_values

    def _item(self, loop: Node) -> Any:
        items, index = self.items(loop), self.iteration if loop is self.loop else 0
        if isinstance(items, Unknown):
            return items.member(0)
        if index < len(items):
            return items[index]
        return Unknown(f"'{loop.activity.name}' has no item to show this with.")

    def _items(self, loop: Node) -> list[Any] | Unknown:
        name, evidence = loop.activity.name, self.evidence
        attempt = evidence.loop(loop) if evidence and loop.activity.type == "ForEach" else None
        if evidence and (loop.key in self.taint.activities or (attempt and attempt.secure_input)):
            return SECRET
        items = member(attempt.input, "items") if attempt else None
        if evidence and isinstance(items, list):
            return list(mask(items, known=evidence.run.secrets))
        masked = Outline(member(self._shown, "properties", "activities")).nodes
        given = next(x for x in masked if x.path == loop.path).activity.type_properties.get("items")
        try:
            items = preview(given, self._scope(loop))
            if isinstance(items, list):
                return gap_in(items, Deadline(), masks=False) or items
        except ExpressionError as error:
            return Unknown(f"The items of '{name}' have no value. {error.reason}")
        if isinstance(items, Unknown):
            return items
        return Unknown(f"The items of '{name}' are not an array.")

    def _is_shut_in(self, other: Node, node: Node | None) -> bool:
        around = node.containers if node else []
        return any(x.activity.type == "ForEach" and x not in around for x in other.containers)

    def _activity(self, node: Node | None, name: str) -> Json:
        other = self._named.get(key_of(name))
        if other is None:
            hint = suggestion(name, (each.activity.name for each in self.outline.nodes))
            raise ExpressionError(f"The pipeline has no activity named {quote(name)}.{hint}")
        name, evidence = other.activity.name, self.evidence
        if node is None or other.key not in self.earlier(node):
            raise ExpressionError(
                f"The activity '{name}' may not have ended yet, so it cannot be used here. "
                "Make this activity depend on it."
            )
        values = {"name": name, "PipelineName": self.name}
        if self._is_shut_in(other, node):
            self.notes.append(f"'{name}' is inside a ForEach, so it has no output outside it.")
            run_id = self.pipeline_values["RunId"]
            return {**values, "PipelineRunId": run_id, "status": "Skipped"}
        if evidence is None:
            return self._expected(other, f"Only a run knows what '{name}' gives.") | values
        then = evidence.as_run(other)
        shapes = [list(outputs.shape_of(x.activity, self.siblings)) for x in (then, other) if x]
        if not evidence.has_passed(other) or shapes[0] != shapes[-1]:
            return self._expected(other, f"This run has not run '{name}' as it is now.") | values
        if evidence.has_changed(other):
            self.notes.append(f"'{name}' has been edited since this run.")
        return self._given(evidence, other)

    def _expected(self, node: Node, why: str) -> Json:
        return {
            "output": outputs.expected(node.activity, self.siblings, why),
            "error": Unknown(why, outputs.ERROR),
            **dict.fromkeys(outputs.ABOUT, Unknown(why)),
        }

    def _given(self, evidence: Evidence, node: Node) -> Json:
        name, attempt = node.activity.name, evidence.attempt(node)
        real = activity_values(evidence.run, name, attempt)
        is_secure = node.key in self.taint.activities
        if is_secure:
            real["output"] = MASK
        if real.get("error") and (is_secure or (attempt and attempt.secure_input)):
            real["error"] = {**real["error"], "message": MASK}
        shown = mask(real, known=evidence.run.secrets, data=True)
        values = self._expected(node, f"'{name}' gave no output in this run.")
        values["error"] = Unknown(f"'{name}' did not fail in this run.", outputs.ERROR)
        return values | {key: value for key, value in shown.items() if value is not None}
