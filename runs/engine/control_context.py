"""What a control activity sees of its attempt, each time that the loop advances it."""

from datetime import timedelta
from typing import TYPE_CHECKING, Any

from factory.definitions.masks import UNSET, refuse_unset
from factory.definitions.secrets import telling_values, unset_secrets
from factory.errors import Refused
from factory.expressions import NO_ITEM, Chance, ExpressionError, Scope, evaluate
from factory.models import Mock, document_of, key_of
from runs.engine import activity_types, debug, dispatch, mocks
from runs.engine.activity_types import ActivityError, Control, Later, Task
from runs.engine.batch import payload
from runs.engine.outcomes import Outcome
from runs.engine.plan import Node
from runs.engine.rerun import earlier, keeping
from runs.engine.results import fail, succeed
from runs.engine.scopes import activity_values
from runs.models import ActivityRun

if TYPE_CHECKING:
    from runs.engine.body import Body


class ControlContext:
    def __init__(self, body: "Body", node: Node, attempt: ActivityRun) -> None:
        self.body = body
        self.node = node
        self.attempt = attempt
        self.activity = node.activity
        self.execution = body.execution
        self.run = body.execution.run
        self.now = body.execution.now
        self.pipeline_values = body.execution.pipeline_values
        self.chance = Chance()
        self.gaps: set[str] = set()  # see `Scope.gaps`
        self.first = False
        # In a rerun, what this activity did last time, if what it depends on is as it was.
        self.before: ActivityRun | None = None
        self.read_secure_output = False

    # What the engine calls

    def start(self, before: ActivityRun | None, *, may_keep: bool) -> None:
        self.first, self.before = True, before
        if not (may_keep and keeping.begin(self)):
            self.take()

    def resume(self) -> None:
        attempt, kind = self.attempt, activity_types.find(self.attempt.type)
        if (isinstance(kind, Task) and not attempt.mocked) or mocks.script_of(attempt):
            dispatch.resume(self)
        elif not attempt.finished:
            holds_others = isinstance(kind, Control) and kind.container and not attempt.mocked
            due = attempt.wake_at is not None and attempt.wake_at <= self.now
            if holds_others or due or attempt.callback is not None:
                self.take()

    def take(self) -> None:
        attempt = self.attempt
        was = (dict(attempt.state or {}), attempt.reason)
        try:
            result = self._call()
        except ExpressionError as error:
            # The message quotes the expression, which may give a literal to a SecureString.
            self.run.keep_secrets(
                telling_values(document_of(self.run.version_id), self.run.siblings)
            )
            secret = self.read_secure_output or attempt.secure_input
            shown = error.sparing(self.run.secrets)
            self._fail(ActivityError(shown.redacted if secret else str(shown), "InvalidTemplate"))
        except Refused as refusal:
            self._fail(ActivityError(refusal.message, refusal.code))
        except ActivityError as error:
            self._fail(error)
        else:
            if isinstance(result, Later):
                attempt.reason = result.reason
                if result.seconds is not None:
                    attempt.wake_at = self.now + timedelta(seconds=result.seconds)
            elif result is not None:
                succeed(attempt, result, self.now)
        keeping.follow(self)
        if attempt.finished or attempt.wake_at or was != (attempt.state or {}, attempt.reason):
            self.execution.batch.touch(attempt)

    def _call(self) -> dict[str, Any] | Later | None:
        if self.first:
            self._begin()
        script = mocks.script_of(self.attempt)
        if self.attempt.mocked and not script:
            return mocks.advance(self)
        match script or activity_types.find(self.activity.type):
            case Control() as control:
                return control.advance(self)
            case Task() as task:
                dispatch.start(self, task)
                return None
        raise ActivityError(
            f"Headrace cannot execute activities of type {self.activity.type}. "
            f"Give '{self.activity.name}' a mock to run the pipeline around it.",
            "UnsupportedActivity",
        )

    def _begin(self) -> None:
        if self.node.unknown_needs:
            raise ActivityError(
                f"It depends on '{self.node.unknown_needs[0]}', but no activity beside it has "
                "that name."
            )
        self.attempt.mocked = bool(self.mock or mocks.script_of(self.attempt))
        debug.refuse_other_effects(self)
        if self.mock:
            self.run.keep_secrets(telling_values([self.mock.output, self.mock.error]))
        if self.node.faults and not self.attempt.mocked:
            raise ActivityError(" ".join(self.node.faults))
        if not self.attempt.mocked:
            refuse_unset("The activity", self.node.unset_secrets)
        if self.activity.user_properties:
            self.attempt.user_properties = dispatch.user_properties(self)
            self.chance = Chance()

    def _fail(self, error: ActivityError) -> None:
        fail(self.attempt, error, self.now, self.run.secrets)
        self.attempt.retryable = False

    # What a control activity calls

    @property
    def state(self) -> dict[str, Any]:
        """Kept between calls. Replace its members instead of changing them in place."""
        if self.attempt.state is None:
            self.attempt.state = {}
        state: dict[str, Any] = self.attempt.state
        return state

    @property
    def mock(self) -> Mock | None:
        return self.execution.batch.mock(self.run, self.node.key)

    @property
    def input(self) -> Any:
        return payload(self.attempt, "input")

    def evaluate(self, value: Any, item: Any = NO_ITEM) -> Any:
        scope = Scope(
            pipeline=self.pipeline_values,
            variables=self.execution.variables,
            activity=self._activity,
            item=self.body.item if item is NO_ITEM else item,
            trigger=self.execution.trigger_values,
            chance=self.chance,
            gaps=self.gaps,
        )
        return evaluate(value, scope)

    def properties(self, *names: str) -> dict[str, Any]:
        """These `typeProperties`, or all, evaluated on the first call and recorded as the input."""
        if self.input is None:
            given = self.activity.type_properties
            chosen = {name: given[name] for name in names or given if name in given}
            self.attempt.input = keeping.evaluated(self, lambda: self.evaluate(chosen))
            # An expression may give a whole object, without reading the member that is unset.
            if not self.attempt.mocked and UNSET in str(self.attempt.input):
                refuse_unset("The activity's input", unset_secrets(self.attempt.input))
        properties: dict[str, Any] = self.input
        return properties

    def run_body(self, name: str, iteration: int = 0, item: Any = NO_ITEM) -> Outcome | None:
        """Advance one of this container's lists of activities."""
        body = self.body.inner(self, name, iteration, item, earlier.inside(self, iteration))
        if outcome := body.advance():
            earlier.follow_pass(self, body)
        return outcome

    def forget(self, iteration: int) -> None:
        """No expression will refer to this iteration's activities again."""
        self.execution.retire(self.attempt.activity_run_id, iteration)

    def _activity(self, name: str) -> dict[str, Any]:
        key = key_of(name)
        own = self.activity.type == "Until" and key in self.node.inner_keys
        if not own and key not in self.node.visible:
            known = any(key_of(other.name) == key for other in self.run.pipeline.walk())
            raise ExpressionError(
                f"The activity '{name}' may not have ended yet, so '{self.activity.name}' cannot "
                "use it. Make it depend on that activity."
                if known
                else f"The pipeline has no activity named '{name}'."
            )
        inside = self.execution.search({self.node.key: self.attempt}, key) if own else None
        attempt = inside or self.body.find(key)
        self.read_secure_output |= bool(attempt and attempt.secure_output)
        return activity_values(self.run, name, attempt)
