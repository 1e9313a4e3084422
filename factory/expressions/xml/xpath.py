"""XPath 1.0 within the time limit.

A short path can keep libxml2 busy for years, and nothing interrupts it. So a query that is not
certain to be quick runs in a child process, which can be killed.
"""

import json
import math
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lxml import etree

from ..errors import ExpressionError
from ..limits import MAX_SECONDS, Deadline, check_items, check_size, too_slow
from ..values import content
from .document import MEDIA_TYPE, check, read
from .writing import write

_QUICK_STEPS = 10**9
_CHILD_MEMORY = 2**30
_SECONDS_TO_START = 1
# Whatever can visit the whole document again for each node or character visited so far.
_MULTIPLIER = re.compile(
    r"(?<=.)//|::|\.\.|\||[^\w\])/.]/|(?:and|or|div|mod)/|id\s*\(|translate|contains|substring-",
    re.DOTALL,
)


def query(document: bytes, path: str) -> Any:
    # "/*/*" is an ordinary path; after an operand, "*/" would be a product with the root.
    multipliers = len(_MULTIPLIER.findall(path.replace("/*/", "/a/").replace("/*/", "/a/")))
    if multipliers < 5 and len(path) * len(document) ** (multipliers + 1) <= _QUICK_STEPS:
        return _query(document, path)
    return _query_in_child(document, path)


def _query(document: bytes, path: str) -> Any:
    root = check(document)
    result = [root] if path.strip() in ("/", ".") else _select(root, path)
    if isinstance(result, list):
        check_items(len(result))
        if any(map(etree.iselement, result)):
            _restore_end_tags(root, document)
        return list(_values(result))
    if isinstance(result, float) and not math.isfinite(result):
        raise ExpressionError("The path's result is not a number.", found=path)
    return result if isinstance(result, bool | float) else str(result)


def _select(root: etree._Element, path: str) -> Any:
    """lxml starts a relative path at the root element; inside (/)[...] it starts above it."""
    results = []
    keep = {(None, "keep"): lambda context, result: results.append(result)}
    try:
        etree.XPath(path)
        etree.XPath(f"(/)[keep({path})]", extensions=keep, regexp=False)(root)
    except (etree.XPathError, ValueError, TypeError):
        raise ExpressionError(
            "The path is not valid XPath 1.0. "
            """Match a name in a namespace with *[local-name()="name"].""",
            found=path,
        ) from None
    return results[-1]


def _restore_end_tags(root: etree._Element, document: bytes) -> None:
    originals = (element for node in read(document) for element in node.elements())
    for element, original in zip(root.iter("*"), originals, strict=True):
        if original.has_end_tag and element.text is None:
            element.text = ""


def _values(nodes: list[Any]) -> Iterator[Any]:
    size, deadline = 0, Deadline()
    for node in nodes:
        value = _value(node)
        size += len(value)
        check_size(size)
        deadline.check()
        yield content(value, MEDIA_TYPE) if isinstance(value, bytes) else value


def _value(node: Any) -> bytes | str:
    """An element as XML, anything else as text."""
    if isinstance(node, tuple):
        prefix, uri = node
        return f'xmlns:{prefix}="{uri}"' if prefix else f'xmlns="{uri}"'
    if getattr(node, "is_attribute", False):
        name = node.attrname.rpartition("}")[2]
        return f'{name}="{node}"'
    if isinstance(node, str):
        return str(node)
    if not isinstance(node.tag, str):  # a comment or an instruction
        return str(node.text or "")
    (element,) = read(etree.tostring(node, encoding="utf-8", with_tail=False))
    declarations_last = sorted(element.attributes.items(), key=lambda pair: pair[0][:5] == "xmlns")
    element.attributes = dict(declarations_last)
    return write([element], indented=True)


def _query_in_child(document: bytes, path: str) -> Any:
    try:
        child = subprocess.run(
            [sys.executable, "-m", __name__],
            cwd=Path(__file__).parents[__name__.count(".")],
            input=json.dumps([document.decode(errors="replace"), path]).encode(),
            capture_output=True,
            timeout=MAX_SECONDS + _SECONDS_TO_START,
            check=True,
        )
    except subprocess.TimeoutExpired:
        raise too_slow() from None
    except (subprocess.CalledProcessError, OSError):
        raise ExpressionError("The path needs more memory than an expression may use.") from None
    answer = json.loads(child.stdout)
    if "reason" in answer:
        raise ExpressionError(answer["reason"], found=answer["found"])
    return answer["value"]


def _answer_parent() -> None:
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (_CHILD_MEMORY, _CHILD_MEMORY))
        resource.setrlimit(resource.RLIMIT_CPU, (10, 10))  # in case the parent is killed
    document, path = json.load(sys.stdin)
    try:
        answer = {"value": _query(document.encode(), path)}
    except ExpressionError as error:
        answer = {"reason": error.reason, "found": error.found}
    json.dump(answer, sys.stdout)


if __name__ == "__main__":
    _answer_parent()
