"""How the higher apps take part in the catalog. They register in `AppConfig.ready`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any, Protocol

from factory.definitions.base import Json, Problem
from factory.definitions.pipelines import Activity
from factory.definitions.siblings import Siblings

if TYPE_CHECKING:
    from factory.connectors.foresight import Foresight
    from factory.models import Definition, Factory


@dataclass(frozen=True)
class Change:
    """Who changes definitions. With `in_place`, a started trigger may change; REST says no."""

    by: str = ""
    in_place: bool = True
    # A load deletes what its source lacks, which nobody has asked for by name. It stores the
    # items of headrace.json after the definitions, so the two may disagree until `verifiers` run.
    pruning: bool = False


class KindHandler:
    """Another app's say in one kind of definition. Override what you need.

    `saved` and `deleting` run inside the transaction, and may raise Refused to undo it.
    """

    def check(self, name: str, document: Json, siblings: Siblings) -> Iterable[Problem]:
        """`document["properties"]` is an object. Missing references are already reported."""
        return ()

    def lock(self, factory: "Factory") -> None:
        """Definitions of several kinds are about to change: lock what must be locked first."""

    def saved(self, definition: "Definition", change: Change) -> None:
        """It is new or changed, or was sent without `in_place`. A load writes all rows first."""

    def deleting(self, definition: "Definition", change: Change) -> None:
        """Its row is about to go."""


@dataclass(frozen=True)
class Rename:
    """A definition gets another name."""

    factory: "Factory"
    kind: str
    old: str
    new: str
    # It will be rolled back, so history, which may be long, need not follow.
    dry: bool = False

    @property
    def old_key(self) -> str:
        return self.old.casefold()

    @property
    def new_key(self) -> str:
        return self.new.casefold()

    @property
    def is_other_key(self) -> bool:
        """Whether more changes than its letter case."""
        return self.old_key != self.new_key

    def of(self, name: str) -> str:
        """What a name of this kind becomes."""
        return self.new if name.casefold() == self.old_key else name


class Follower:
    """Another app's rows that go by the names of definitions. All triggers are locked."""

    def check(self, rename: Rename) -> None:
        """Raise Refused if it cannot be done rightly. Nothing has changed yet."""

    def follow(self, rename: Rename) -> None:
        """Definitions have been rewritten, and no `KindHandler` has heard of it yet."""

    def check_parameter(self, factory: "Factory", kind: str, name: str, parameter: str) -> None:
        """Raise Refused if this parameter cannot lose its name now."""


class Part(Protocol):
    """Named items that a factory holds beside its definitions, such as its mocks."""

    # What a plan calls one of them.
    kind: str

    def items(self, factory: "Factory") -> Json:
        """Each one's value by its name, secrets included."""

    def put(self, factory: "Factory", name: str, value: Any) -> None:
        """Make the item so, or remove it for None. Called after the definitions are saved."""


class Section(Part, Protocol):
    """A part whose items stand under a top-level key of headrace.json."""

    def check(self, value: Any, siblings: Siblings) -> Iterable[Problem]:
        """Paths start with the section's key."""


class OptionSection(ABC):
    """A section whose items are sets of options, which an environment replaces one by one."""

    @abstractmethod
    def merged(self, under: Any, over: Any) -> Any:
        """Either may be None, or of the wrong type, which is for the section's check to say."""

    @abstractmethod
    def replaces(self, value: Any) -> bool:
        """Whether putting it takes the place of the stored item."""

    @abstractmethod
    def undone(self, value: Any) -> Any:
        """The item that takes back what `value` has set."""

    @abstractmethod
    def stated(self, factory: "Factory", written: Json, *, in_environment: bool) -> Json:
        """The items for an export, which replace those that are `written` in the file."""


# Raises, or notes, what an activity is sure to be refused. It is also given the activity's own
# JSON, evaluated as far as can be. Not asked about inactive or mocked ones.
Check = Callable[[Activity, Json, "Foresight"], None]

kinds: dict[str, KindHandler] = {}
sections: dict[str, Section] = {}
parts: list[Part] = []
checks: list[Check] = []
followers: list[Follower] = []
# By the kind of definition: what another app needs of one, given its name and its siblings.
demands: dict[str, Callable[[str, Siblings], Iterable[Problem]]] = {}
# Each may refuse what a load or an undo has made of a factory, once all of it is stored.
verifiers: list[Callable[["Factory"], None]] = []
# Each says what Azure would do otherwise with a factory's export, as it ignores headrace.json.
cautions: list[Callable[["Factory"], Iterable[str]]] = []
# Each ends an app's work for a factory, in the transaction that deletes it. None touches history.
closers: list[Callable[["Factory", datetime], None]] = []


def handler(kind: str) -> KindHandler:
    return kinds.get(kind) or KindHandler()


def verify(factory: "Factory") -> None:
    for verifier in verifiers:
        verifier(factory)
