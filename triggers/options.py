"""What headrace.json says of triggers: their options, and whether they are started."""

from collections.abc import Iterator
from typing import Any

from django.db import transaction

from factory.catalog import changes
from factory.catalog.history import loads
from factory.catalog.problems import refuse_errors, stored_siblings
from factory.catalog.registry import OptionSection
from factory.definitions.base import Json, Problem, describe, member, warning
from factory.definitions.siblings import Siblings
from factory.models import Factory, key_of
from factory.text import listed
from triggers import kinds, lifecycle, settings
from triggers.definition import OPTIONS_KIND
from triggers.models import Missed, Overlap, Trigger, TriggerState

DEFAULT_OPTIONS = {"overlap": Overlap.ALLOW.value, "missed": Missed.SKIP.value}
STARTED = "started"
_UNSET = DEFAULT_OPTIONS | {STARTED: False}


class OptionsSection(OptionSection):
    """headrace.json's `"triggers": {name: {"overlap": ..., "missed": ..., "started": true}}`."""

    kind = OPTIONS_KIND

    def check(self, value: Any, siblings: Siblings) -> Iterator[Problem]:
        if not isinstance(value, dict):
            yield Problem("triggers", f"must be an object, not {describe(value)}")
            return
        for name, options in value.items():
            path, properties = f"triggers.{name}", siblings.properties("trigger", name)
            if not isinstance(options, dict):
                yield Problem(path, f"must be an object, not {describe(options)}")
            elif properties is None:
                yield warning(path, "is ignored, as there is no trigger of this name")
            else:
                yield from _option_problems(path, options, member(properties, "type"))
                # An environment that is not the chosen one is not among the siblings.
                if stated := settings.stated_for(name, siblings):
                    yield from settings.problems(name, {"properties": properties}, stated, siblings)

    def put(self, factory: Factory, name: str, value: Any) -> None:
        if trigger := factory.triggers.filter(key=key_of(name)).first():
            stated = _by_name(value)
            if self.replaces(value):
                shared = {
                    name: _word(stated.get(name, usual)) for name, usual in DEFAULT_OPTIONS.items()
                }
                own = settings.among(stated, kinds.kind_of(trigger.type))
                if shared != _options_of(trigger):
                    lifecycle.set_options(trigger, **shared)
                if own or trigger.settings:
                    settings.change(trigger, own)
            if STARTED in stated:
                _set_started(trigger, _word(stated[STARTED]) == "true")

    def items(self, factory: Factory) -> Json:
        triggers = factory.triggers.exclude(**DEFAULT_OPTIONS, settings=None).defer("plan")
        return {trigger.name: stated_options(trigger) for trigger in triggers.order_by("key")}

    def replaces(self, value: Any) -> bool:
        """Saying only whether it is started leaves its options as they are."""
        return list(_by_name(value)) != [STARTED]

    def merged(self, under: Any, over: Any) -> Any:
        if not isinstance(over, dict):
            return over
        return {
            name: _UNSET.get(name) if choice is None else choice
            for name, choice in (_by_name(under) | _by_name(over)).items()
        }

    def undone(self, value: Any) -> Any:
        stated = _by_name(value)
        return {name: _UNSET.get(name) for name in stated if name != STARTED or stated[name]}

    def stated(self, factory: Factory, written: Json, *, in_environment: bool) -> Json:
        # At the top level, `started` would start the triggers of every copy of the factory.
        items = self.items(factory)
        said = {key_of(name) for name, each in written.items() if STARTED in _by_name(each)}
        for trigger in factory.triggers.order_by("key"):
            if trigger.key in said or (in_environment and trigger.started):
                items.setdefault(trigger.name, {})[STARTED] = trigger.started
        return items


class StartedTriggers:
    """So that a plan names the triggers that a load starts or stops, and an undo reverses that."""

    kind = "triggerState"

    def items(self, factory: Factory) -> Json:
        started = factory.triggers.filter(state=TriggerState.STARTED).order_by("key")
        return dict.fromkeys(started.values_list("name", flat=True), STARTED)

    def put(self, factory: Factory, name: str, value: Any) -> None:
        if trigger := factory.triggers.filter(key=key_of(name)).first():
            _set_started(trigger, value is not None)


def stated_options(trigger: Trigger) -> Json:
    shared = {name: x for name, x in _options_of(trigger).items() if x != DEFAULT_OPTIONS[name]}
    return shared | (trigger.settings or {})


@transaction.atomic
def replace_options(trigger: Trigger, options: Json) -> None:
    """As its item in a headrace.json would."""
    factory, section = trigger.factory, OptionsSection()
    changes.lock(factory)
    siblings = stored_siblings(factory)
    siblings.add(OPTIONS_KIND, trigger.name, options)
    refuse_errors("The body", section.check({trigger.name: options}, siblings), trigger.name)
    with loads.watching(factory):
        section.put(factory, trigger.name, options)
        settings.verify(factory, factory.triggers.filter(pk=trigger.pk))


def _set_started(trigger: Trigger, started: bool) -> None:
    if started:
        lifecycle.start(trigger)
    else:
        lifecycle.stop(trigger)


def _by_name(options: Any) -> Json:
    """With each option spelled as it is exported."""
    own = {_word(name): name for kind in kinds.registered() for name in kind.settings.names()}
    given = options if isinstance(options, dict) else {}
    return {own.get(_word(name), _word(name)): choice for name, choice in given.items()}


def _option_problems(path: str, options: Json, type_name: object) -> Iterator[Problem]:
    kind = kinds.kind_of(type_name)
    allowed = [*kind.options, *kind.settings.names()]
    for name, choice in options.items():
        if _word(name) == STARTED:
            if not isinstance(choice, bool):
                yield Problem(f"{path}.{name}", f"must be true or false, not {describe(choice)}")
        elif _word(name) not in map(_word, allowed):
            has = f"has only {listed(allowed)}" if allowed else "has none"
            yield Problem(f"{path}.{name}", f"is not an option: a {type_name} {has}")
        elif _word(name) in kind.options and _word(choice) not in (
            choices := lifecycle.OPTIONS[_word(name)].values
        ):
            yield Problem(
                f"{path}.{name}", f"must be one of {', '.join(choices)}, not {describe(choice)}"
            )


def _options_of(trigger: Trigger) -> dict[str, str]:
    return {name: getattr(trigger, name) for name in DEFAULT_OPTIONS}


def _word(value: object) -> str:
    return str(value).strip().casefold()
