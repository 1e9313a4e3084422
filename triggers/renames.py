"""A trigger keeps its row through a rename, and so its cursor, windows and sets."""

from django.db.models import F

from factory.catalog.registry import Follower, Rename
from factory.definitions import kinds
from triggers.models import TriggerRun


class Triggers(Follower):
    def follow(self, rename: Rename) -> None:
        # Its kind then compares the new version with itself, and starts nothing afresh.
        rewritten = rename.factory.triggers.exclude(version=F("definition__version"))
        for trigger in rewritten.select_related("definition"):
            definition = trigger.definition
            trigger.name, trigger.key = definition.name, definition.key
            trigger.version_id = definition.version_id
            trigger.save(update_fields=["name", "key", "version"])
        if rename.kind == kinds.TRIGGER and not rename.dry:
            runs = TriggerRun.objects.filter(factory=rename.factory, trigger_key=rename.old_key)
            runs.update(trigger_name=rename.new, trigger_key=rename.new_key)
