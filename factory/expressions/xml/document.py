"""Reading XML safely."""

from lxml import etree

from ..errors import ExpressionError
from ..limits import check_size

MEDIA_TYPE = "application/xml;charset=utf-8"


def parse(data: bytes) -> etree._Element:
    """The root of a document in UTF-8, whatever its declaration says. Nothing is fetched."""
    check_size(len(data))
    parser = etree.XMLParser(
        encoding="utf-8", resolve_entities=False, load_dtd=False, no_network=True, strip_cdata=False
    )
    try:
        root = etree.fromstring(data, parser)
    except etree.XMLSyntaxError as error:
        line, column = error.position
        reason = f"The text is not well-formed XML at line {line}, column {column}."
        raise ExpressionError(reason, found=data.decode(errors="replace")) from None
    if root.getroottree().docinfo.doctype:  # type: ignore[attr-defined]
        raise ExpressionError("XML with a DOCTYPE is refused, because it can define entities.")
    return root
