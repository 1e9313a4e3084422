"""Public repositories, loaded as sandboxes. Nothing here runs or connects."""

import json
from urllib.parse import quote

import pytest

from factory.catalog.load import load
from factory.definitions.sources import read_path
from factory.models import Factory
from tests.outside.material import material
from tests.support.access import client_for
from tests.triggers.views.pane import edit

ROOT = material("factories")
WITH_TRIGGERS = [path for path in ROOT.rglob("*.json") if b'Trigger"' in path.read_bytes()]
SOURCES = sorted({p if p.parent.name == "arm" else p.parent.parent for p in WITH_TRIGGERS})


@pytest.mark.django_db
@pytest.mark.parametrize("source", SOURCES, ids=lambda source: str(source.relative_to(ROOT)))
def test_saving_changes_only_what_was_edited(source):
    load(read_path(source), "shop", sandbox=True)
    client, definitions = client_for("editor"), Factory.objects.named("shop").definitions
    assert definitions.filter(kind="trigger")
    for opened in definitions.filter(kind="trigger"):
        pane = edit(client, quote(opened.name))
        assert pane.texts("//*[@id='sentence']/p[not(@class)]"), pane.text("sentence")
        assert pane.save() == f"Saved {opened.name}.", pane.errors
        assert definitions.get(pk=opened.pk).version_id == opened.version_id

        assert pane.fill(description="Edited").save()
        expected = opened.document | {"properties": opened.properties | {"description": "Edited"}}
        assert json.dumps(definitions.get(pk=opened.pk).document) == json.dumps(expected)
