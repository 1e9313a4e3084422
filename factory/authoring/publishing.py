"""Making drafts the factory's definitions, all or none."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from django.utils import timezone

from factory.authoring import renames
from factory.authoring.drafts import UNREAD, Drafts
from factory.catalog import definitions
from factory.catalog.history import revisions
from factory.catalog.plans import Plan, planning
from factory.catalog.problems import subject
from factory.definitions import documents, kinds
from factory.definitions.base import Json
from factory.definitions.references import references_in
from factory.definitions.siblings import Siblings
from factory.errors import Refused, Stale
from factory.models import Definition, Draft, Revision, key_of

Key = tuple[str, str]


@dataclass(frozen=True)
class Conflict:
    """What is published is no longer what the draft began from."""

    draft: Draft
    theirs: Definition | None

    @property
    def revision(self) -> Revision | None:
        return revisions.of(self.draft.factory, self.draft.kind, self.draft.name).first()


def conflict_of(draft: Draft) -> Conflict | None:
    theirs = definitions.find(draft.factory, draft.kind, draft.name)
    if theirs is None:
        return Conflict(draft, None) if draft.base_id else None
    is_harmless = theirs.version_id == draft.base_id or documents.same(
        theirs.document, draft.document
    )
    return None if is_harmless else Conflict(draft, theirs)


def related(draft: Draft, others: Iterable[Draft]) -> set[Key]:
    """A draft with those that it uses or that use it, directly or not."""
    uses = {(each.kind, each.key): _uses(each.document) for each in (*others, draft)}
    found = {(draft.kind, draft.key)}
    while more := {
        key
        for key in uses.keys() - found
        if uses[key] & found or any(key in uses[each] for each in found)
    }:
        found |= more
    return found


def users_of(keys: set[Key], siblings: Siblings) -> set[Key]:
    """These, and all that use one of them, directly or not."""
    users = defaultdict(list)
    for kind in kinds.USED:
        for name, document in siblings.all(kind):
            for used in _uses(document):
                users[used].append((kind, key_of(name)))
    found, pending = set(keys), list(keys)
    while pending:
        more = set(users[pending.pop()]) - found
        found |= more
        pending += more
    return found


def publish(
    drafts: Drafts,
    chosen: Iterable[Draft],
    *,
    replacing: Collection[Key] = (),
    dry: bool = False,
    agreed: str = "",
) -> Plan:
    """A draft replaces a change made since it began only if it is among those `replacing`."""
    keys = {(each.kind, each.key) for each in chosen}
    with planning(drafts.factory, dry=dry, agreed=agreed) as plan:
        drafts.lock()
        mine = {(each.kind, each.key): each for each in drafts.all()}
        if not keys <= mine.keys():
            raise Stale("Nothing was published, as a draft is already published or discarded.")
        left_out = {key: each for key, each in mine.items() if key not in keys and not each.base_id}
        began = timezone.now()
        # What others refer to goes first.
        for key in sorted(keys, key=lambda key: (kinds.KNOWN.index(key[0]), key[1])):
            draft = mine[key]
            _refuse_unready(draft, left_out, may_replace=key in replacing)
            definitions.save(drafts.factory, draft.kind, draft.name, draft.document)
            if draft.renames:
                renames.published(drafts.factory, draft, began)
            drafts.discard(draft.kind, draft.name)
        renames.verify(drafts.factory, [mine[key] for key in keys])
    return plan


def _refuse_unready(draft: Draft, left_out: dict[Key, Draft], *, may_replace: bool) -> None:
    what = subject(draft.kind, draft.name)
    if draft.text is not None:
        raise Refused(f"The {what} cannot be published. {UNREAD}")
    if conflict_of(draft) and not may_replace:
        raise Stale(f"Someone changed the {what} after your draft began.")
    for key in sorted(_uses(draft.document) & left_out.keys()):
        needed = subject(key[0], left_out[key].name)
        raise Refused(f"The {what} uses the {needed}, which is only a draft. Publish both.")


def _uses(document: Json) -> set[Key]:
    return {(each.kind, key_of(each.name)) for each in references_in(document)}
