"""A draft is in no history, so it may send a stored secret only where a published one does."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from factory.connectors.errors import ConnectorError
from factory.connectors.exploring.resolver import DraftResolver
from factory.definitions import kinds
from factory.definitions.base import Json
from factory.definitions.documents import walk
from factory.definitions.pipelines import Activity
from factory.definitions.secrets import secret_values
from factory.definitions.siblings import Siblings
from factory.definitions.vaults import is_reference
from factory.models import key_of
from runs.debugging import effects
from runs.debugging.survey import Step, Survey, named_in

WITHHELD = (
    "holds a stored secret or a Key Vault reference, and may send it where no published "
    "definition does. Type the secret that is meant for the new address, or publish first"
)


class Lender(DraftResolver):
    """Applies to a debug run the rule by which drafts are browsed and tested."""

    def __init__(self, survey: Survey) -> None:
        super().__init__(survey.factory, survey.siblings, [])
        self.survey = survey

    def document(self, kind: str, name: str) -> Json | None:
        """What the run gets of a definition. None if it must not be used."""
        document = self.siblings.get(kind, name) or {}
        if kind == kinds.LINKED_SERVICE:
            try:
                found = self._definition(kind, name)
            except ConnectorError:
                return None
            return found[1] if found else document
        if kind == kinds.DATASET and self._borrows(kind, name, document):
            is_as_published = self._has_twin(kind, document) and not self._is_moved(document)
            return document if is_as_published or self._is_local(document) else None
        return document

    def withheld_from(self, steps: Sequence[Step]) -> Iterator[Step]:
        """The activities that would send a stored secret of their own somewhere new."""
        holders = [each for each in steps if not each.mock and self._secrets(each.node.own)]
        stored = list(self._published_activities()) if holders else []
        for step in holders:
            own, activity = step.node.own, step.node.activity
            if self._is_local(own) and activity.type not in effects.CALLS:
                continue
            borrowed = _references(own).union(*(held for _, held in stored)) & self._secrets(own)
            borrowed |= self._once_published(step) & self._secrets(own)
            place = None if self._is_moved(own) else _destination(activity)
            if borrowed.difference(*(held for each, held in stored if _destination(each) == place)):
                yield step

    def _published_activities(self) -> Iterator[tuple[Activity, set[str]]]:
        for name, _ in self.published.all(kinds.PIPELINE):
            pipeline = self.published.pipeline(name)
            for activity in pipeline.walk() if pipeline else ():
                if not activity.bodies:
                    yield activity, self._secrets(activity.model_dump(), self.published)

    def _once_published(self, step: Step) -> set[str]:
        versions = self.published.versions(kinds.PIPELINE, step.pipeline)
        activities = (each.get("properties", {}).get("activities") for each in versions)
        return set().union(*(secret_values(each, self.published) for each in activities))

    def _secrets(self, value: Any, siblings: Siblings | None = None) -> set[str]:
        return secret_values(value, siblings or self.siblings) | _references(value)

    def _services(self, value: Any) -> list[str]:
        named = list(named_in(value))
        datasets = [self.siblings.get(*key) for key in named if key[0] == kinds.DATASET]
        vaults = {key for _, x in walk([value, datasets]) if is_reference(x) for key in named_in(x)}
        keys = {*named, *named_in(datasets)} - vaults
        return [key for kind, key in keys if kind == kinds.LINKED_SERVICE]

    def _is_local(self, value: Any) -> bool:
        found = {effects.of_service(self.survey, each).reality for each in self._services(value)}
        return found == {effects.Reality.SANDBOX}

    def _is_moved(self, value: Any) -> bool:
        """Whether a draft of one of its linked services leads elsewhere."""
        for key in self._services(value):
            if draft := self.survey.drafted.get((kinds.LINKED_SERVICE, key_of(key))):
                published = self.published.get(kinds.LINKED_SERVICE, key)
                if not (published and self._leads_alike(draft.document, published)):
                    return True
        return False


def _references(value: Any) -> set[str]:
    return {json.dumps(each, sort_keys=True) for _, each in walk(value) if is_reference(each)}


def _destination(activity: Activity) -> object:
    if activity.type in effects.CALLS:
        url = activity.type_properties.get("url")
        return effects.address_in(url) or url
    return set(named_in(activity.model_dump(by_alias=True)))
