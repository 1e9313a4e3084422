"""A sandbox's file for each server and database that its linked services name.

A register beside the files says which is whose, so that a file stays with its database when
definitions come and go.
"""

import fcntl
import hashlib
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from django.conf import settings

from factory.connectors.databases import files, kinds
from factory.connectors.resolve import LinkedService, Resolver
from factory.definitions.addresses import DATABASE_KEYS, SERVER_KEYS, read_connection_string
from factory.definitions.base import member
from factory.definitions.kinds import LINKED_SERVICE
from factory.definitions.values import unwrapped
from factory.errors import Refused
from factory.models import Factory, key_of

REGISTER = ".register.json"
_SERVERS = (*SERVER_KEYS, "accountidentifier")
_DATABASES = (*DATABASE_KEYS, "servicename", "sid")


@dataclass(frozen=True)
class Place:
    file: str
    service: str  # the first that used it
    database: str = ""  # as the definition names it


@dataclass
class Opened(LinkedService):
    """One of a linked service's databases, chosen by its file and not by parameters."""

    file: str = ""
    binding = None


def folder_of(factory: Factory) -> Path:
    return Path(settings.DATABASES_ROOT, factory.name)


def own_file(service: str) -> str:
    return f"{service.replace('/', '_')}.sqlite3"


def _setting(service: LinkedService, keys: tuple[str, ...]) -> str:
    """No secret is fetched."""
    written = unwrapped(member(service.properties, "connectionString"))
    listed = read_connection_string(written) if isinstance(written, str) else {}
    found = (unwrapped(member(service.properties, key)) or listed.get(key) for key in keys)
    return next((str(each).strip() for each in found if isinstance(each, str | int)), "")


def database_name(service: LinkedService) -> str:
    return _setting(service, _DATABASES)


def _identity(service: LinkedService) -> str:
    server = re.sub(r"^tcp:|[,:]\s*(1433|3306|5432)$|\s", "", _setting(service, _SERVERS).lower())
    port, database = _setting(service, ("port",)), database_name(service).lower()
    # A connection string that is in a vault is known by the name of its secret.
    secret: Any = member(service.properties, "connectionString")
    secret = [member(secret, "store"), member(secret, "secretName")]
    is_named = (server and database) or secret[1]
    parts = [server, port * (port not in ("1433", "3306", "5432")), database, secret]
    parts += [kinds.dialect_of(service.type), "" if is_named else service.name]
    return hashlib.sha256(json.dumps(parts, sort_keys=True).lower().encode()).hexdigest()[:20]


def usual(asking: Resolver) -> dict[str, str]:
    """Each linked service's identity with the defaults of its parameters, by its name."""
    resolver, found = Resolver(asking.factory), dict[str, str]()
    resolver.drafts = asking.drafts
    published = asking.factory.definitions.filter(kind=LINKED_SERVICE).order_by("key")
    for each in [*published, *(x for x in asking.drafts.values() if x.kind == LINKED_SERVICE)]:
        with suppress(Refused):
            service = resolver.linked_service({"referenceName": each.name})
            found |= {each.name: _identity(service)} if service.sandboxed else {}
    return found


def registered(factory: Factory) -> dict[str, Place]:
    with suppress(FileNotFoundError):
        text = (folder_of(factory) / REGISTER).read_text()
        return {key: Place(**each) for key, each in json.loads(text).items()}
    return {}


def store_register(factory: Factory, register: dict[str, Place]) -> None:
    """Hold the lock."""
    draft = folder_of(factory) / f"{REGISTER}.new"
    draft.write_text(json.dumps({k: asdict(v) for k, v in register.items()}, indent=1))
    draft.replace(folder_of(factory) / REGISTER)


def _known(register: dict[str, Place], service: LinkedService) -> Place | None:
    identity = _identity(service)
    return register.get(f"{identity}:{key_of(service.name)}") or register.get(identity)


def path_of(service: LinkedService) -> Path:
    factory = service.factory
    if isinstance(service, Opened):
        return folder_of(factory) / service.file
    if not (place := _known(registered(factory), service)):
        with locked(factory):
            if not (place := _known(register := registered(factory), service)):
                place = _enter(register, service)
                store_register(factory, register)
    return folder_of(factory) / place.file


@contextmanager
def locked(factory: Factory) -> Iterator[None]:
    folder_of(factory).mkdir(parents=True, exist_ok=True)
    handle = os.open(folder_of(factory), os.O_RDONLY)
    try:
        fcntl.flock(handle, fcntl.LOCK_EX)
        yield
    finally:
        os.close(handle)


def _enter(register: dict[str, Place], service: LinkedService) -> Place:
    identity, folder = _identity(service), folder_of(service.factory)
    identities = usual(service.resolver)
    owners = [name for name, each in identities.items() if each == identity]
    # A linked service that now names another server keeps its file, unless that is shared.
    for key, place in list(register.items()):
        is_left = key.partition(":")[0] not in identities.values()
        if is_left and place.service in owners and place.file == own_file(place.service):
            del register[key]
    taken = {each.file for each in register.values()}
    free = [name for name in owners if own_file(name) not in taken]
    present = [name for name in free if (folder / own_file(name)).exists()]
    owner = (present or free or [service.name])[0]
    file = own_file(owner) if free else _new_file(service, folder, taken)
    _inherit(service.factory, owner, file, taken)
    register[identity] = Place(file, owner, database_name(service))
    # Files from when each linked service had one. Any that cannot be joined stays its own.
    for name in present[1:]:
        if not files.join(folder / own_file(name), folder / file):
            register[f"{identity}:{key_of(name)}"] = Place(
                own_file(name), name, database_name(service)
            )
    return _known(register, service) or register[identity]


def _new_file(service: LinkedService, folder: Path, taken: set[str]) -> str:
    label = re.sub(r"[^\w.-]+", "_", database_name(service))[:60] or "other"
    stem = f"{service.name[:80]}@{label}"
    names = (own_file(stem + f"-{n}" * (n > 1)) for n in range(1, len(taken) + 1000))
    return next(name for name in names if name not in taken and not (folder / name).exists())


def _inherit(factory: Factory, service: str, file: str, taken: set[str]) -> None:
    """One file that is in no register has held all of its linked service's databases."""
    folder, own = folder_of(factory), own_file(service)
    kept = folder / f".{own}.unregistered"
    definition = factory.definitions.filter(kind=LINKED_SERVICE, key=key_of(service)).first()
    if not (definition and member(definition.properties, "parameters")):
        return
    if own not in taken and (folder / own).exists() and not kept.exists():
        files.copy(folder / own, kept)
    if kept.exists() and file != own:
        files.copy(kept, folder / file)
