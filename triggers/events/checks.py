"""What a well-formed event filter can still get wrong, here or in Azure."""

from collections.abc import Iterator
from datetime import UTC, datetime
from difflib import get_close_matches

from factory.definitions.base import Json, Model, Problem, warning
from factory.expressions import ExpressionError, is_expression, parse_error
from factory.expressions.certainty import evaluate_without_event, reads_event
from triggers.events.definition import AdvancedFilter, BlobFilter, CustomFilter, EventFilter, Gather
from triggers.events.members import scope_of

PATH = "properties.typeProperties"

_ENVELOPE = {"id", "topic", "subject", "eventtype", "eventtime", "dataversion", "data"}
_CLOUD_ENVELOPE = {"source", "type", "time", "dataschema", "datacontenttype", "specversion"}


def of_storage(wanted: BlobFilter) -> Iterator[Problem]:
    start, end = wanted.blob_path_begins_with, wanted.blob_path_ends_with
    if not (start or end):
        yield warning(
            PATH,
            "matches every file of the account. Azure needs blobPathBeginsWith or blobPathEndsWith",
        )
    container, _, rest = wanted.prefix[1:].partition("/")
    if not "blobs/".startswith(rest[:6].lower()):
        yield Problem(
            f"{PATH}.blobPathBeginsWith",
            f"would match nothing without /blobs/ after the container: /{container}/blobs/{rest}",
        )
    elif start != wanted.prefix:
        yield warning(f"{PATH}.blobPathBeginsWith", f"must be written '{wanted.prefix}' in Azure")
    yield from _affixes(blobPathBeginsWith=start, blobPathEndsWith=end)
    yield from _common(wanted)


def of_custom(wanted: CustomFilter) -> Iterator[Problem]:
    yield from _affixes(
        subjectBeginsWith=wanted.subject_begins_with, subjectEndsWith=wanted.subject_ends_with
    )
    if any("*" in each for each in wanted.events):
        yield warning(f"{PATH}.events", star_warning("*"))
    filters = wanted.advanced_filters
    if len(filters) > 5 or sum(len(each.given) for each in filters) > 25:
        yield warning(f"{PATH}.advancedFilters", "exceed Azure's 5 filters or 25 values in all")
    for index, each in enumerate(filters):
        yield from _advanced(f"{PATH}.advancedFilters[{index}]", each)
    yield from _common(wanted)


def of_gather(gather: Gather, example: Json) -> Iterator[Problem]:
    """`example` is what `triggerBody()` gives for some event."""
    for option, text in (("key", gather.key), ("member", gather.member)):
        if text and (fault := _fault(text, example, needs_event=option == "member")):
            yield Problem(f"gather.{option}", fault)
    if not (gather.member or "fileName" in example or isinstance(gather.expect, int)):
        yield Problem("gather.member", "is required, to say which of the expected an event is")
    if gather.key and gather.key == gather.member and gather.expect != 1:
        yield Problem("gather.member", "must differ from the key, or a set could have only one")


def _fault(text: str, example: Json, *, needs_event: bool) -> str:
    if fault := parse_error(text):
        return fault
    if not is_expression(text) or (needs_event and not reads_event(text)):
        return "must be an expression of the event, such as @triggerBody().event.subject"
    try:
        evaluate_without_event(text, scope_of("trigger", example, datetime.now(UTC)))
    except ExpressionError as error:
        return str(error)
    return ""


def star_warning(affix: str) -> str:
    """What to tell someone who typed a wildcard. Empty if they did not."""
    if "*" not in affix:
        return ""
    rest = affix.strip("*")
    advice = f" Did you mean '{rest}'?" if rest and "*" not in rest else ""
    return f"has a *, which is literal: it matches only a star, as there are no wildcards.{advice}"


def _affixes(**affixes: str) -> Iterator[Problem]:
    for name, affix in affixes.items():
        if "*" in affix:
            yield warning(f"{PATH}.{name}", star_warning(affix))
        if affix != affix.strip():
            yield warning(f"{PATH}.{name}", "begins or ends with a space, which must match too")
        if "\\" in affix and name.startswith("blob"):
            yield warning(f"{PATH}.{name}", "has a backslash, but folders are separated by /")


def _advanced(path: str, wanted: AdvancedFilter) -> Iterator[Problem]:
    if wanted.key.strip().partition(".")[0].lower() not in _ENVELOPE | _CLOUD_ENVELOPE:
        yield warning(f"{path}.key", f"is no field of an event. Did you mean 'data.{wanted.key}'?")
    if not wanted.operator.in_azure:
        yield warning(f"{path}.operatorType", "works here, but Data Factory does not offer it")
    if wanted.operator_type.endswith("In") and len(wanted.given) > 5:
        yield warning(f"{path}.values", "are more than the 5 that Azure allows")
    if any(isinstance(each, str) and len(each) > 512 for each in wanted.given):
        yield warning(f"{path}.values", "hold more than the 512 characters that Azure allows")
    yield from _unknown_keys(path, wanted)


def _common(wanted: EventFilter) -> Iterator[Problem]:
    if not wanted.topic:  # repositories leave it for a deployment to fill in
        yield warning(f"{PATH}.scope", "is empty, so the trigger cannot be started")
    elif not wanted.scope.lower().startswith("/subscriptions/"):
        yield warning(f"{PATH}.scope", "works here, but Azure needs a whole resource id")
    yield from _unknown_keys(PATH, wanted)


def _unknown_keys(path: str, model: Model) -> Iterator[Problem]:
    # A misspelled filter would otherwise let every event through without a word.
    known = [field.alias or name for name, field in type(model).model_fields.items()]
    for key in model.model_extra or ():
        hint = "".join(f" Did you mean '{near}'?" for near in get_close_matches(key[:50], known, 1))
        yield warning(f"{path}.{key}", f"is not known, and has no effect.{hint}")
