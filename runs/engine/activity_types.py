"""What an activity type is: a function that returns its output, waits, or raises."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar

from django.conf import settings

from factory.modules import import_modules

if TYPE_CHECKING:
    from runs.engine.control_context import ControlContext
    from runs.engine.prospect import Prospect
    from runs.engine.task_context import TaskContext

Output = dict[str, Any]
# Raises, or notes with its resolver, what the activity is sure to be refused. For readiness.
Check = Callable[["Prospect"], object]

MAX_OUTPUT_BYTES = 4 * 1024 * 1024
MAX_ITEMS = 100_000


class ActivityError(Exception):
    """Fails the attempt with a message for the user."""

    def __init__(
        self,
        message: str,
        code: str = "BadRequest",
        *,
        output: Output | None = None,
        retryable: bool = True,
    ) -> None:
        super().__init__(message)
        self.message = message
        self.code = code
        self.output = output
        self.retryable = retryable


@dataclass(frozen=True)
class Later:
    """Not finished: call again after `seconds`, or when something else wakes the activity."""

    seconds: float | None = None
    reason: str = ""
    state: dict[str, Any] = field(default_factory=dict)  # a task's `context.state` on its next call


@dataclass(frozen=True)
class Control:
    """Runs in the loop, so it may touch nothing but the database."""

    advance: Callable[["ControlContext"], Output | Later]
    # Whether a partial rerun goes through it again, to reach the activities inside.
    container: bool = False
    # Whether a partial rerun applies it again, with its earlier input, to rebuild variables.
    replayed: bool = False
    check: Check | None = None


@dataclass(frozen=True)
class Task:
    """Runs on a worker."""

    run: Callable[["TaskContext"], Output | Later]
    check: Check | None = None
    # For types whose timeout is `typeProperties.timeout`, not the policy's: its default.
    own_timeout: timedelta | None = None
    # Whether it, or its connector, calls `before_effect`. If not, all of it counts as an effect.
    marks_effects: bool = False
    # For types that Azure runs on an integration runtime: the `activityType` on its bill.
    billed_as: str = ""


registry: dict[str, Control | Task] = {}

F = TypeVar("F", bound=Callable[..., Output | Later])


def control(
    type_name: str, *, container: bool = False, replayed: bool = False, check: Check | None = None
) -> Callable[[F], F]:
    def register(function: F) -> F:
        registry[type_name.lower()] = Control(function, container, replayed, check)
        return function

    return register


def task(
    *type_names: str,
    check: Check | None = None,
    own_timeout: timedelta | None = None,
    marks_effects: bool = False,
    billed_as: str = "",
) -> Callable[[F], F]:
    def register(function: F) -> F:
        for type_name in type_names:
            registry[type_name.lower()] = Task(
                function, check, own_timeout, marks_effects, billed_as
            )
        return function

    return register


def find(type_name: str) -> Control | Task | None:
    load()
    return registry.get(type_name.lower())


@cache
def load() -> None:
    import_modules(*settings.ACTIVITY_PACKAGES)
