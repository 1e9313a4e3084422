"""A variable's value when an activity starts, which need not be the one that the run ended with."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from django.db.models import Q

from factory.definitions.base import member
from factory.definitions.checks.outline import Node
from factory.definitions.secrets import MASK, mask
from factory.definitions.values import ValueType
from factory.expressions.preview import Unknown
from factory.models import key_of
from runs.models import ActivityStatus
from runs.views.expressions.evidence import Evidence, inside, loops_around
from runs.views.taint import variable_of

if TYPE_CHECKING:
    from runs.views.expressions.activity_place import ActivityPlace

MAX_REPLAYED = 1_000


class Variables(Mapping[str, Any]):
    def __init__(self, place: "ActivityPlace", node: Node | None) -> None:
        self._place, self._node = place, node
        self._values: dict[str, Any] = {}

    def __iter__(self) -> Iterator[str]:
        return iter(self._place.variables)

    def __len__(self) -> int:
        return len(self._place.variables)

    def __getitem__(self, name: str) -> Any:
        if name not in self._values:
            self._values[name] = self._value(name, self._place.variables[name].initial)
        return self._values[name]

    def _value(self, name: str, initial: Any) -> Any:
        place, node = self._place, self._node
        if node is None:
            return initial
        writers = [x for x in place.outline.nodes if x.is_active and variable_of(x) == key_of(name)]
        before = [each for each in writers if each.key in place.earlier(node)]
        others = [each for each in writers if each not in before]
        if rival := next((each for each in others if self._is_rival(each, node)), None):
            return Unknown(
                f"'{rival.activity.name}' may set the variable '{name}' before or after this "
                "activity starts, as neither depends on the other."
            )
        # These come later, but have run in the iterations before.
        again = [each for each in others if set(each.containers) & set(loops_around(node))]
        if not (before or again):
            return initial
        if key_of(name) in place.taint.variables:
            return MASK
        evidence, setter = place.evidence, (before or again)[0].activity.name
        if evidence is None:
            return Unknown(f"Only a run knows the variable '{name}', which '{setter}' sets.")
        for each in (*before, *again):
            if evidence.has_changed(each) or (each in before and not evidence.has_passed(each)):
                return Unknown(
                    f"'{each.activity.name}' sets the variable '{name}', and this run has not "
                    "run it as it is now."
                )
        value = self._replay(evidence, name, initial, before, again)
        if isinstance(value, Unknown):
            return value
        return mask(value, known=evidence.run.secrets, data=True)

    def _is_rival(self, writer: Node, node: Node) -> bool:
        if node in (writer, *writer.containers) or node.key in self._place.earlier(writer):
            return False
        mine, theirs = {node, *node.containers}, {writer, *writer.containers}
        branches = (body for each in node.containers for body in each.bodies)
        return not any(theirs & set(body) and not mine & set(body) for body in branches)

    def _replay(
        self, evidence: Evidence, name: str, value: Any, before: list[Node], again: list[Node]
    ) -> Any:
        counted = self._counted(evidence, name, before, again)
        if isinstance(counted, Unknown):
            return counted
        run = evidence.run
        names = [x.activity.name for x in evidence.outline.nodes if variable_of(x) == key_of(name)]
        writes = run.activities.filter(
            name__in=names, status=ActivityStatus.SUCCEEDED, mocked=False
        )
        final = member(run.variables, name)
        if final is not None and not writes.exclude(counted).exists():
            return final
        writes = writes.filter(counted)
        if last := writes.filter(type="SetVariable").order_by("-pk").first():
            value, writes = member(last.input, "value"), writes.filter(pk__gt=last.pk)
            if value is None and self._place.variables[name].type is ValueType.STRING:
                value = ""
        appended = list(writes.order_by("pk").values_list("input", flat=True)[: MAX_REPLAYED + 1])
        if len(appended) > MAX_REPLAYED or (appended and not isinstance(value, list)):
            return Unknown(f"This run does not tell what the variable '{name}' held at that point.")
        return [*value, *(member(each, "value") for each in appended)] if appended else value

    def _counted(
        self, evidence: Evidence, name: str, before: list[Node], again: list[Node]
    ) -> Q | Unknown:
        """The writes that came first. A run stores them in the order in which they happened."""
        counted, bounds, left = Q(name__in=_names(evidence, before)), Q(), again
        for loop in loops_around(self._node):
            if not any(loop in each.containers for each in (*before, *again)):
                continue
            attempt, iteration = evidence.loop(loop), evidence.iterations[loop]
            if attempt is None or iteration >= evidence.passes(loop):
                return Unknown(f"This run has not got that far in '{loop.activity.name}'.")
            if (attempt.state or {}).get("width", 1) > 1:
                return Unknown(
                    f"The items of '{loop.activity.name}' run side by side and share the variable "
                    f"'{name}', so its value depends on timing."
                )
            rows = inside(attempt).order_by("pk").values_list("pk", flat=True)
            start, end = (rows.filter(iteration=n).first() for n in (iteration, iteration + 1))
            here = [each for each in left if loop in each.containers]
            left = [each for each in left if each not in here]
            counted |= Q(name__in=_names(evidence, here), pk__lt=start or 0)
            bounds &= Q(pk__lt=end) if end else Q()
        return counted & bounds


def _names(evidence: Evidence, nodes: list[Node]) -> list[str]:
    return [(evidence.as_run(node) or node).activity.name for node in nodes]
