"""The headrace.json of an export. Loading it with the factory's environment changes nothing."""

from copy import deepcopy
from typing import Any

from factory.catalog import bindings, culture, environments, factory_file, registry
from factory.catalog.history.revisions import same
from factory.catalog.sections import merged, named, sections
from factory.definitions import kinds, secrets
from factory.definitions.base import Json
from factory.definitions.global_parameters import declared_in, governing
from factory.models import Factory, key_of


def of(factory: Factory, written: Json | None = None, *, for_admin: bool = True) -> Json:
    """`written` is the file that it replaces, of which all stays that is not this factory's."""
    settings = deepcopy(written or {})
    if not factory.environment or written is None:
        _write_top_level(settings, factory, for_admin)
    if factory.environment:
        offered = settings.setdefault(environments.KEY, {})
        name = named(offered, factory.environment) or factory.environment
        _write_environment(offered.setdefault(name, {}), settings, factory, for_admin)
    return settings


def environment_in(settings: Json, factory: Factory) -> Json:
    offered = settings.get(environments.KEY, {})
    own: Json = offered.get(named(offered, factory.environment), {})
    return own


def _write_top_level(settings: Json, factory: Factory, for_admin: bool) -> None:
    for key in sections():
        before = settings.get(key) or {}
        items = _items(factory, key, before, for_admin, in_environment=False)
        if key == "bindings":
            items = merged(key, _left_out(factory, before), items)
        if key == "mocks" and factory.environment and not factory.sandbox:
            items = {}
        _put(settings, key, items)
    _put(settings, culture.KEY, factory.culture)
    files = [(each.name, each.document) for each in factory.definitions.filter(kind=kinds.FACTORY)]
    # Which file counts depends on the factory's name, and a copy has another.
    chosen = governing(files, factory.name)
    is_open = sum(bool(declared_in(document)) for _, document in files) > 1
    _put(settings, factory_file.KEY, chosen[0] if chosen and is_open else None)


def _write_environment(own: Json, top: Json, factory: Factory, for_admin: bool) -> None:
    if culture.KEY in own or factory.culture != (top.get(culture.KEY) or ""):
        own[culture.KEY] = factory.culture or None
    for key in sections():
        under, before = top.get(key) or {}, own.get(key) or {}
        items = _items(factory, key, merged(key, under, before), for_admin, in_environment=True)
        if key == "mocks" and not factory.sandbox:
            needs_key = under or key in own
            own |= {key: items} if items or needs_key else {}
        elif key == "mocks":
            _write_sandbox_mocks(own, top, items)
        elif (over := _difference(factory, key, under, before, items)) or key in own:
            own[key] = over


def _write_sandbox_mocks(own: Json, top: Json, items: Json) -> None:
    """An environment may be production's, so it gets no mock that it did not state."""
    under, stated = top.get("mocks") or {}, own.get("mocks") or {}
    mocked = {name for name, each in stated.items() if each is not None}
    shared = {name: each for name, each in under.items() if named(stated, name)}
    shared |= {name: each for name, each in items.items() if not named(mocked | {*shared}, name)}
    _put(top, "mocks", shared)
    for name in mocked:
        stated[name] = items.get(named(items, name) or "")


def _difference(factory: Factory, key: str, under: Json, before: Json, items: Json) -> Json:
    """What makes `items` of `under`. An item that the environment stated `before` stays in it."""
    ignored = _left_out(factory, under) if key == "bindings" else {}
    lower = {key_of(name): value for name, value in under.items() if name not in ignored}
    has, stated = ({key_of(name) for name in each} for each in (items, before))
    over: Json = {name: None for name in under if key_of(name) in lower.keys() - has}
    for name, value in items.items():
        below = lower.get(key_of(name))
        if isinstance(sections()[key], registry.OptionSection) and isinstance(below, dict):
            options = dict.fromkeys(below) | value
            changed = {
                option: each for option, each in options.items() if each != below.get(option)
            }
            if changed:
                over[name] = changed
        elif key_of(name) in stated or not same(below, value):
            over[name] = value
    return over


def _items(
    factory: Factory, key: str, written: Json, for_admin: bool, *, in_environment: bool
) -> Json:
    section = sections()[key]
    if isinstance(section, registry.OptionSection):
        return section.stated(factory, written, in_environment=in_environment)
    items = section.items(factory)
    if key == "bindings":
        return {
            name: bindings.shown(target) if for_admin else secrets.MASK
            for name, target in items.items()
        }
    if key == "mocks":
        # A made-up token that the file has already stays in it.
        return {
            name: outcome if same(outcome, written.get(name)) else secrets.mask(outcome)
            for name, outcome in items.items()
        }
    return items


def _left_out(factory: Factory, written: Json) -> Json:
    """A sandbox never had these top-level bindings, so it has not removed them either."""
    if not factory.sandbox:
        return {}
    return {
        name: target
        for name, target in written.items()
        if isinstance(target, str)
        and (secrets.MASK in target or bindings.way_out(target, factory.name))
    }


def _put(settings: Json, key: str, value: Any) -> None:
    if value:
        settings[key] = value
    else:
        settings.pop(key, None)


def is_sound(written: Any) -> bool:
    """Whether it has the shape that `of` relies on."""
    offered = written.get(environments.KEY, {}) if isinstance(written, dict) else None
    return isinstance(offered, dict) and all(
        isinstance(level, dict)
        and all(
            isinstance(level.get(key), dict | None) for key in (*sections(), "globalParameters")
        )
        for level in (written, *offered.values())
    )
