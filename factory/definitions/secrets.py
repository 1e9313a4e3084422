"""Finding the secrets in any JSON, to mask them and to put them back.

Only the secret part of a connection string or URL is masked, so an export still says which
server it means. Expressions and Key Vault references are not secrets.
"""

import re
from collections.abc import Callable, Iterator
from typing import Any

from factory.definitions.base import Json, member
from factory.definitions.documents import Steps, walk
from factory.definitions.values import is_secure_string

MASK = "**********"

# These match a key once it is in lower case and has lost its hyphens and underscores.
_SECRET_KEY = re.compile(
    r".*(password|passphrase|apikey|subscriptionkey|functionskey)|pwd|pfx|credstring"
    r"|(proxy)?authorization|cookie|aegsaskey|encryptedcredential|privatekey(content)?"
    r"|(account|secretaccess|function|auth|consumer|client|license|serviceprincipal)key"
    r"|(access|api|sas|security|session|refresh|bearer|developer|xauth|private)token"
    r"|(client|consumer|accesstoken)secret|serviceprincipalcredential"
    r"|serviceprincipalembeddedcert|keyfilecontent"
)
# The keys inside these are the names of columns or rules, whatever they look like.
_NOT_SETTINGS = {"columnmappings", "schemamapping", "paginationrules"}

_EXPRESSION = re.compile(r"\s*@\s*\w+\s*\(.*\)", re.DOTALL)
_INTERPOLATION = re.compile(r"(\w+ )?@\{\s*\w+\s*\(.*\}", re.DOTALL)
_SETTING = re.compile(
    r"""(?:^|;)\s*+(?P<label>[\w ]{0,40}?(?:password|pwd|key|secret|token|signature|passphrase))
    \s*=[ ]*(?P<secret>
        (?:"(?:[^"]|""){0,999}"|'(?:[^']|''){0,999}'|\{(?:[^}]|\}\}){0,999}\}|[^;])
        [^;]*(?:;[^;=]+(?=;|$))*
    )""",
    re.IGNORECASE | re.VERBOSE,
)
_HOLDS_SETTINGS = re.compile(r";\s?(password|pwd|accountkey|sharedaccess(key|signature))=", re.I)
_IN_ANY_TEXT = (
    re.compile(r"(?P<label>://)[^\s/:@]{0,200}:(?P<secret>[^\s/'{]{1,500})@(?!\{)"),
    re.compile(
        r"[?&](?P<label>sig|(?:api[-_]?|subscription-)key|(?:access_)?token|client_secret|password"
        r"|code(?==[\w%+/=-]{20}|=\*))=(?P<secret>[\w%+/=.~*!$-]+)",
        re.IGNORECASE,
    ),
    # A request body is often JSON written as text. An apostrophe may end an expression's literal.
    re.compile(
        r'"(?P<label>password|client_?secret|api_?key|(?:access|refresh)_?token)"\s{0,9}:\s{0,9}"'
        r"""(?P<secret>(?!')(?:[^"\\]|\\.){1,9999})(?=")""",
        re.IGNORECASE,
    ),
)
_WHOLE = re.compile(r"(?P<label>)(?P<secret>.+)", re.DOTALL)


def mask(document: Any) -> Any:
    """A copy that is safe to show."""
    return _rewrite(document, None, lambda text, key, _: _replace(text, key, lambda _: MASK))


def secret_values(document: Any) -> set[str]:
    found: set[str] = set()

    def collect(text: str, key: str, _: Any) -> str:
        found.update(match["secret"] for match in _secrets_in(text, key))
        return text

    _rewrite(document, None, collect)
    return found - {MASK}


def bare_masks(document: Any) -> list[Steps]:
    """The places where a mask stands instead of a secret, as in an export loaded elsewhere."""

    def is_bare(text: str, key: str, _: Any) -> bool:
        return any(match["secret"] == MASK for match in _secrets_in(text, key))

    if MASK not in str(document):
        return []
    flags = _rewrite(document, None, lambda *found: MASK if is_bare(*found) else "")
    return [steps for steps, flag in walk(flags) if flag == MASK]


