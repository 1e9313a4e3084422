"""One list of activities, laid out for the canvas."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from graphlib import CycleError

from factory.authoring import canvas
from factory.authoring.activities import Body, Place, everywhere, root
from factory.definitions import limits
from factory.definitions.base import Json, Problem, json_path
from factory.ui.graph import HEIGHT, WIDTH, Edge, Needs, Slot, arrange

# Unlike on a run's graph these are buttons, so they are spread evenly.
PORTS = {"Skipped": 7, "Succeeded": 23, "Failed": 38, "Completed": 53}
_BODY_ROW = 26


@dataclass(eq=False, kw_only=True)
class Node(Slot):
    place: Place
    # The path, label and activities of each list inside it.
    bodies: list[tuple[str, str, list[Place]]]
    problems: list[Problem]


@dataclass
class Board:
    body: Body
    names: str  # of all the pipeline's activities, as JSON
    nodes: list[Node]
    edges: list[Edge]
    width: int
    height: int

    @property
    def path(self) -> str:
        return json_path("", self.body.steps)

    @property
    def trail(self) -> list[tuple[str, Body]]:
        return [(json_path("", each.steps), each) for each in self.body.trail]


def body_at(document: Json, path: str) -> Body | None:
    inner = (body for place in everywhere(document) for body in place.bodies)
    if not path or path.casefold() == "properties.activities":
        return root(document)
    return next((x for x in inner if json_path("", x.steps).casefold() == path.casefold()), None)


def holds(place: Place, path: str) -> bool:
    return f"{path}.".casefold().startswith(f"{json_path('', place.steps)}.".casefold())


def lay_out(document: Json, body: Body, problems: Sequence[Problem]) -> Board:
    places = body.places(document)[: limits.ACTIVITIES]
    nodes = {str(index): _node(document, place, problems) for index, place in enumerate(places)}
    indexes = {node.place.name.casefold(): index for index, node in reversed(nodes.items())}
    needs: Needs = {
        index: [
            (indexes[key], condition.value, PORTS[condition])
            for key, conditions in canvas.conditions(node.place).items()
            for condition in conditions
            if key in indexes
        ]
        for index, node in nodes.items()
    }
    try:
        laid = arrange(nodes, needs)
    except CycleError:  # typed as JSON, and listed among the problems
        laid = arrange(nodes, {k: [x for x in v if int(x[0]) < int(k)] for k, v in needs.items()})
    names = json.dumps([place.name for place in everywhere(document)])
    return Board(body, names, list(nodes.values()), *laid)


def _node(document: Json, place: Place, problems: Sequence[Problem]) -> Node:
    bodies = [(json_path("", x.steps), x.label, x.places(document)) for x in place.bodies]
    height = HEIGHT + _BODY_ROW * len(bodies) + 4 * bool(bodies)
    own = [each for each in problems if holds(place, each.path)]
    return Node(WIDTH, height, inlet=PORTS["Succeeded"], place=place, bodies=bodies, problems=own)
