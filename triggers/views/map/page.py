from collections.abc import Iterator
from dataclasses import dataclass, field
from urllib.parse import quote

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse

from factory.access.roles import Role
from factory.definitions.secrets import mask
from factory.definitions.siblings import Siblings
from factory.errors import NotFound
from factory.models import Factory
from factory.ui import graph
from factory.ui.formats import as_text
from factory.ui.pages import page
from triggers.kinds import kind_of
from triggers.views.map.network import Network, node
from triggers.views.map.states import State, states_of

MOST_NODES = 200
GROUP_GAP = 36
ROUTES = {"trigger": "triggers", "pipeline": "pipelines", "dataset": "datasets"}
ICONS = {"pipeline": "pipeline", "dataset": "table"}
SIDES = {"both": "Upstream and downstream", "up": "Upstream", "down": "Downstream"}


@dataclass(eq=False, kw_only=True)
class Node(graph.Slot):
    key: str
    name: str
    icon: str
    state: State
    arguments: str

    @property
    def kind(self) -> str:
        return self.key.partition(":")[0]


@dataclass
class Group:
    y: int
    nodes: list[Node]
    edges: list[graph.Edge] = field(default_factory=list)


@page(Role.VIEWER)
def show(request: HttpRequest, factory: Factory) -> HttpResponse:
    network, side = Network(factory), request.GET.get("side", "")
    kind, _, name = request.GET.get("around", "").partition(":")
    chosen = node(kind, name) if kind else ""
    if chosen and chosen not in network.names:
        raise NotFound(f"There is no {kind} named '{name}'.")
    keys = _around(network, chosen, side) if chosen else _everything(network)
    states = states_of(factory, network, keys[:MOST_NODES])

    groups, width, y, siblings = [], 0, 0, factory.siblings()
    for some in network.groups(keys[:MOST_NODES]):
        nodes = {key: _node(network, key, states.get(key, State()), siblings) for key in some}
        needs, back = _without_cycles(network, some)
        edges, across, down = graph.arrange(nodes, needs)
        edges += [_edge_back(nodes[source], nodes[target], way) for source, target, way in back]
        groups.append(Group(y, list(nodes.values()), edges))
        width, y = max(width, across), y + down + GROUP_GAP
    context = {
        "groups": groups,
        "width": width,
        "height": y - GROUP_GAP,
        "left_out": max(len(keys) - MOST_NODES, 0),
        "names": network.names,
        "chosen": chosen,
        "chosen_url": chosen and _address(factory, kind, network.names[chosen]),
        "choices": {
            f"{each.capitalize()}s": [
                pair
                for pair in network.names.items()
                if pair[0] == node(each, pair[1]) or (pair[0] == chosen and each == kind)
            ]
            for each in ROUTES
        },
        "side": side,
        "sides": SIDES,
    }
    return render(request, "triggers/map.html", context)


def _address(factory: Factory, kind: str, name: str) -> str:
    listing, quoted = reverse(ROUTES[kind], args=[factory.name]), quote(name, safe="")
    return f"{listing}?q={quoted}" if kind == "dataset" else f"{listing}{quoted}/"


def _everything(network: Network) -> list[str]:
    """The largest parts first, and without the datasets that nothing uses."""
    used = [
        key
        for key in network.names
        if not key.startswith("dataset") or network.after[key] or network.before[key]
    ]
    return [key for some in sorted(network.groups(used), key=len, reverse=True) for key in some]


def _around(network: Network, key: str, side: str) -> list[str]:
    """The nearest first, from both sides in turn."""
    up = [] if side == "down" else network.upstream(network.standing_for(key))
    down = [] if side == "up" else network.downstream(network.standing_for(key))
    return list(dict.fromkeys(each for _, each in sorted([*enumerate(up), *enumerate(down)])))


def _node(network: Network, key: str, state: State, siblings: Siblings) -> Node:
    trigger, name, given = network.triggers.get(key), network.names[key], {}
    if fixed := network.arguments.get(key):
        reference = {"type": "DatasetReference", "referenceName": name, "parameters": fixed}
        given = mask(reference, siblings)["parameters"]
    return Node(
        graph.WIDTH,
        graph.HEIGHT,
        inlet=graph.HEIGHT // 2,
        key=key,
        name=name,
        icon=kind_of(trigger.type).icon if trigger else ICONS[key.partition(":")[0]],
        state=state,
        arguments="/".join(map(as_text, given.values()))[:200],
    )


def _without_cycles(
    network: Network, keys: list[str]
) -> tuple[graph.Needs, list[tuple[str, str, str]]]:
    """Also the edges that lead back, as from a table to a pipeline that has written it."""
    needs: dict[str, list[tuple[str, str, int]]] = {key: [] for key in keys}
    back, seen, order = [], set(), {key: place for place, key in enumerate(network.names)}
    for root in sorted(keys, key=lambda key: (key.startswith("dataset"), order[key])):
        path: dict[str, Iterator[tuple[str, str]]] = {}
        if root not in seen:
            seen.add(root)
            path[root] = iter(network.after[root].items())
        while path:
            source = next(reversed(path))
            target, way = next(path[source], ("", ""))
            if not target:
                del path[source]
            elif target in path:
                # What a pipeline both reads and writes gets one line.
                back += [(source, target, way)] * (source not in network.after[target])
            elif target in needs:
                needs[target].append((source, way, graph.HEIGHT // 2))
                if target not in seen:
                    seen.add(target)
                    path[target] = iter(network.after[target].items())
    return needs, back


def _edge_back(source: Node, target: Node, way: str) -> graph.Edge:
    """From the foot of one to that of the other."""
    x, y = source.x + source.width // 2, source.y + source.height
    to_x, to_y = target.x + target.width // 2, target.y + target.height
    low = max(y, to_y) + graph.ROW_GAP - 2
    return graph.Edge(f"M{x} {y}V{low}H{to_x}V{to_y}", way, None, source, target)