def restore(new: Any, old: Any) -> Any:
    """`new`, with each mask that it sent back replaced by the secret that `old` has there."""

    def unmask(text: str, key: str, before: Any) -> str:
        if MASK not in text or not isinstance(before, str):
            return text
        if text in (MASK, _replace(before, key, lambda _: MASK)):
            return before
        kept = {match["label"].casefold(): match["secret"] for match in _secrets_in(before, key)}

        def secret(match: re.Match[str]) -> str:
            sent = match["secret"]
            return str(kept.get(match["label"].casefold(), MASK) if sent == MASK else sent)

        return _replace(text, key, secret)

    # An activity keeps its secrets when it moves, even into a container.
    activities = {
        name: value
        for steps, value in walk(old)
        if steps[1:] and _is_body(steps[-2]) and (name := _name(value))
    }
    return _rewrite(new, old, unmask, activities=activities)


def _rewrite(
    value: Any,
    old: Any,
    change: Callable[[str, str, Any], str],
    key: str = "",
    activities: Json | None = None,
) -> Any:
    """Copy JSON, passing each text through `change` with its key and its counterpart in `old`."""
    if isinstance(value, str):
        return change(value, key, old)
    if isinstance(value, list):
        pairs = _pair(value, old, activities if _is_body(key) else None)
        return [_rewrite(item, before, change, key, activities) for item, before in pairs]
    if not isinstance(value, dict):
        return value
    olds = old if isinstance(old, dict) else {}
    return {
        name: _rewrite(child, olds.get(name), change, _role(name, value, key), activities)
        for name, child in value.items()
    }


def _role(name: str, parent: Json, parent_key: str) -> str:
    """The key that a member is judged by. A wrapped value is judged by its wrapper's."""
    key = name.casefold().replace("-", "").replace("_", "")
    if parent_key in _NOT_SETTINGS:
        return ""
    if key in ("value", "defaultvalue"):
        if is_secure_string(parent):
            return "password"
        label = member(parent, "name")
        return _role(label, {}, "") if isinstance(label, str) else parent_key
    return key


def _pair(items: list[Any], old: Any, activities: Json | None) -> Iterator[tuple[Any, Any]]:
    """Each item with its earlier self: the one of its name, or else the one it replaced."""
    olds = old if isinstance(old, list) else []
    named = activities or {_name(item): item for item in olds}
    names = {_name(item) for item in items} - {""}
    for index, item in enumerate(items):
        if _name(item) and _name(item) in named:
            yield item, named[_name(item)]
        elif index < len(olds) and _name(olds[index]) not in names:
            yield item, olds[index]
        else:
            yield item, None


def _name(item: Any) -> str:
    if not isinstance(item, dict):
        return ""
    name = item.get("name") or member(item.get("pipelineReference"), "referenceName")
    return name.casefold() if isinstance(name, str) else ""


def _is_body(key: str | int) -> bool:
    return str(key).casefold().endswith("activities")


def _secrets_in(text: str, key: str) -> list[re.Match[str]]:
    patterns: tuple[re.Pattern[str], ...] = _IN_ANY_TEXT
    if not _EXPRESSION.match(text):
        is_opaque = key == "connectionstring" and "=" not in text and "://" not in text
        if is_opaque or _SECRET_KEY.fullmatch(key):
            patterns = (_WHOLE,)
        elif key.endswith("connectionstring") or _HOLDS_SETTINGS.search(text):
            patterns = (_SETTING, *_IN_ANY_TEXT)
    found: list[re.Match[str]] = []
    matches = (match for pattern in patterns for match in pattern.finditer(text))
    for match in sorted(matches, key=lambda match: match.start("secret")):
        overlaps = found and match.start("secret") < found[-1].end("secret")
        if not overlaps and not _INTERPOLATION.fullmatch(match["secret"].strip("'\" ")):
            found.append(match)
    return found


def _replace(text: str, key: str, replacement: Callable[[re.Match[str]], str]) -> str:
    parts, position = [], 0
    for match in _secrets_in(text, key):
        parts += [text[position : match.start("secret")], replacement(match)]
        position = match.end("secret")
    return "".join(parts) + text[position:]
