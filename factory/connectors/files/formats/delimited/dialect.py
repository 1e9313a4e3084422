"""The characters with which a dataset's delimited text is written."""

from dataclasses import dataclass

from factory.connectors.errors import ConnectorError


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    quote: str
    escape: str
    row_end: str  # empty for any of CRLF, CR and LF
    nulls: tuple[str, ...]

    def __post_init__(self) -> None:
        if self.delimiter in ("", self.row_end):
            message = "columnDelimiter must not be empty, nor the same as rowDelimiter."
            raise ConnectorError(message, "InvalidParameter")
        for name, mark in (("quoteChar", self.quote), ("escapeChar", self.escape)):
            if len(mark) > 1 or (mark and mark in self.delimiter + self.row_end):
                raise ConnectorError(
                    f"{name} is {mark}, but it must be empty, or one character that is no part "
                    "of columnDelimiter or rowDelimiter.",
                    "InvalidParameter",
                )

    @property
    def has_escape(self) -> bool:
        """Whether it has a way to protect a mark other than by doubling a quote."""
        return self.escape not in ("", self.quote)
