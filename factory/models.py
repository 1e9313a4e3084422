import uuid
from functools import cache, lru_cache
from typing import Any, ClassVar

from django.conf import settings
from django.db import models
from django.db.models.functions import Lower
from django.utils import timezone

from factory.db.cascade import path_to
from factory.definitions import documents, global_parameters, kinds, secrets
from factory.definitions.siblings import Named, Siblings
from factory.errors import NotFound
from factory.fields import EncryptedJSONField, JSONTextField, MessageField, storable


def key_of(name: str) -> str:
    """The form in which names are compared: Data Factory ignores their case."""
    return name.casefold()


class FactoryManager(models.Manager["Factory"]):
    def get_queryset(self) -> models.QuerySet["Factory"]:
        return super().get_queryset().filter(deleted_at=None)

    def named(self, name: str) -> "Factory":
        factory = self.filter(name__iexact=storable(name)).first()
        if factory is None:
            raise NotFound(f"There is no factory named '{name}'.", code="ResourceNotFound")
        return factory


class Factory(models.Model):
    name = models.CharField(max_length=63)
    sandbox = models.BooleanField(default=False)
    # The name of the environment of headrace.json that loads lay over its top level.
    environment = models.CharField(max_length=63, blank=True, editable=False)
    # From headrace.json: whose way of writing dates counts where nothing else tells.
    culture = models.CharField(max_length=20, blank=True, editable=False)
    # From headrace.json: the SQL project of each linked service, for a sandbox.
    projects = JSONTextField(null=True, blank=True, editable=False)
    # A version whose document maps each global parameter's name to its value.
    global_values = models.ForeignKey(
        "Version", models.SET_NULL, null=True, blank=True, editable=False, related_name="+"
    )
    etag = models.UUIDField(default=uuid.uuid4, editable=False)
    created_at = models.DateTimeField(default=timezone.now, editable=False)
    # For a factory that is older than its history: since when that is complete.
    history_from = models.DateTimeField(null=True, editable=False)
    # A deleted factory's row stays, unseen, until all that belongs to it has been removed.
    deleted_at = models.DateTimeField(null=True, editable=False)

    objects: ClassVar[FactoryManager] = FactoryManager()
    with_deleted: ClassVar[models.Manager["Factory"]] = models.Manager()

    class Meta:
        verbose_name_plural = "factories"
        constraints = [
            models.UniqueConstraint(
                Lower("name"), condition=models.Q(deleted_at=None), name="factory_name_unique"
            )
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def document(self) -> dict[str, Any]:
        """The factory's own file: location, tags, global parameters and so on."""
        files = ((each.name, each.document) for each in self.definitions.filter(kind=kinds.FACTORY))
        found = global_parameters.governing(files, self.name)
        return found[1] if found else {}

    def siblings(self, *, past: bool = False) -> Siblings:
        """`past` is for masking what is old: a parameter that was once secure then still is."""

        def fetch(kind: str) -> Named:
            return [(each.name, each.document) for each in self.definitions.filter(kind=kind)]

        @cache
        def renames(kind: str) -> list[Revision]:
            both = (kind, Revision.parameter_kind(kind))
            return list(self.revisions.filter(kind__in=both, change=Revision.RENAMED))

        def keys(kind: str, key: str) -> set[str]:
            """A rename takes the history along, but old versions and runs keep the old name."""
            moved = (x for x in renames(kind) if x.kind == kind and key_of(x.sides[0]) == key)
            return {key, *(each.key for each in moved)}

        def versions(kind: str, key: str) -> list[dict[str, Any]]:
            saved = self.revisions.filter(kind=kind, key__in=keys(kind, key))
            return [document_of(each) for each in saved.values_list("version", flat=True) if each]

        def parameter_renames(kind: str, key: str) -> list[tuple[str, str]]:
            owners = keys(kind, key)
            rows = (x for x in renames(kind) if x.kind != kind)
            return [(x.before, x.after) for x in rows if x.key.partition("/")[0] in owners]

        return Siblings(fetch, self.name, versions, past, parameter_renames)


class Leftover(models.Model):
    """The folders that a deleted factory left in storage/ and databases/."""

    key = models.CharField(max_length=63, db_index=True)  # the factory's name, in lower case
    left_at = models.DateTimeField(default=timezone.now)
    is_set_aside = models.BooleanField(default=False)

    def __str__(self) -> str:
        return self.key


def deleted_factory_ids() -> list[int]:
    return list(Factory.with_deleted.filter(deleted_at__isnull=False).values_list("pk", flat=True))


def without_deleted_factories(rows: models.QuerySet[Any]) -> models.QuerySet[Any]:
    """For what shows rows of every factory. They may be of any model."""
    if (path := path_to(Factory, rows.model)) and (deleted := deleted_factory_ids()):
        return rows.exclude(**{f"{path}__in": deleted})
    return rows


class Version(models.Model):
    """A document that never changes, so that runs can keep it and processes can cache it."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    factory = models.ForeignKey(Factory, models.CASCADE, related_name="versions")
    document = EncryptedJSONField(editable=False)
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    def __str__(self) -> str:
        return str(self.id)


@lru_cache(maxsize=4096)
def document_of(version_id: uuid.UUID) -> dict[str, Any]:
    """A version's document, secrets included. Callers share it, so none may change it."""
    document: dict[str, Any] = Version.objects.values_list("document", flat=True).get(pk=version_id)
    return document


class DefinitionQuerySet(models.QuerySet["Definition"]):
    def named(self, kind: str, name: str) -> "Definition":
        definition = self.filter(kind=kind, key=key_of(storable(name))).first()
        if definition is None:
            raise NotFound(f"There is no {kinds.label(kind)} named '{name}'.")
        return definition


class Definition(models.Model):
    """A pipeline, dataset, linked service, trigger or other named part of a factory."""

    factory = models.ForeignKey(Factory, models.CASCADE, related_name="definitions")
    kind = models.CharField(max_length=64)  # ADF's folder name, such as "linkedService"
    name = models.CharField(max_length=260)
    key = models.TextField(editable=False)
    version = models.ForeignKey(Version, models.RESTRICT, editable=False, related_name="+")
    etag = models.UUIDField(default=uuid.uuid4, editable=False)
    updated_at = models.DateTimeField(default=timezone.now, editable=False)

    objects = DefinitionQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["factory", "kind", "key"], name="definition_unique")
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def document(self) -> dict[str, Any]:
        return document_of(self.version_id)

    @property
    def properties(self) -> dict[str, Any]:
        properties: dict[str, Any] = self.document.get("properties") or {}
        return properties

    @property
    def shown(self) -> dict[str, Any]:
        """The document with its secrets masked. For many, share one `siblings()` instead."""
        shown: dict[str, Any] = secrets.mask(self.document, self.factory.siblings())
        return shown


