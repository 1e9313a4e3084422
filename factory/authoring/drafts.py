"""A user's drafts. Every view of one changes it through `Drafts.editing`."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from django.contrib.auth import get_user_model
from django.db import transaction
from django.utils import timezone

from factory.authoring import steps, wording
from factory.catalog import definitions, unmasking
from factory.catalog.problems import Invalid, refuse_errors, stored_siblings, subject
from factory.definitions import documents, secrets
from factory.definitions.base import Json, Problem
from factory.definitions.checks import check_envelope
from factory.definitions.names import check_name
from factory.definitions.siblings import Named, Siblings
from factory.errors import Refused
from factory.fields import storable
from factory.models import Draft, Factory, key_of

UNREAD = "The JSON view holds text that is not part of the draft yet. Mend it there, or undo it."


@dataclass
class Edit:
    document: Json
    renames: list[Any]


class Drafts:
    def __init__(self, factory: Factory, user: Any) -> None:
        self.factory, self.user = factory, user
        self._rows = Draft.objects.filter(factory=factory, user=user)
        self._published = factory.siblings()
        self._siblings: Siblings | None = None

    def open(self, kind: str, name: str) -> Draft:
        """The user's draft, or else an unsaved one that mirrors what is published."""
        draft = self._rows.filter(kind=kind, key=key_of(storable(name))).first()
        if draft and draft.is_changed:
            return draft
        definition = self.factory.definitions.named(kind, name)
        if draft and draft.base_id == definition.version_id:
            return draft
        return self._new(kind, definition.name, definition.document, definition.version_id)

    @transaction.atomic
    def create(self, kind: str, name: str, document: Json) -> Draft:
        refuse_errors("The name", check_name(kind, name))
        refuse_errors(f"The {subject(kind, storable(name))}", check_envelope(kind, document))
        self.lock()
        if key_of(name) in map(key_of, self.names(kind)):
            raise Refused(f"There is already a {subject(kind, name)}.", "Conflict", name)
        return self._store(self._new(kind, name, document, None))

    def all(self) -> list[Draft]:
        """Those that hold a change."""
        return [each for each in self._rows.order_by("kind", "key") if each.is_changed]

    def names(self, kind: str) -> list[str]:
        names = dict(self.factory.definitions.filter(kind=kind).values_list("key", "name"))
        names |= {each.key: each.name for each in self._rows.filter(kind=kind) if each.is_changed}
        return [names[key] for key in sorted(names)]

    def siblings(self) -> Siblings:
        """What is published, with the drafts laid over it. Secrets are included."""
        if self._siblings is None:
            stored = stored_siblings(self.factory)

            def fetch(kind: str) -> Named:
                mine = [each for each in self._rows.filter(kind=kind) if each.is_changed]
                return [*stored.all(kind), *((each.name, each.document) for each in mine)]

            self._siblings = Siblings(fetch, self.factory.name)
        return self._siblings

    def shown(self, draft: Draft) -> Json:
        shown: Json = secrets.mask(draft.document, self._secrecy())
        return shown

    def problems(self, draft: Draft, *, in_json: bool = False) -> list[Problem]:
        if draft.text is not None:
            try:
                self._read(draft, draft.text)
            except Invalid as invalid:
                return invalid.problems
            return [Problem("", UNREAD)]
        siblings = self.siblings()
        found = definitions.check(self.factory, draft.kind, draft.name, draft.document, siblings)
        return found if in_json else wording.for_forms(found)

    @contextmanager
    def editing(self, kind: str, name: str, *, secrets: bool = False) -> Iterator[Edit]:
        """One step of undo. The document is a masked copy, unless `secrets` are asked for."""
        with transaction.atomic():
            self.lock()
            draft = self.open(kind, name)
            if draft.text is not None:
                raise Refused(UNREAD)
            before = draft.document if secrets else self.shown(draft)
            edit = Edit(deepcopy(before), deepcopy(draft.renames))
            yield edit
            if not documents.same(edit.document, before):
                refuse_errors("The change", check_envelope(kind, edit.document))
                document = edit.document if secrets else self._unmasked(draft, edit.document)
                self.advance(draft, document=document, renames=edit.renames)

    @transaction.atomic
    def type(self, kind: str, name: str, text: str) -> Draft:
        """Take the whole text. What cannot become the document yet is kept beside it."""
        self.lock()
        draft = self.open(kind, name)
        try:
            return self.advance(draft, document=self._read(draft, text), text=None)
        except Invalid:
            return self.advance(draft, text=text)

    def advance(self, draft: Draft, **changes: Any) -> Draft:
        """Store a new state, which undo can take back. The caller holds the lock."""
        before = steps.state_of(draft)
        for name, value in changes.items():
            setattr(draft, name, value)
        if documents.same(before, steps.state_of(draft)):
            return draft
        draft.position += 1
        steps.record(self._store(draft), before)
        return draft

    @transaction.atomic
    def step(self, kind: str, name: str, by: int) -> None:
        """Undo with -1, and redo with 1."""
        self.lock()
        draft = self.open(kind, name)
        if steps.move(draft, by):
            self._store(draft)

    @contextmanager
    def once(self, kind: str, name: str, request: str) -> Iterator[bool]:
        """Whether the request is new. A browser repeats one whose answer it did not get."""
        row = self._rows.filter(kind=kind, key=key_of(storable(name)))
        request = storable(request)[:64]
        with transaction.atomic():
            self.lock()
            yield not (request and row.filter(request=request).exists())
            row.update(request=request)

    def discard(self, kind: str, name: str) -> None:
        self._rows.filter(kind=kind, key=key_of(storable(name))).delete()
        self._siblings = None

    def lock(self) -> None:
        """One change to a user's drafts at a time. The user's row exists before any draft does."""
        users = get_user_model().objects.select_for_update(no_key=True)
        list(users.filter(pk=self.user.pk).values_list("pk"))
        self._published, self._siblings = self.factory.siblings(), None

    def _secrecy(self) -> tuple[Siblings, ...]:
        """A draft that makes a parameter plain must not uncover what others pass to it."""
        return self._published, self.siblings()

    def _read(self, draft: Draft, text: str) -> Json:
        try:
            document = documents.parse(text.removeprefix("\ufeff"))
        except documents.Unreadable as error:
            raise Invalid("The text", [Problem("", f"The text {error}")]) from None
        refuse_errors("The text", check_envelope(draft.kind, document))
        if documents.same(document, self.shown(draft)):
            return dict(draft.document)
        return self._unmasked(draft, document)

    def _unmasked(self, draft: Draft, document: Json) -> Json:
        filled, lost = unmasking.typed(document, draft.document, self._secrecy())
        refuse_errors("The change", lost)
        return dict(filled)

    def _new(self, kind: str, name: str, document: Json, base: Any) -> Draft:
        owner = {"factory": self.factory, "user": self.user}
        return Draft(
            **owner, kind=kind, name=name, key=key_of(name), document=document, base_id=base
        )

    def _store(self, draft: Draft) -> Draft:
        if draft.pk is None:
            self.discard(draft.kind, draft.name)  # one with no change, of an older version
        draft.updated_at = timezone.now()
        draft.save()
        self._siblings = None
        return draft
