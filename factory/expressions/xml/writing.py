"""XML text, spelled as .NET spells it."""

from collections.abc import Iterable, Iterator

from ..limits import Deadline, check_size
from .document import CDATA, COMMENT, TEXT, XmlNode

_IN_TEXT = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
_IN_ATTRIBUTE = _IN_TEXT | str.maketrans({'"': "&quot;", "\n": "&#xA;", "\r": "&#xD;"})


def write(nodes: Iterable[XmlNode], *, indented: bool = False) -> bytes:
    pieces, size, deadline = [], 0, Deadline()
    for node in nodes:
        for piece in _pieces(node, "\n" if indented else ""):
            pieces.append(piece)
            size += len(piece)
            check_size(size)
            deadline.check()
    return "".join(pieces).encode()


def _attribute(name: str, value: str) -> str:
    return f'{name}="{value.translate(_IN_ATTRIBUTE)}"'


def _pieces(node: XmlNode, margin: str) -> Iterator[str]:
    if node.name == TEXT:
        yield node.text.translate(_IN_TEXT)
    elif node.name == CDATA:
        yield f"<![CDATA[{node.text.replace(']]>', ']]]]><![CDATA[>')}]]>"
    elif node.name == COMMENT:
        yield f"<!--{node.text}-->"
    elif node.name.startswith("?"):
        yield f"<{_tag(node)}{node.text and ' '}{node.text}?>"
    elif not node.children and not node.has_end_tag:
        yield f"<{_tag(node)} />"
    else:
        if not node.children or any(child.name in (TEXT, CDATA) for child in node.children):
            margin = ""  # white space would change the text
        inner = margin and f"{margin}  "
        yield f"<{_tag(node)}>"
        for child in node.children:
            yield inner
            yield from _pieces(child, inner)
        yield f"{margin}</{node.name}>"


def _tag(node: XmlNode) -> str:
    return " ".join([node.name, *(_attribute(*pair) for pair in node.attributes.items())])