class Binding(models.Model):
    """Where a linked service connects instead of where its definition says."""

    class Hold(models.TextChoices):
        LEFT_OUT = "left out"  # the sandbox's substitute is used
        UNCONFIRMED = "unconfirmed"  # the linked service refuses to connect

    factory = models.ForeignKey(Factory, models.CASCADE, related_name="bindings")
    linked_service = models.CharField(max_length=260)
    key = models.TextField(editable=False)
    # A folder, a storage URL or a database URL, which may hold ${HEADRACE_SECRET_*} references.
    target = EncryptedJSONField(editable=False)
    # The path whose load set it, which alone may prune it. Empty if it was set by hand.
    origin = MessageField(blank=True, editable=False)
    # Why it is not in force, until an admin binds the linked service again.
    hold = models.CharField(max_length=16, choices=Hold, blank=True, editable=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["factory", "key"], name="binding_unique")]

    def __str__(self) -> str:
        return self.linked_service


class Mock(models.Model):
    """A fixed outcome that stands in for an activity."""

    factory = models.ForeignKey(Factory, models.CASCADE, related_name="mocks")
    pipeline = models.CharField(max_length=260)
    activity = models.CharField(max_length=260)
    pipeline_key = models.TextField(editable=False)
    activity_key = models.TextField(editable=False)
    output = EncryptedJSONField(null=True, blank=True)
    # {"errorCode": ..., "message": ...} makes the activity fail.
    error = JSONTextField(null=True, blank=True)
    seconds = models.FloatField(default=0)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["factory", "pipeline_key", "activity_key"], name="mock_unique"
            )
        ]

    def __str__(self) -> str:
        return f"{self.pipeline}/{self.activity}"


class WorkspaceItem(models.Model):
    """An entry of `notebooks` in headrace.json, or a file of the folder that one names."""

    factory = models.ForeignKey(
        Factory, models.CASCADE, related_name="workspace_items", db_index=False
    )
    kind = models.CharField(max_length=64)  # see `factory.notebooks.workspace`
    name = models.TextField()
    key = models.TextField(editable=False)
    value = EncryptedJSONField(editable=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["factory", "kind", "key"], name="workspace_item_unique")
        ]

    def __str__(self) -> str:
        return self.name

    @classmethod
    def all_of(cls, factory: Factory, kind: str) -> dict[str, Any]:
        rows = cls.objects.filter(factory=factory, kind=kind).order_by("key")
        return dict(rows.values_list("name", "value"))


