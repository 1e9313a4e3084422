"""Numbers, as each type holds them."""

import math
import struct
from collections.abc import Callable
from decimal import Decimal
from functools import partial
from typing import Any

from factory.connectors.databases.tsql.errors import overflow
from factory.connectors.databases.tsql.types.base import INTEGERS, Type
from factory.connectors.databases.values import EXACT

MONEY_BITS = {"money": 63, "smallmoney": 31}


def fit_number(target: Type, rounding: str | None = None) -> Callable[[Any], Any]:
    """Rounds a number as the type does, and refuses one that is too large for it."""
    if target.name == "bit":
        return lambda value: int(bool(value))
    if target.family == "float":
        return partial(_float, target)
    step = Decimal(1).scaleb(-target.scale)
    limit = Decimal(10) ** (target.size - target.scale)
    if target.name in MONEY_BITS:
        limit = Decimal(2 ** MONEY_BITS[target.name]).scaleb(-4)

    def fit(value: Any) -> Any:
        if target.family == "integer":
            if (whole := int(value)) in INTEGERS[target.name]:
                return whole
        elif -limit <= value < limit:
            amount = Decimal(value).quantize(step, rounding, EXACT)
            if amount.copy_abs() < limit or target.name in MONEY_BITS:
                return amount or amount.copy_abs()
        raise overflow(target)

    return fit


def _float(target: Type, value: Any) -> float:
    number = float(value)
    if not math.isfinite(number) or (target.name == "real" and abs(number) > 3.4028235e38):
        raise overflow(target)
    return struct.unpack("f", struct.pack("f", number))[0] if target.name == "real" else number
