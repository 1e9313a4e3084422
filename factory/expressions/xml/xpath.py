"""XPath 1.0 within the time limit.

A short path can keep libxml2 busy for years, and nothing interrupts it. So a query that is not
certain to be quick runs in a child process, which can be killed.
"""

import json
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

from lxml import etree

from ..errors import ExpressionError
from ..limits import MAX_SECONDS, check_items, check_size, too_slow
from ..values import checked, content
from .document import MEDIA_TYPE, parse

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
    tree = parse(document).getroottree()
    try:
        result = etree.XPath(path, regexp=False)(tree)
    except (etree.XPathError, ValueError):
        raise ExpressionError(
            "The path is not valid XPath 1.0. "
            """Match a name in a namespace with *[local-name()="name"].""",
            found=path,
        ) from None
    if isinstance(result, list):
        return _nodes([tree.getroot()] if path.strip() == "/" else result)
    if isinstance(result, float) and result != result:
        raise ExpressionError("The path's result is not a number.", found=path)
    return checked(result) if isinstance(result, int | float) else str(result)


def _nodes(nodes: list[Any]) -> list[Any]:
    check_items(len(nodes))
    values, size = [], 0
    for node in nodes:
        text = _node_text(node)
        size += len(text)
        check_size(size)
        values.append(content(text.encode(), MEDIA_TYPE) if etree.iselement(node) else text)
    return values


def _node_text(node: Any) -> str:
    if etree.iselement(node):
        return etree.tostring(node, encoding="unicode", with_tail=False)
    if isinstance(node, tuple):  # a namespace
        return f'xmlns{f":{node[0]}" if node[0] else ""}="{node[1]}"'
    return f'{node.attrname.rpartition("}")[2]}="{node}"' if node.is_attribute else str(node)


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