class Load(models.Model):
    """A load, an upload, or the undoing of one. Its revisions say what it changed."""

    factory = models.ForeignKey(Factory, models.CASCADE, related_name="loads", db_index=False)
    number = models.PositiveIntegerField()  # from 1 in each factory
    at = models.DateTimeField(default=timezone.now)
    by = MessageField()
    source = MessageField(blank=True)
    environment = models.CharField(max_length=63, blank=True)
    undoes = models.PositiveIntegerField(null=True)  # another load's number
    created_factory = models.BooleanField(default=False)
    found_sandbox = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["factory", "number"], name="load_unique")]

    def __str__(self) -> str:
        return f"load {self.number}"


class Revision(models.Model):
    """One change to a definition, or to another item such as a binding."""

    RENAMED = "renamed"  # the change whose `sides` are the old name and the new

    factory = models.ForeignKey(Factory, models.CASCADE, related_name="revisions")
    load = models.ForeignKey(Load, models.CASCADE, null=True, related_name="revisions")
    at = models.DateTimeField(default=timezone.now)
    by = MessageField(blank=True)  # empty if that is not known
    kind = models.CharField(max_length=64)
    name = models.TextField()
    key = models.TextField()
    change = models.CharField(max_length=8)  # added, changed, deleted, or found by the upgrade
    # A definition's versions, which go only with their factory.
    previous = models.ForeignKey(
        Version, models.DO_NOTHING, null=True, related_name="+", db_index=False, db_constraint=False
    )
    version = models.ForeignKey(
        Version, models.DO_NOTHING, null=True, related_name="+", db_index=False, db_constraint=False
    )
    sides = EncryptedJSONField(null=True, editable=False)  # any other item's [before, after]

    class Meta:
        indexes = [models.Index(fields=["factory", "kind", "key"], name="revision_by_item")]

    def __str__(self) -> str:
        return f"{kinds.label(self.kind)} {self.name}"

    @staticmethod
    def parameter_kind(kind: str) -> str:
        """That of a parameter's rename, whose name is "definition/parameter"."""
        return f"{kind}Parameter"

    @property
    def before(self) -> Any:
        """With its secrets, as is `after`."""
        return document_of(self.previous_id) if self.previous_id else (self.sides or [None])[0]

    @property
    def after(self) -> Any:
        return document_of(self.version_id) if self.version_id else (self.sides or [None])[-1]


class Upload(models.Model):
    """A file whose plan waits for a yes. It belongs to no factory until then."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    by = MessageField()
    name = MessageField()
    data = EncryptedJSONField(editable=False)  # in Base64
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    def __str__(self) -> str:
        return self.name


class Draft(models.Model):
    """One user's unpublished version of a definition."""

    factory = models.ForeignKey(Factory, models.CASCADE, related_name="drafts", db_index=False)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    kind = models.CharField(max_length=64)
    name = models.CharField(max_length=260)
    key = models.TextField(editable=False)
    document = EncryptedJSONField(editable=False)
    # What was typed as JSON, for as long as it cannot become the document.
    text = EncryptedJSONField(null=True, editable=False)
    # Renames whose belongings, such as mocks, move when it is published.
    renames = JSONTextField(default=list, editable=False)
    # The published version that it began from, if any.
    base = models.ForeignKey(
        Version, models.DO_NOTHING, null=True, related_name="+", db_index=False, db_constraint=False
    )
    position = models.PositiveIntegerField(default=0)  # among its steps
    request = models.CharField(max_length=64, blank=True)  # the id of the last that changed it
    updated_at = models.DateTimeField(default=timezone.now, editable=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["factory", "user", "kind", "key"], name="draft_unique")
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def has_editor(self) -> bool:
        """A trigger is only drafted with something else, as by a rename."""
        return self.kind in (kinds.PIPELINE, kinds.DATA_FLOW, kinds.DATASET, kinds.LINKED_SERVICE)

    @property
    def is_changed(self) -> bool:
        if self.base_id is None or self.text is not None:
            return True
        return not documents.same(self.document, document_of(self.base_id))


class DraftStep(models.Model):
    """A state of a draft that undo or redo leads to."""

    draft = models.ForeignKey(Draft, models.CASCADE, related_name="steps", db_index=False)
    position = models.PositiveIntegerField()
    state = EncryptedJSONField(editable=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["draft", "position"], name="draft_step_unique")
        ]

    def __str__(self) -> str:
        return f"step {self.position}"
