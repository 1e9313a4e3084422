"""The models and the check of keys, on public repositories. Nothing here runs or connects."""

from copy import deepcopy

import pytest

from factory.catalog.problems import problems_of
from factory.definitions import kinds, shapes
from factory.definitions.base import member
from factory.definitions.checks.outline import Outline
from factory.definitions.shapes.catalog import ACTIVITIES, DATASETS, SERVICES
from factory.definitions.shapes.spelling import slips_in
from factory.definitions.siblings import Siblings
from factory.definitions.sources import read_path
from tests.outside.material import material

ROOT = material("factories")
FOLDERS = sorted({path.parent.parent for path in ROOT.rglob("*.json")})


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: str(folder.relative_to(ROOT)))
def test_no_key_is_taken_for_a_slip_and_every_form_is_derived(folder):
    source = read_path(folder)
    siblings = Siblings(source.documents)
    for name, document in source.documents(kinds.TRIGGER):
        told = [str(each) for each in problems_of(kinds.TRIGGER, name, document, siblings)]
        assert not [each for each in told if "is not known. " in each or "wrong level" in each]
    for kind, catalog in (
        (kinds.PIPELINE, None),
        (kinds.DATASET, DATASETS),
        (kinds.LINKED_SERVICE, SERVICES),
    ):
        for name, document in source.documents(kind):
            properties = document["properties"]
            before = deepcopy(properties)
            assert slips_in(kind, properties) == [], name
            assert shapes.settings_of(kind, properties, siblings)
            fits(catalog, properties)
            for node in Outline(member(properties, "activities")).nodes:
                assert slips_in("activity", node.written) == [], name
                assert shapes.settings_of_activity(node.written, siblings)
                fits(ACTIVITIES, node.written)
            assert properties == before


def fits(catalog, value):
    if entry := catalog and catalog.find(member(value, "type")):
        entry.shape.model_validate(member(value, "typeProperties") or {})
