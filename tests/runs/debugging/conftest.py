import pytest

from factory.authoring.drafts import Drafts
from factory.errors import NotFound
from runs.debugging.launch import Debug
from tests.runs.engine.conftest import probe
from tests.support.access import user_for
from tests.support.engine import finish

__all__ = ["probe"]


class Author:
    def __init__(self, factory):
        self.factory, self.user = factory, user_for("editor")

    @property
    def drafts(self):
        return Drafts(self.factory, self.user)

    def draft(self, kind, name, /, **properties):
        document = {"name": name, "properties": properties}
        try:
            with self.drafts.editing(kind, name, secrets=True) as edit:
                edit.document = document
        except NotFound:
            self.drafts.create(kind, name, document)

    def pipeline(self, *activities, name="main", **properties):
        self.draft("pipeline", name, activities=list(activities), **properties)

    def request(self, name="main", **where):
        return Debug(self.drafts, name, **where)

    def debug(self, arguments=None, **where):
        return finish(self.request(**where).start(arguments or {}))


@pytest.fixture
def author(factory):
    return Author(factory)
