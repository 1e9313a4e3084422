"""Rules and windows in words."""

from datetime import UTC, datetime, timedelta, tzinfo

from factory.definitions.times import in_zone, iso
from factory.text import counted, duration
from triggers import zones
from triggers.tumbling.definition import Dependency, Rerun, RetryPolicy, Tumbling
from triggers.tumbling.series import Series


def due_sentence(count: int) -> str:
    return f"{counted(count, 'window')} {'is' if count == 1 else 'are'} due"


def span(series: Series, numbers: range) -> str:
    return f"{iso(series.boundary(numbers.start))} to {iso(series.boundary(numbers.stop))}"


def window(series: Series, number: int) -> str:
    return span(series, range(number, number + 1))


def zone_name(rule: Tumbling, written: str) -> str:
    return zones.spoken(str(rule.series.zone), written) if rule.series.zone else "UTC"


def sentence(rule: Tumbling, zone: str = "") -> str:
    """Such as "A window every 2 hours from 1 June 2027 06:20 UTC, one at a time"."""
    series = rule.series
    every = counted(rule.interval, rule.frequency.lower())
    every = counted(series.size.days, "day") if series.zone and series.size else every
    since, until = (
        _moment(each, series.zone) if each else "" for each in (series.start, series.end)
    )
    period = f"from {since}{until and f' to {until}'} {zone_name(rule, zone)}"
    parts = [f"A window every {every.removeprefix('1 ')} {period}"]
    if rule.delay:
        parts.append(f"due {duration(rule.delay)} after it ends")
    parts.append(
        "one at a time" if rule.max_concurrency == 1 else f"up to {rule.max_concurrency} at a time"
    )
    if rule.depends_on:
        parts.append("after " + " and ".join(map(_dependency, rule.depends_on)))
    if rule.retry_policy.count:
        parts.append(_retries(rule.retry_policy))
    return ", ".join(parts)


def rerun_sentence(rule: Rerun) -> str:
    return (
        f"Reruns the windows of '{rule.parent_trigger}' from {_moment(rule.requested_start_time)} "
        f"to {_moment(rule.requested_end_time)} UTC, {rule.rerun_concurrency} at a time"
    )


def _moment(time: datetime, zone: tzinfo | None = None) -> str:
    time = in_zone(time, zone or UTC)
    return f"{time.day} {time:%B} {time.year} {time:%H:%M:%S}".removesuffix(":00")


def _retries(policy: RetryPolicy) -> str:
    seconds = policy.interval_in_seconds
    pause = f"{seconds:g} seconds" if seconds % 1 else duration(timedelta(seconds=seconds))
    if policy.count == 1:
        return f"retried once after {pause}"
    return f"retried up to {policy.count:,} times, {pause} apart"


def _dependency(dependency: Dependency) -> str:
    whose = "its own windows" if dependency.on_itself else f"'{dependency.reference_trigger}'"
    if not dependency.offset and not dependency.size:
        return f"{whose} for the same period"
    length = duration(dependency.size) if dependency.size else "the period"
    if not dependency.offset:
        return f"{whose} for {length} from its start"
    side = "earlier" if dependency.offset < timedelta(0) else "later"
    return f"{whose} for {length} starting {duration(dependency.offset)} {side}"
