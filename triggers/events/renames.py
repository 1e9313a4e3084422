"""Events know their triggers by name, and a storage trigger may know its linked service so."""

from factory.catalog.registry import Follower, Rename
from factory.connectors.renames import account_of
from factory.definitions import kinds
from factory.errors import Refused
from triggers.events import topics
from triggers.events.definition import BLOB_EVENTS
from triggers.events.models import Event


class Events(Follower):
    def check(self, rename: Rename) -> None:
        if rename.kind != kinds.LINKED_SERVICE or not rename.is_other_key:
            return
        account = account_of(rename.factory.definitions.named(rename.kind, rename.old))
        for name in (rename.old, rename.new):
            watching = topics.triggers_of(rename.factory.pk, name).filter(type=BLOB_EVENTS)
            if topics.key(name) != topics.key(account) and (trigger := watching.first()):
                raise Refused(
                    f"The trigger '{trigger}' watches the storage account '{name}', for which a "
                    "linked service of that name stands. It would then watch other files."
                )

    def follow(self, rename: Rename) -> None:
        if rename.kind != kinds.TRIGGER or rename.dry:
            return
        stored = str(Event._meta.get_field("verdicts").get_prep_value([rename.old]))
        judged = Event.objects.filter(
            factory=rename.factory, verdicts__icontains=stored.removesuffix("]")
        )
        events = list(judged.only("verdicts"))
        for event in events:
            event.verdicts = [[rename.of(name), *rest] for name, *rest in event.verdicts]
        Event.objects.bulk_update(events, ["verdicts"], batch_size=200)
