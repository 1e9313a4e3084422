"""A sandbox's files and databases stay with a linked service that is renamed."""

from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

from django.conf import settings

from factory.connectors import registry, seal
from factory.connectors.databases import kinds as dialects
from factory.connectors.databases import places
from factory.connectors.resolve import Resolver
from factory.definitions import kinds, renaming
from factory.definitions.base import member
from factory.errors import Refused
from factory.models import Definition, Factory, key_of

_BESIDE_A_DATABASE = ("{}", "{}-wal", "{}-shm", "{}-journal", ".{}.unregistered")


class SandboxMove:
    """Make it before the definitions change, `prepare` it after, and `apply` it last."""

    def __init__(self, factory: Factory, old: str, new: str) -> None:
        self.factory, self.old, self.new = factory, old, new
        self._paths: dict[Path, Path] = {}
        self._register: dict[str, places.Place] = {}
        self._identities = places.usual(Resolver(factory)) if factory.sandbox else {}
        if factory.sandbox and key_of(old) != key_of(new):
            self._find_folder(factory.definitions.named(kinds.LINKED_SERVICE, old))

    def prepare(self) -> list[str]:
        """Raises Refused, or returns what will move."""
        if not self.factory.sandbox:
            return []
        self._find_databases()
        bound = [(each, seal.local_path(each.target)) for each in self.factory.bindings.all()]
        for source, target in self._paths.items():
            if target.exists() and not target.samefile(source) and not _is_empty(target):
                raise Refused(f"{_shown(target)} is in the way. Remove it, or choose another name.")
            for binding, path in bound:
                if path and path.is_relative_to(source.resolve()):
                    raise Refused(
                        f"{_shown(source)} would move, but the linked service '{binding}' is bound "
                        "to it. Have that binding changed first."
                    )
        main = (each for each in self._paths if each.is_dir() or each.suffix == ".sqlite3")
        return [f"{'folder' if each.is_dir() else 'database'} {_shown(each)}" for each in main]

    def apply(self) -> None:
        try:
            with ExitStack() as held, ExitStack() as undo:
                if self._register:
                    held.enter_context(places.locked(self.factory))
                    self._find_databases()  # as they are under the lock
                for source, target in self._paths.items():
                    with suppress(FileNotFoundError):  # a journal goes when its database closes
                        source.rename(target)
                        undo.callback(target.rename, source)
                if self._register:
                    places.store_register(self.factory, self._register)
                undo.pop_all()
        except OSError as error:
            reason = f"its data could not be moved: {error.strerror}"
            raise Refused(f"Nothing was renamed, as {reason}.") from error

    def _find_folder(self, definition: Definition) -> None:
        """Files lie under the name of their account, or else of their linked service."""
        if dialects.dialect_of(str(member(definition.properties, "type"))):
            return
        services = self.factory.definitions.filter(kind=kinds.LINKED_SERVICE)
        accounts = {each.key: key_of(account_of(each)) for each in services}
        has_parameters = member(definition.properties, "parameters")
        own, source = accounts.pop(definition.key), _folder(self.factory, self.old)
        if own and (own == definition.key or not has_parameters):
            return
        target = _folder(self.factory, self.new)
        if key_of(self.new) in accounts.values() or not _is_empty(target):
            raise Refused(f"{_shown(target)} belongs to another store. Choose another name.")
        if source.exists():
            if definition.key in accounts.values():
                raise Refused(f"It shares {_shown(source)} with the storage account of that name.")
            self._paths[source] = target.with_name(self.new)

    def _find_databases(self) -> None:
        folder, register = places.folder_of(self.factory), places.registered(self.factory)
        old, new = places.own_file(self.old), places.own_file(self.new)
        kept = (f".projects/{places.own_file(key_of(each))}.json" for each in (self.old, self.new))
        pairs = [(each.format(old), each.format(new)) for each in _BESIDE_A_DATABASE]
        for source, target in (*pairs, tuple(kept)):
            if source != target and (folder / source).exists():
                self._paths[folder / source] = folder / target
        if any(each.file == new for each in register.values()):
            raise Refused(f"{_shown(folder / new)} belongs to another. Choose another name.")
        after = places.usual(Resolver(self.factory))
        identities = {
            identity: after.get(self.new if name == self.old else name, identity)
            for name, identity in self._identities.items()
        }
        self._register = {}
        for key, place in register.items():
            identity, colon, service = key.partition(":")
            if identity not in identities:
                self._refuse_unknown(place, identities)
            service = key_of(self.new) if service == key_of(self.old) else service
            self._register[identities.get(identity, identity) + colon + service] = replace(
                place,
                file=new if place.file == old else place.file,
                service=self.new if place.service == self.old else place.service,
            )

    def _refuse_unknown(self, place: places.Place, identities: dict[str, str]) -> None:
        """The register keeps only a digest of what parameters chose, which may hold names."""
        name = self.new if place.service == self.old else place.service
        document = self.factory.siblings().get(kinds.LINKED_SERVICE, name)
        text = member(document, "properties", "typeProperties", "connectionString")
        usual = self._identities.get(place.service, "")
        is_unnamed = name == self.new and not (place.database or member(text, "secretName"))
        if member(document, "properties", "parameters") and (
            is_unnamed
            or identities.get(usual, usual) != usual
            or renaming.may_refer(text, kinds.LINKED_SERVICE, self.new)
        ):
            raise Refused(
                f"The sandbox could no longer tell that {place.file} is a database of "
                f"'{place.service}', whose parameters chose it. Reset the sandbox first."
            )


def account_of(service: Definition) -> str:
    """The storage account that it names by default, if any."""
    connector = registry.stores.find(str(member(service.properties, "type")))
    with suppress(Refused):
        if connector:
            return connector.account(Resolver(service.factory).linked_service(service.name)) or ""
    return ""


def has_data(factory: Factory, service: str) -> bool:
    """Whether the sandbox keeps anything under this name."""
    is_registered = any(each.service == service for each in places.registered(factory).values())
    return factory.sandbox and (is_registered or not _is_empty(_folder(factory, service)))


def _folder(factory: Factory, name: str) -> Path:
    home = Path(settings.STORAGE_ROOT, factory.name)
    others = (each for each in home.glob("*") if each.name.lower() == name.lower())
    return next(others, home / name)


def _is_empty(path: Path) -> bool:
    return not path.exists() or (path.is_dir() and not any(path.iterdir()))


def _shown(path: Path) -> str:
    return "/".join(path.parts[-3:])
