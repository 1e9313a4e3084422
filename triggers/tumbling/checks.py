"""What is wrong with a definition, or with a change to one."""

from collections import deque
from collections.abc import Iterator
from datetime import timedelta

from factory.definitions.base import Json, Problem, member, warning
from factory.definitions.siblings import Siblings
from factory.definitions.times import format_timespan, iso, parse_local_time
from factory.errors import Refused
from triggers.definition import OPTIONS_KIND
from triggers.tumbling.definition import TUMBLING, Dependency, Rerun, Tumbling, TumblingProperties

PATH = "properties.typeProperties"
MAX_UPSTREAM_TRIGGERS = 5
MAX_DEPENDENCIES = 20
ZERO = timedelta(0)
NEW_SERIES = "Clone the trigger, or delete it and create it again, to begin a new series."


def check_tumbling(name: str, typed: TumblingProperties, siblings: Siblings) -> Iterator[Problem]:
    rule = typed.type_properties
    if len(typed.links) > 1:
        yield Problem("properties.pipelines", "a tumbling window trigger starts one pipeline only")
    elif typed.pipelines:
        yield warning("properties.pipelines", "Azure needs the link as `pipeline`, not in a list")
    yield from _check_times(rule)
    yield from _azure_would_refuse(rule)
    if len(rule.depends_on) > MAX_DEPENDENCIES:
        yield Problem(f"{PATH}.dependsOn", f"may hold {MAX_DEPENDENCIES} dependencies at most")
        return
    for index, dependency in enumerate(rule.depends_on):
        path = f"{PATH}.dependsOn[{index}]"
        if dependency.size is not None and dependency.size <= ZERO:
            yield Problem(f"{path}.size", "must be longer than 00:00:00")
        elif dependency.on_itself:
            yield from _check_self_dependency(path, dependency, rule)
        else:
            yield from _check_upstream(
                f"{path}.referenceTrigger", dependency.reference_trigger, siblings
            )
    if cycle := _cycle(name, rule, siblings):
        advice = " Use a self-dependency to wait for earlier windows." * (len(cycle) == 2)
        yield Problem(f"{PATH}.dependsOn", f"forms a cycle: {' -> '.join(cycle)}.{advice}")


def check_zone(typed: TumblingProperties) -> Iterator[Problem]:
    rule = typed.type_properties
    if typed.settings.time_zone and not rule.suits_a_zone:
        yield Problem("timeZone", "is only for windows of months, or of 24 hours or a multiple")
    for key in ("startTime", "endTime") if typed.settings.time_zone else ():
        if (text := member(rule.given, key)) and parse_local_time(text).tzinfo is None:
            yield Problem(
                "timeZone", f"needs a Z or an offset in {key}, or that could be local time"
            )


def check_rerun(rule: Rerun, siblings: Siblings) -> Iterator[Problem]:
    if rule.requested_end_time <= rule.requested_start_time:
        yield Problem(f"{PATH}.requestedEndTime", "must be later than requestedStartTime")
    yield from _check_upstream(f"{PATH}.parentTrigger", rule.parent_trigger, siblings)


def refuse_moving_windows(name: str, old: Tumbling, new: Tumbling, *, ever_started: bool) -> None:
    """The windows are what a trigger's history refers to, so they stay where they are."""
    if (old.frequency, old.interval) != (new.frequency, new.interval):
        raise Refused(
            f"The frequency and interval of tumbling window trigger '{name}' cannot change "
            f"from {old.frequency} and {old.interval}. {NEW_SERIES}",
            code="TumblingWindowTriggerFrequencyUpdateNotAllowed",
            target=name,
        )
    if ever_started and old.start_time != new.start_time:
        raise Refused(
            f"Tumbling window trigger '{name}' has been started, so its start time cannot "
            f"change from {iso(old.start_time)}. {NEW_SERIES}",
            code="TumblingWindowTriggerStartTimeUpdateNotAllowed",
            target=name,
        )


def is_tumbling(properties: Json | None) -> bool:
    return str(member(properties, "type")).casefold() == TUMBLING.casefold()


def sibling_rule(siblings: Siblings, name: str) -> Tumbling | None:
    """The named trigger, if it is a well-formed tumbling window trigger."""
    properties = siblings.properties("trigger", name)
    if not is_tumbling(properties):
        return None
    try:
        zone = str(member(siblings.get(OPTIONS_KIND, name), "timeZone") or "")
        return Tumbling.model_validate(member(properties, "typeProperties")).in_zone(zone)
    except ValueError:
        return None


def _check_times(rule: Tumbling) -> Iterator[Problem]:
    if rule.series.delay < ZERO:
        yield Problem(f"{PATH}.delay", "must not be negative")
    if rule.end_time and rule.end_time < rule.start_time:
        yield Problem(f"{PATH}.endTime", "must not be earlier than startTime")
    elif not rule.series.total:
        path = f"{PATH}.endTime" if rule.end_time else f"{PATH}.interval"
        yield warning(path, "leaves no room for a whole window, so nothing will run")


def _azure_would_refuse(rule: Tumbling) -> Iterator[Problem]:
    given = rule.given
    if str(member(given, "frequency")).casefold() != rule.frequency.casefold():
        yield warning(f"{PATH}.frequency", f"is spelled {rule.frequency} in Azure")
    if ZERO < rule.series.size < timedelta(minutes=5):
        yield warning(f"{PATH}.interval", "Azure refuses windows shorter than 5 minutes")
    seconds, path = rule.retry_policy.interval_in_seconds, f"{PATH}.retryPolicy.intervalInSeconds"
    if seconds % 1:
        yield warning(path, "is rounded up; Azure needs a whole number, 30 or more")
    elif seconds < 30:
        yield warning(path, "Azure needs 30 seconds or more")
    if len(rule.upstream_names) > MAX_UPSTREAM_TRIGGERS:
        yield warning(f"{PATH}.dependsOn", f"Azure allows {MAX_UPSTREAM_TRIGGERS} other triggers")
    for key in ("startTime", "endTime"):
        if (text := member(given, key)) and parse_local_time(text).tzinfo is None:
            yield warning(f"{PATH}.{key}", "is read as UTC; Azure needs it to end in Z")


def _check_self_dependency(path: str, dependency: Dependency, rule: Tumbling) -> Iterator[Problem]:
    size = dependency.size or rule.series.size or timedelta(days=28 * min(rule.interval, 120_000))
    if dependency.offset is None or dependency.offset >= ZERO:
        yield Problem(f"{path}.offset", "must be negative in a self-dependency, such as -01:00:00")
    elif dependency.offset + size > ZERO:
        yield Problem(
            path,
            f"makes each window wait for itself: with a size of {format_timespan(size)}, "
            f"the offset must be {format_timespan(-size)} or earlier",
        )


def _check_upstream(path: str, name: str | None, siblings: Siblings) -> Iterator[Problem]:
    if name is None:
        yield Problem(path, "is required")
    elif (properties := siblings.properties("trigger", name)) and not is_tumbling(properties):
        yield Problem(path, f"must be a tumbling window trigger, which '{name}' is not")


def _cycle(name: str, rule: Tumbling, siblings: Siblings) -> list[str]:
    """The shortest chain of dependencies that leads from `name` back to it."""
    chains, seen = deque([name, each] for each in rule.upstream_names), set()
    while chains:
        chain = chains.popleft()
        key = chain[-1].casefold()
        if key == name.casefold():
            return chain
        if key not in seen and (upstream := sibling_rule(siblings, key)):
            seen.add(key)
            chains.extend([*chain, each] for each in upstream.upstream_names)
    return []
