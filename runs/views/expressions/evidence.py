"""A run, read from the place of one activity of a draft. The draft may have changed since."""

from functools import cached_property

from django.db.models import QuerySet

from factory.definitions.activity_types import LOOPS
from factory.definitions.base import member
from factory.definitions.checks.outline import Node, Outline
from factory.models import document_of
from runs.models import ActivityRun, ActivityStatus, PipelineRun


def loops_around(node: Node | None) -> list[Node]:
    """The innermost first. An Until's own expression is evaluated inside it."""
    if node is None:
        return []
    own = [node] if node.activity.type == "Until" else []
    return own + [each for each in node.containers if each.activity.type in LOOPS]


class Evidence:
    def __init__(self, run: PipelineRun, node: Node | None, iteration: int) -> None:
        """`iteration` is the innermost loop's. Loops around that one are in their first."""
        self.run = run
        self.iterations = {
            loop: 0 if depth else iteration for depth, loop in enumerate(loops_around(node))
        }
        self._attempts: dict[Node, ActivityRun | None] = {}

    @cached_property
    def outline(self) -> Outline:
        return Outline(member(document_of(self.run.version_id), "properties", "activities"))

    @cached_property
    def _nodes(self) -> dict[str, Node]:
        return {node.key: node for node in self.outline.nodes}

    def as_run(self, node: Node) -> Node | None:
        """The activity as the run had it, if in the same place and of the same type."""
        then = self._nodes.get(node.key)
        if then and then.activity.type == node.activity.type:
            same_place = [x.key for x in then.containers] == [x.key for x in node.containers]
            return then if same_place else None
        return None

    def has_changed(self, node: Node, *settings: str) -> bool:
        then = self.as_run(node)
        if then is None:
            return True
        before, now = then.activity.type_properties, node.activity.type_properties
        if settings:
            return any(before.get(key) != now.get(key) for key in settings)
        return then.own_json != node.own_json

    def attempt(self, node: Node) -> ActivityRun | None:
        """Its last attempt in the chosen iterations, and in the last of any other loop."""
        if node not in self._attempts:
            then, found = self.as_run(node), None
            if then and (beside := self._beside(node)) is not None:
                found = beside.filter(name=then.activity.name).order_by("-pk").first()
            self._attempts[node] = found
        return self._attempts[node]

    def loop(self, node: Node) -> ActivityRun | None:
        """A loop's attempt, unless it would now go through other items."""
        attempt = None if self.has_changed(node, "items") else self.attempt(node)
        passed_over = (ActivityStatus.SKIPPED, ActivityStatus.INACTIVE)
        return attempt if attempt and attempt.status not in passed_over else None

    def has_passed(self, node: Node) -> bool:
        """Whether the run has got past it, be it by another branch."""
        if self.as_run(node) is None:
            return False
        if attempt := self.attempt(node):
            return attempt.finished
        parent = node.parent
        return parent is not None and parent not in self.iterations and self.has_passed(parent)

    def passes(self, loop: Node) -> int:
        """How many iterations it has begun."""
        attempt = self.loop(loop)
        last = attempt and inside(attempt).order_by("-iteration").values_list("iteration").first()
        return last[0] + 1 if last else 0

    def _beside(self, node: Node) -> QuerySet[ActivityRun] | None:
        parent = node.parent
        if parent is None:
            return self.run.activities.filter(container_id=None).defer("input", "output")
        container = self.loop(parent) if parent in self.iterations else self.attempt(parent)
        if container is None:
            return None
        iteration = self.iterations.get(parent)
        if iteration is None:
            iteration = max(self.passes(parent) - 1, 0)
        return inside(container).filter(iteration=iteration).defer("input", "output")


def inside(container: ActivityRun) -> QuerySet[ActivityRun]:
    return ActivityRun.objects.filter(container_id=container.activity_run_id)
