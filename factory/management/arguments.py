"""Argument types that commands share."""

from argparse import ArgumentTypeError
from datetime import datetime

from factory.definitions.times import parse_time


def time(text: str) -> datetime:
    try:
        return parse_time(text)
    except ValueError as error:
        raise ArgumentTypeError(str(error)) from None
