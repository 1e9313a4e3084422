"""What a definition's new name may change, though no reference shows it."""

import re
from collections.abc import Iterator

from factory.definitions import kinds
from factory.definitions.base import Problem
from factory.definitions.renaming import mentions
from factory.definitions.renaming.places import Place, evaluated_in
from factory.definitions.renaming.references import may_refer, references_of
from factory.definitions.siblings import Siblings
from factory.expressions import is_expression

_MEMBER = r"(?:\.\s*|\[\s*')(?:{})\b"
_CALL = r"\b{}\s*\(\s*\)[\s?]*"
# A name that is read may be in a path, or be the key of a watermark.
_OWN_NAME = {
    kinds.PIPELINE: _CALL.format("pipeline") + _MEMBER.format("Pipeline"),
    kinds.TRIGGER: _CALL.format("trigger") + _MEMBER.format("name"),
}
# As read by what it starts, and by what starts or follows it.
_STARTER = _CALL.format("pipeline") + _MEMBER.format("TriggeredByPipelineName|TriggerName")
_IN_USED = {kinds.PIPELINE: _STARTER, kinds.TRIGGER: f"{_STARTER}|{_OWN_NAME[kinds.TRIGGER]}"}
_IN_USERS = r"(?<!parameters)" + _MEMBER.format("PipelineName")


def doubts_about(siblings: Siblings, kind: str, name: str) -> Iterator[tuple[str, str, Problem]]:
    """Each with the kind and name of the definition that it is in."""
    itself = siblings.get(kind, name)
    used = {(each.kind, each.name.value.casefold()) for each in references_of(itself)}
    for other in kinds.KNOWN:
        for each, document in siblings.all(other):
            patterns = []
            if may_refer(document, kind, name):
                for reference in references_of(document, kind):
                    if reference.is_computed and reference.may_name(name):
                        yield other, each, Problem(reference.name.path, mentions.COMPUTED)
                patterns += [_IN_USERS] * (kind == kinds.PIPELINE)
            if kind in _OWN_NAME and document is itself:
                patterns += [_OWN_NAME[kind]] + [_IN_USERS] * (kind == kinds.PIPELINE)
            elif kind in _OWN_NAME and (other, each.casefold()) in used:
                patterns += [(_IN_USED if other == kinds.PIPELINE else _OWN_NAME)[kind]]
            for text in evaluated_in(Place.root(document)) if patterns else ():
                if is_expression(text.value) and re.search("|".join(patterns), text.value, re.I):
                    yield other, each, Problem(text.path, "may read this name, as a value")
