"""A REST source's `paginationRules`: which request follows which response."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count, islice
from typing import Any
from urllib.parse import quote, unquote_plus, urlsplit

from factory.connectors.errors import ConnectorError
from factory.connectors.http.client import Request, Response
from factory.connectors.http.jsonpath import InvalidPath, finder
from factory.definitions.base import describe
from factory.expressions import to_text
from factory.expressions.foreseeing import is_unknown

ABSENT = object()
NAME = r"(?:\.(?P<name>.+)|\[['\"](?P<quoted>.+)['\"]\])"
TARGET = re.compile(rf"(?P<part>AbsoluteUrl|QueryParameters|Headers){NAME}?", re.IGNORECASE)
HEADER = re.compile(rf"Headers{NAME}", re.IGNORECASE)
RANGE = re.compile(r"RANGE:(-?\d+)(?::(-?\d+)?(?::(-?\d+)?)?)?", re.IGNORECASE)
NEXT_LINK = re.compile(r"<([^>]*)>[^<]*?;\s*rel=\"?(?:[^\",;]*\s)?next\b", re.IGNORECASE)


@dataclass
class Page:
    response: Response
    document: Any

    @cached_property
    def next_link(self) -> str | None:
        found = NEXT_LINK.search(self.response.headers.get("Link", ""))
        return found[1] if found else None


Reader = Callable[[Page], Any]


class Pagination:
    def __init__(self, rules: Mapping[str, Any]) -> None:
        self.max_requests: int | None = None
        self.end_conditions: list[Callable[[Page], bool]] = []
        self.cursors: list[tuple[str, str, Reader]] = []  # part of the request, name, its source
        self.ranges: dict[str, Iterator[int]] = {}  # by the text that stands for the number
        self.links = True
        for key, value in rules.items():
            if not is_unknown(text := to_text(value).strip()):  # as it may be before a run
                self._add(key.strip(), text)

    def pages(self, first: Request, fetch: Callable[[Request], Page | None]) -> Iterator[Page]:
        template: Request | None = first
        for number in count(1):
            numbers = {name: next(values, None) for name, values in self.ranges.items()}
            if template is None or None in numbers.values():
                return
            page = fetch(_filled(template, numbers))
            if page is None:
                return
            yield page
            if number == self.max_requests or self._is_last(page):
                return
            template = self._after(template, page)

    def _is_last(self, page: Page) -> bool:
        if self.end_conditions:
            return any(ends(page) for ends in self.end_conditions)
        return bool(self.ranges) and self._endless and page.document == []

    @property
    def _endless(self) -> bool:
        return all(isinstance(values, count) for values in self.ranges.values())

    def _after(self, request: Request, page: Page) -> Request | None:
        if not self.cursors and not self.ranges:
            link = page.next_link if self.links else None
            return page.response.request.to(link) if link else None
        for part, name, read in self.cursors:
            value = read(page)
            if value is ABSENT or value in (None, ""):
                return None
            if part == "absoluteurl":
                if not isinstance(value, str):
                    raise _not_understood("AbsoluteUrl", f"It gives {describe(value)}, not text.")
                request = request.to(to_text(value))
            elif part == "headers":
                request = request.with_headers({name: to_text(value)})
            else:
                request = replace(request, url=_with_query(request.url, name, to_text(value)))
        return request

    def _add(self, key: str, value: str) -> None:
        if key.lower() == "supportrfc5988":
            self.links = value.lower() != "false"
        elif key.lower() == "maxrequestnumber" and (value.isdecimal() or not value):
            self.max_requests = int(value or 0)
        elif key.lower().startswith("endcondition:"):
            self.end_conditions.append(_end_condition(key, value))
        elif target := TARGET.fullmatch(key):
            part, name = target["part"].lower(), target["name"] or target["quoted"] or ""
            if (numbers := RANGE.fullmatch(value)) and name:
                self.ranges[name if name.startswith("{") else f"{{{name}}}"] = _range(key, numbers)
            elif name or part == "absoluteurl":
                self.cursors.append((part, name, _reader(key, value)))
            else:
                raise _not_understood(key, "It needs a name, as in QueryParameters.page.")
        else:
            raise _not_understood(key, "Rules are listed in docs/connectors.md.")


def _range(key: str, written: re.Match[str]) -> Iterator[int]:
    start, step = int(written[1]), int(written[3] or 1)
    if step == 0:
        raise _not_understood(key, "A range's step cannot be 0.")
    if written[2] is None:
        return count(start, step)
    return iter(range(start, int(written[2]) + (1 if step > 0 else -1), step))


def _end_condition(key: str, value: str) -> Callable[[Page], bool]:
    read = _reader(key, key.partition(":")[2].strip())
    kind, _, constant = value.partition(":")
    tests: dict[str, Callable[[Any], bool]] = {
        "empty": lambda found: found is ABSENT or found in (None, "", [], {}),
        "exist": lambda found: found is not ABSENT,
        "nonexist": lambda found: found is ABSENT,
        "const": lambda found: found is not ABSENT and to_text(found).lower() == constant.lower(),
    }
    if kind.lower() not in tests:
        raise _not_understood(key, "Its value must be Empty, Exist, NonExist or Const:<value>.")
    return lambda page: tests[kind.lower()](read(page))


def _reader(key: str, source: str) -> Reader:
    if header := HEADER.fullmatch(source):
        return lambda page: page.response.headers.get(header["name"] or header["quoted"], ABSENT)
    try:
        find = finder(source)
    except InvalidPath as error:
        advice = f"It must name a header (Headers.Next) or a JSONPath ($.next): {error}."
        raise _not_understood(key, advice) from None

    def read(page: Page) -> Any:
        try:
            found = list(islice(find(page.document), 2))
        except InvalidPath as error:
            raise _not_understood(key, f"{source} cannot be followed: {error}.") from None
        if len(found) > 1:
            raise _not_understood(key, f"{source} gives several values, and it must give one.")
        return found[0] if found else ABSENT

    return read


def _filled(request: Request, numbers: Mapping[str, int | None]) -> Request:
    for name, number in numbers.items():
        url = request.url.replace(name, str(number))
        headers = {key: text.replace(name, str(number)) for key, text in request.headers.items()}
        body = request.body and request.body.replace(name.encode(), str(number).encode())
        if (url, headers, body) == (request.url, request.headers, request.body):
            url = _with_query(url, name.strip("{}"), str(number))
        request = replace(request, url=url, headers=headers, body=body)
    return request


def _with_query(url: str, name: str, value: str) -> str:
    """The other parameters keep their spelling, which a signature may depend on."""
    parts = urlsplit(url)
    pairs = filter(None, parts.query.split("&"))
    kept = [pair for pair in pairs if unquote_plus(pair.partition("=")[0]) != name]
    added = f"{quote(name, safe='$')}={quote(value, safe='')}"
    return parts._replace(query="&".join([*kept, added])).geturl()


def _not_understood(key: str, advice: str) -> ConnectorError:
    return ConnectorError(f"The pagination rule '{key}' is not valid. {advice}", "InvalidParameter")
