"""Other people's factories and cases, which are not part of the project. Without them, skip."""

import json

import pytest

from tests.support.needs import ROOT


def material(relative):
    path = ROOT.parent / "shared" / relative
    if not path.exists():
        pytest.skip(f"outside test material is absent: {relative}", allow_module_level=True)
    return path


def cases(name):
    return json.loads(material(f"cases/{name}.json").read_text())
