from itertools import combinations

from factory.definitions.pipelines import Pipeline
from factory.ui.graph import lay_out
from tests.support.build import activity, wait


def graph_of(*activities):
    return lay_out(Pipeline.model_validate({"activities": list(activities)}).activities)


def check(graph):
    """Boxes do not overlap, lie inside their container, and follow what they depend on."""
    boxes = {box.key: box for box in graph.boxes}
    for a, b in combinations(graph.boxes, 2):
        assert a.x != b.x or a.y + a.height < b.y or b.y + b.height < a.y
    for box in graph.boxes:
        assert box.x + box.width <= graph.width
        assert box.y + box.height <= graph.height
        for dependency in box.activity.depends_on:
            if before := boxes.get(dependency.activity.casefold()):
                assert before.x + before.width < box.x
        for body in box.bodies:
            assert body.width < box.width
            assert body.y + body.height < box.height
            check(body)


def test_a_chain_is_a_straight_line():
    graph = graph_of(wait("c", after="B"), wait("a"), wait("b", after="a"))
    check(graph)
    assert {box.y for box in graph.boxes} == {0}


def test_each_condition_has_an_edge_and_long_ones_go_round_boxes():
    graph = graph_of(
        wait("a"),
        wait("b", after="a"),
        wait("c", after={"a": ["Failed", "Skipped"], "b": "Completed"}),
    )
    arriving = sorted(edge.condition for edge in graph.edges if edge.arrives)
    assert arriving == ["Completed", "Failed", "Skipped", "Succeeded"]
    _, b, c = graph.boxes
    passing = [slot for slot, _, _ in c.sources if slot is not b]
    assert [b.y <= slot.y <= b.y + b.height for slot in passing] == [False, False]


def test_branches_are_labelled_with_the_default_last():
    cases = [{"value": "x", "activities": [wait("a")]}]
    graph = graph_of(activity("s", "Switch", on="x", cases=cases, defaultActivities=[wait("b")]))
    assert [body.label for body in graph.boxes[0].bodies] == ["Case x", "Default"]


def test_an_empty_branch_takes_no_room():
    branches = {"ifTrueActivities": [], "ifFalseActivities": [wait("a")]}
    graph = graph_of(activity("i", "IfCondition", expression="@true", **branches))
    check(graph)
    assert [body.label for body in graph.boxes[0].bodies] == ["False"]
