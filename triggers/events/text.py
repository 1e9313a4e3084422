"""Event filters in words."""

import json
import re
from collections.abc import Iterable

from factory.text import counted, duration
from triggers.events.definition import AdvancedFilter, BlobFilter, CustomFilter, Gather, OnTimeout
from triggers.sets.rules import some_of


def of_storage(wanted: BlobFilter) -> str:
    verbs = either(each.verb for each in wanted.events)
    file = "a non-empty file" if wanted.ignore_empty_blobs and verbs == "created" else "a file"
    # ADF spells the folder landing/sales as /landing/blobs/sales.
    start = re.sub(r"^/([^/]+)/blobs/", r"\1/", wanted.prefix).removeprefix("/")
    parts = _affixes(start, wanted.blob_path_ends_with)
    path = f", and its path {parts}" if parts else ""
    return f"When {file} is {verbs} in {wanted.topic}{path}"


def of_custom(wanted: CustomFilter) -> str:
    parts = _affixes(wanted.subject_begins_with, wanted.subject_ends_with)
    clauses = [f"its subject {parts}"] if parts else []
    clauses += map(of_advanced, wanted.advanced_filters)
    condition = f", if {' and '.join(clauses)}" if clauses else ""
    return f"When {either(wanted.events)} is posted to {wanted.topic}{condition}"


def of_gather(gather: Gather | None) -> str:
    """What follows the sentence of the filter."""
    if gather is None:
        return ""
    expect = gather.expect
    what = counted(expect, "different one") if isinstance(expect, int) else some_of(expect)
    each = f"for each {gather.key}" if gather.key else "for each set"
    outcome = "fires with what it has" if gather.on_timeout is OnTimeout.FIRE else "fails"
    return f": once {each}, when it has {what}. After {duration(gather.within)} it {outcome}"


def of_advanced(wanted: AdvancedFilter) -> str:
    values = wanted.given if wanted.operator.takes == "text" else wanted.operands
    listed = either(json.dumps(each, ensure_ascii=False) for each in values)
    return f"{wanted.key} {wanted.operator.phrase} {listed}".rstrip()


def either(words: Iterable[str]) -> str:
    unique = list(dict.fromkeys(words))
    if len(unique) > 6:
        unique[5:] = [f"{len(unique) - 5} more"]
    return " or ".join(filter(None, [", ".join(unique[:-1]), *unique[-1:]]))


def _affixes(start: str, end: str) -> str:
    parts = [start and f"begins with {start}", end and f"ends with {end}"]
    return " and ".join(filter(None, parts))
