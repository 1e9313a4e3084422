"""Skips for what a machine may lack."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def missing(reason):
    """A server or browser is absent: skip, except in CI, which must install it."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)
