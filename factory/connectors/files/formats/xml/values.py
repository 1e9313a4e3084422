"""What elements are worth as JSON, and what a path finds among them."""

import re
from dataclasses import dataclass
from typing import Any

from factory.connectors.files.formats.xml.parser import Element
from factory.connectors.files.formats.xml.tree import Steps

VALUE = "_value_"
_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?")
_BOOLEANS = {"true": True, "false": False, "True": True, "False": False}
# A double keeps any number of this many digits.
DOUBLE_DIGITS = 15

Found = Element | list[Element] | str | None


class Repeated(Exception):
    """A path leads through an element that is there more than once. It holds the second."""


@dataclass(frozen=True)
class Values:
    null: str = ""
    detects: bool = True

    def of(self, found: Found) -> Any:
        if isinstance(found, list):
            return list(map(self.of, found))
        if not isinstance(found, Element):
            return None if found in (None, self.null) else self.typed(str(found))
        if not (found.attributes or found.has_elements):
            return None if found.is_nil and not found.text else self.of(found.text)
        members = {name: self.of(text) for name, text in found.attributes.items()}
        for name, each in found.children.items():
            members[name] = self.of(each if len(each) > 1 else each[0])
        if found.text:
            prefix, colon, _ = found.name.rpartition(":")
            members[prefix + colon + VALUE] = self.of(found.text)
        return members

    def typed(self, text: str) -> Any:
        """Only where no digit is lost, so 007, +1, 1e5 and very long numbers stay text."""
        if not self.detects:
            return text
        if not (number := _NUMBER.fullmatch(text)):
            return _BOOLEANS.get(text, text)
        if number[2]:
            return float(text) if len(text.lstrip("-")) <= DOUBLE_DIGITS + 1 else text
        return int(text) if len(text) <= 20 and text != "-0" and abs(int(text)) < 2**63 else text


def find(start: Element, steps: Steps) -> Found:
    """One element counts as a list of one, and plain text as its own `_value_`."""
    found: Found = start
    for step in steps:
        if isinstance(step, int):
            listed: list[Any] = found if isinstance(found, list) else [found]
            found = listed[step] if step < len(listed) else None
        elif isinstance(found, list):
            raise Repeated(found[1])
        else:
            found = _member(found, step) if isinstance(found, Element) else None
    return found


def _member(element: Element, name: str) -> Found:
    if children := element.children.get(name):
        return children if len(children) > 1 else children[0]
    if name.rpartition(":")[2] == VALUE:
        return None if element.is_nil and not element.text else element.text
    # An attribute with a prefix may be asked for as p:@name or as @p:name.
    return element.attributes.get(name, element.attributes.get(re.sub(r"^@(.+:)", r"\1@", name)))
