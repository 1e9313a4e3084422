"""What a mapping says about how a value is spelled, and whether it may be cut."""

from dataclasses import dataclass

from factory.connectors import options
from factory.connectors.rows.types import Kind
from factory.definitions.base import Json

_SETTINGS = {
    Kind.DATE: ("dateFormat", "dateTimeFormat"),
    Kind.TIMESTAMP: ("dateTimeFormat",),
    Kind.INSTANT: ("dateTimeOffsetFormat",),
    Kind.TIME: ("timeFormat", "timeSpanFormat"),
}


@dataclass(frozen=True)
class Style:
    settings: Json  # typeConversionSettings
    format: str = ""
    culture: str = ""
    # For dates such as 02/03/2027, without a format or a culture. None while it is not known.
    day_first: bool | None = None
    # For a conversion that the definition did not ask for.
    is_exact: bool = False

    @property
    def truncates(self) -> bool:
        allowed = options.flag(self.settings, "allowDataTruncation", default=True)
        return allowed and not self.is_exact

    @property
    def culture_name(self) -> str:
        return self.culture or options.text(self.settings, "culture")

    def format_for(self, kind: Kind) -> str:
        named = (options.text(self.settings, key) for key in _SETTINGS.get(kind, ()))
        return self.format or next(filter(None, named), "")
