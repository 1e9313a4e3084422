"""Argument types that commands share."""

from argparse import ArgumentTypeError
from datetime import datetime

from factory.definitions.times import parse_time
from factory.errors import Refused


def time(text: str) -> datetime:
    try:
        return parse_time(text)
    except ValueError as error:
        raise ArgumentTypeError(str(error)) from None


def pairs(given: list[str]) -> dict[str, str]:
    if not all("=" in each for each in given):
        raise Refused("Write each parameter or variable as name=value.")
    return dict(each.split("=", 1) for each in given)
