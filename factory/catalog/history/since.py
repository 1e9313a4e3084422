"""What a series of revisions comes to, and which of that bears on a pipeline."""

from datetime import datetime

from django.db.models import QuerySet

from factory.catalog import contents
from factory.catalog.contents import Difference
from factory.catalog.history import revisions
from factory.catalog.history.loads import SANDBOX
from factory.definitions import kinds
from factory.definitions.base import Json
from factory.definitions.references import references_in
from factory.models import Factory, Revision, key_of


def net(rows: QuerySet[Revision]) -> list[Difference]:
    """Each item from before its first revision to after its last, unless that is the same."""
    first: dict[tuple[str, str], Revision] = {}
    last = {}
    for each in rows.order_by("pk"):
        first.setdefault((each.kind, each.key), each)
        last[each.kind, each.key] = each
    found = (Difference(x.kind, x.name, first[key].before, x.after) for key, x in last.items())
    return [each for each in found if not revisions.same(each.before, each.after)]


def between(factory: Factory, start: datetime, end: datetime) -> list[Difference]:
    return net(factory.revisions.filter(at__gt=start, at__lte=end).exclude(change=revisions.FOUND))


def bearing_on(
    factory: Factory, name: str, document: Json, changes: list[Difference], at: datetime
) -> list[Difference]:
    """Those to global parameters, to what the pipeline used `at` that time, and to their parts."""
    used, documents = {(kinds.PIPELINE, key_of(name))}, [document]
    for user in documents:
        for each in references_in(user):
            if (key := (each.kind, key_of(each.name))) not in used:
                used.add(key)
                last = revisions.of(factory, each.kind, each.name).filter(at__lte=at).first()
                documents += [last.after] if last and last.version_id else []
    owners, parts = {key for _, key in used}, contents.parts()
    return [
        each
        for each in changes
        if (each.kind, key_of(each.name)) in used
        or each.kind in (kinds.FACTORY, SANDBOX)
        or (each.kind in parts and key_of(each.name).partition("/")[0] in owners)
    ]
