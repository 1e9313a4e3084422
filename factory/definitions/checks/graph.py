"""How a pipeline's activities relate: their names, nesting and dependencies."""

from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter

from factory.definitions import limits
from factory.definitions.activity_types import azure_nests
from factory.definitions.base import Problem, warning
from factory.definitions.checks.outline import Node, Outline
from factory.definitions.names import check_name


def check_graph(outline: Outline) -> Iterator[Problem]:
    named: dict[str, Node] = {}
    for node in outline.nodes:
        if node.activity.name != node.path:
            yield from check_name("activity", node.activity.name, f"{node.path}.name")
        if (first := named.setdefault(node.key, node)) is not node:
            message = (
                f"must be unique, ignoring case, but {first.path} is also '{first.activity.name}'"
            )
            yield Problem(f"{node.path}.name", message)
        yield from _check_nesting(node)
    for body in outline.bodies:
        yield from _check_dependencies(body, named)


def _check_nesting(node: Node) -> Iterator[Problem]:
    if not node.parent:
        return
    inner, around = node.activity.type, [each.activity.type for each in node.containers]
    if len(around) == limits.NESTING + 1:
        yield Problem(
            node.path, f"lies in more than {limits.NESTING} containers, which is the limit"
        )
    elif not azure_nests(inner, around[0]):
        message = f"Azure allows no {inner} inside {around[0]}; there, call another pipeline"
        yield warning(node.path, message)


def _check_dependencies(body: list[Node], named: dict[str, Node]) -> Iterator[Problem]:
    beside = {node.key: node for node in body}
    for node in body:
        for index, dependency in enumerate(node.activity.depends_on):
            path, name = f"dependsOn[{index}].activity", dependency.activity
            if name.casefold() not in named:
                yield warning(f"{node.path}.{path}", f"there is no activity '{name}'")
            elif name.casefold() not in beside:
                yield node.fault(path, f"must name an activity of the same list, not '{name}'")
    try:
        TopologicalSorter(_upstream(body)).prepare()
    except CycleError as error:
        cycle: list[Node] = error.args[1]
        names = " -> ".join(node.activity.name for node in cycle)
        yield Problem(f"{cycle[0].path}.dependsOn", f"must not form a cycle, as {names} does")


def _upstream(body: list[Node]) -> dict[Node, list[Node]]:
    beside = {node.key: node for node in body}
    return {
        node: [
            beside[name]
            for dependency in node.activity.depends_on
            if (name := dependency.activity.casefold()) in beside
        ]
        for node in body
    }


def earlier_activities(outline: Outline) -> dict[Node, set[str]]:
    """The names that each activity may give to activity(). A cycle leaves its list out."""
    earlier: dict[Node, set[str]] = {}
    # A container's list comes before the lists inside it.
    for body in outline.bodies:
        upstream = _upstream(body)
        try:
            ordered = list(TopologicalSorter(upstream).static_order())
        except CycleError:
            continue
        ended = {node: {inner.key for inner in node.walk()} for node in body}
        for node in ordered:
            inherited = earlier.get(node.parent, set()) if node.parent else set()
            earlier[node] = inherited.union(*(ended[each] for each in upstream[node]))
            ended[node] |= earlier[node]
    for node in earlier:
        if node.activity.type == "Until":
            earlier[node] = earlier[node] | {inner.key for inner in node.walk()}
    return earlier
