"""What in a pipeline holds something secure, also at second hand.

A secure output that a Set variable copies, or a Filter or a ForEach goes through, is still secure.
"""

from collections.abc import Iterable, Iterator

from django.db.models import Q

from factory.definitions.checks.mentions import expressions_in
from factory.definitions.checks.outline import Node, Outline
from factory.definitions.secrets import MASK
from factory.expressions import ExpressionError, nodes
from factory.expressions.templates import expressions
from factory.models import key_of
from runs.models import PipelineRun

WRITERS = ("SetVariable", "AppendVariable")
# What these give is what they were given.
_PASSING = (*WRITERS, "Filter", "ForEach")


def variable_of(node: Node) -> str | None:
    """The key of the variable that an activity writes."""
    name = node.activity.type_properties.get("variableName")
    return key_of(name) if node.activity.type in WRITERS and isinstance(name, str) else None


def masked_names(shown: dict[str, object]) -> set[str]:
    return {key_of(name) for name, value in shown.items() if MASK in str(value)}


class Taint:
    """Each set has keys. It starts from what is given, and from the activities' policies."""

    def __init__(
        self,
        outlines: Iterable[Outline],
        parameters: set[str],
        global_parameters: set[str],
        run: PipelineRun | None,
    ) -> None:
        self.activities: set[str] = set()
        self.variables: set[str] = set()
        self._sections = {"parameters": parameters, "globalparameters": global_parameters}
        every = [node for outline in outlines for node in outline.nodes]
        self.activities |= {node.key for node in every if node.activity.policy.secure_output}
        if run:
            # A child's return value may be secure, and so may what a rerun has kept.
            secure = Q(secure_output=True) | Q(secure_input=True, type__in=_PASSING)
            names = run.activities.filter(secure).values_list("name", flat=True)
            self.activities |= set(map(key_of, names.distinct()))
        clean = [node for node in every if node.activity.type in _PASSING]
        while found := list(filter(self._is_tainted, clean)):
            self.activities |= {node.key for node in found}
            self.variables |= set(filter(None, map(variable_of, found)))
            clean = [node for node in clean if node not in found]

    def _is_tainted(self, node: Node) -> bool:
        if node.key in self.activities or node.activity.policy.secure_input:
            return True
        if not (self.activities or any(self._sections.values())):
            return False
        texts = (text for _, text in expressions_in(node.own_json["typeProperties"]))
        return any(self._reads(node, *each) for text in texts for each in _readings(text))

    def _reads(self, node: Node, function: str, steps: list[str | None]) -> bool:
        first, second = [*steps, None, None][:2]
        match function:
            case "activity" | "actions":
                return second in (None, "output") and _may_name(first, self.activities)
            case "body":
                return _may_name(first, self.activities)
            case "variables":
                return _may_name(first, self.variables)
            case "item":  # A Filter's own items are judged by its `items`.
                loops = [each for each in node.containers if each.activity.type == "ForEach"]
                return bool(loops) and loops[0].key in self.activities
            case "pipeline" if first is None:
                return any(self._sections.values())
            case "pipeline":
                return _may_name(second, self._sections.get(first or "", set()))
        return False


def _may_name(key: str | None, keys: set[str]) -> bool:
    return bool(keys) if key is None else key in keys


def _readings(text: str) -> Iterator[tuple[str, list[str | None]]]:
    """Each call, with its arguments and the members read from it. None is a computed one."""
    try:
        waiting = [each.root for each in expressions(text)]
    except ExpressionError:
        return
    while waiting:
        node, keys = waiting.pop(), list[nodes.Node]()
        while isinstance(node, nodes.Access):
            keys.insert(0, node.key)
            node = node.target
        steps = [*node.children, *keys]
        waiting += steps
        if isinstance(node, nodes.Call):
            names = [key_of(str(x.value)) if isinstance(x, nodes.Literal) else None for x in steps]
            yield node.name.lower(), names
