"""Which definitions lead to which. A node's key is such as "pipeline:load"."""

import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any

from factory.definitions import kinds
from factory.definitions.references import references_in
from factory.models import Factory, document_of, key_of
from runs.models import pipeline_of
from triggers.kinds import kind_of

START, CALL, WAIT, DATA = "start", "call", "wait", "data"
Neighbours = Mapping[str, Mapping[str, str]]  # by each node, the way to each of the others


def node(kind: str, name: str) -> str:
    return f"{kind}:{key_of(name)}"


class Network:
    def __init__(self, factory: Factory) -> None:
        self.after: dict[str, dict[str, str]] = defaultdict(dict)
        self.before: dict[str, dict[str, str]] = defaultdict(dict)
        rows = factory.definitions.order_by("key").values_list("kind", "name", "version")
        versions = {node(kind, name): version for kind, name, version in rows}
        drawn = (kinds.TRIGGER, kinds.PIPELINE, kinds.DATASET)
        self.names = {node(k, name): name for kind in drawn for k, name, _ in rows if k == kind}
        self.triggers = {
            node(kinds.TRIGGER, each.name): each for each in factory.triggers.defer("plan")
        }

        typed = {key: kind_of(each.type).typed(each) for key, each in self.triggers.items()}
        for key, each in typed.items():
            for link in each.links:
                self._join(key, node(kinds.PIPELINE, link.pipeline_name), START)
        for key, each in typed.items():
            for upstream in (node(*one) for one in kind_of(each.type).follows(each)):
                # A window waits for the runs of the other trigger's pipeline.
                runs = [x for x, way in self.after[upstream].items() if way == START]
                is_apart = runs and not self.after[key].keys() & runs
                self._join(runs[0] if is_apart else upstream, key, WAIT)
        for key in [each for each in self.names if each.startswith(f"{kinds.PIPELINE}:")]:
            for other, is_written in _uses(versions[key]):
                if other in versions and other not in self.names:  # a data flow
                    for dataset, is_sink in _named_in(document_of(versions[other])):
                        self._join(*((key, dataset) if is_sink else (dataset, key)), DATA)
                elif other.startswith(kinds.PIPELINE):
                    self._join(key, other, CALL)
                else:
                    self._join(*((key, other) if is_written else (other, key)), DATA)

    def _join(self, source: str, target: str, way: str) -> None:
        if source in self.names and target in self.names and source != target:
            self.after[source][target] = self.before[target][source] = way

    def upstream(self, key: str) -> list[str]:
        return reach([key], self.before)

    def downstream(self, key: str) -> list[str]:
        """A child's failure is its callers' too, and holds up what waits for them."""
        calls = {
            k: {x: CALL for x, way in some.items() if way == CALL}
            for k, some in self.before.items()
        }
        callers = reach([key], calls)
        waiting = [x for each in callers for x, way in self.after[each].items() if way == WAIT]
        return list(
            dict.fromkeys([*(callers if waiting else [key]), *reach([key, *waiting], self.after)])
        )

    def groups(self, keys: Iterable[str]) -> Iterator[list[str]]:
        """These nodes, as the parts that hang together."""
        left = dict.fromkeys(keys)
        near = {k: {x: "" for x in (*self.after[k], *self.before[k]) if x in left} for k in left}
        while left:
            yield (group := reach([next(iter(left))], near))
            for key in group:
                del left[key]


def reach(starts: list[str], neighbours: Neighbours) -> list[str]:
    """The nearest come first."""
    found = list(dict.fromkeys(starts))
    seen = set(found)
    for key in found:
        new = [each for each in neighbours.get(key, ()) if each not in seen]
        seen.update(new)
        found += new
    return found


@lru_cache(maxsize=8192)
def _uses(version_id: uuid.UUID) -> list[tuple[str, bool]]:
    """What a pipeline's active activities name, and whether they write to it."""
    found: list[tuple[str, bool]] = []
    for activity in pipeline_of(version_id).walk(active=True):
        if not activity.bodies:
            own = {"inputs": activity.inputs, "outputs": activity.outputs}
            for key, is_written in _named_in(own | activity.type_properties):
                found.append((key, is_written or activity.type == "Delete"))
    return found


def _named_in(value: Any) -> Iterator[tuple[str, bool]]:
    for each in references_in(value):
        if each.kind in (kinds.PIPELINE, kinds.DATASET, "dataflow"):
            places = {str(step).casefold() for step in each.steps}
            yield node(each.kind, each.name), bool(places & {"outputs", "sinks"})
