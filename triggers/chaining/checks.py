"""What is wrong with a chain, seen from its trigger or from one of its pipelines."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import pairwise

from pydantic import ValidationError

from factory.definitions.base import Problem, member, problems_from, warning
from factory.definitions.siblings import Siblings
from triggers.chaining.definition import CHAINING, Chain, ChainingProperties

PATH = "properties.typeProperties"


def of_trigger(name: str, typed: ChainingProperties, siblings: Siblings) -> Iterator[Problem]:
    try:
        chain = Chain.model_validate(typed.type_properties or {})
    except ValidationError as error:
        yield from problems_from(error, PATH)
        return
    if len(typed.links) > 1:
        yield Problem("properties.pipelines", "a chaining trigger starts one pipeline only")
    elif typed.pipelines:
        yield warning("properties.pipelines", "Azure needs the link as `pipeline`, not in a list")
    for index, each in enumerate(chain.depends_on):
        if _lacks(each.reference_name, chain.run_dimension, siblings):
            yield Problem(
                f"{PATH}.dependsOn[{index}]",
                f"the pipeline '{each.reference_name}' has no run dimension "
                f"'{chain.run_dimension}'. Add it to the pipeline's runDimensions",
            )
    if cycle := siblings.derived(_cycles).get(name):
        yield Problem(f"{PATH}.dependsOn", f"forms a cycle: {' -> '.join(cycle)}")


def of_pipeline(name: str, siblings: Siblings) -> Iterator[Problem]:
    for trigger, typed in siblings.derived(_followers).get(name.casefold(), ()):
        if typed.chain and _lacks(name, dimension := typed.chain.run_dimension, siblings):
            needed = f"must have '{dimension}', by which the trigger '{trigger}' follows its runs"
            yield Problem("properties.runDimensions", needed)
    cycles = siblings.derived(_cycles)
    called = {each.casefold() for each in siblings.descendants(name)[1:]} if cycles else set()
    for trigger, cycle in cycles.items():
        if any(
            a.casefold() == name.casefold() and b.casefold() in called for a, b in pairwise(cycle)
        ):
            way = " -> ".join(cycle)
            yield Problem(
                "properties.activities", f"form a cycle with the trigger '{trigger}': {way}"
            )


def _lacks(pipeline: str, dimension: str, siblings: Siblings) -> bool:
    properties = siblings.properties("pipeline", pipeline)
    return properties is not None and member(properties, "runDimensions", dimension) is None


def _followers(siblings: Siblings) -> dict[str, list[tuple[str, ChainingProperties]]]:
    """The well-formed chaining triggers, by the key of each pipeline that they wait for."""
    found = defaultdict(list)
    for name, document in siblings.all("trigger"):
        properties = member(document, "properties")
        if str(member(properties, "type")).casefold() == CHAINING.casefold():
            with suppress(ValidationError):
                typed = ChainingProperties.model_validate(properties)
                for upstream in typed.chain.upstreams if typed.chain else ():
                    found[upstream.casefold()].append((name, typed))
    return dict(found)


def _cycles(siblings: Siblings) -> dict[str, list[str]]:
    """For each trigger whose run leads to one that it waits for, the pipelines on the way."""
    followers, cycles = siblings.derived(_followers), {}

    @cache
    def started_by(key: str) -> list[str]:
        chained = [link for _, typed in followers.get(key, ()) for link in typed.links]
        return [link.pipeline_name for link in chained] + siblings.descendants(key)[1:]

    for name, typed in dict(pair for some in followers.values() for pair in some).items():
        upstreams = {each.casefold() for each in (typed.chain.upstreams if typed.chain else ())}
        reached = [(link.pipeline_name, -1) for link in typed.links]  # and from which of them
        seen = {each.casefold() for each, _ in reached}
        for place, (pipeline, _) in enumerate(reached):
            if pipeline.casefold() in upstreams:
                way = []
                while place >= 0:
                    way.append(reached[place][0])
                    place = reached[place][1]
                cycles[name] = [pipeline, *reversed(way)]
                break
            new = [each for each in started_by(pipeline.casefold()) if each.casefold() not in seen]
            seen.update(each.casefold() for each in new)
            reached += [(each, place) for each in new]
    return cycles
