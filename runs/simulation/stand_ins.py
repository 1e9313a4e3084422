"""A test's mocks of activities and of HTTP addresses. The test's process gives their answers."""

import io
import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from http.client import responses
from typing import Any

from urllib3 import HTTPResponse

from factory.connectors.http import client
from factory.definitions.base import Json
from factory.errors import Refused
from factory.models import Definition, Factory, key_of
from factory.testing.records import Fail, Request
from runs.engine import mocks
from runs.engine.activity_types import ActivityError, Later, Output, Task
from runs.engine.task_context import TaskContext
from runs.simulation import alone

# Takes a mock's number and its input. Gives None if the mock itself has raised an error.
Ask = Callable[[int, Any], Any]


class Abandoned(BaseException):
    """The test has failed inside a mock, so its run need not go on."""


def _output(answer: Json | Fail) -> Output:
    if isinstance(answer, Fail):
        raise ActivityError(answer.message, answer.code)
    return answer


class StandIns(AbstractContextManager["StandIns"]):
    def __init__(self, factory: Factory, ask: Ask) -> None:
        self.factory, self._ask = factory, ask
        self._addresses: list[tuple[re.Pattern[str], bool, str, int]] = []

    def __exit__(self, *_: Any) -> None:
        mocks.scripted.clear()
        client.stand_in = None

    def _answer(self, number: int, given: Any) -> Any:
        if (answer := self._ask(number, given)) is None:
            raise Abandoned
        return answer

    def for_activity(self, name: str, number: int, seconds: float) -> None:
        def run(context: TaskContext) -> Output | Later:
            if seconds and not context.state:
                return Later(seconds, "The mock is taking its time.", {"waited": True})
            return _output(self._answer(number, context.properties))

        for pipeline, activity in alone.named(self.factory, name):
            if activity.bodies:
                raise Refused(
                    f"'{activity.name}' is a {activity.type}. Mock the activities inside it."
                )
            mocks.scripted[pipeline.key, key_of(activity.name)] = Task(run, marks_effects=True)

    @contextmanager
    def fixed(self, pipeline: Definition, outputs: dict[str, Json | Fail]) -> Iterator[None]:
        before = dict(mocks.scripted)
        for name, output in outputs.items():
            alone.named(self.factory, f"{pipeline.name}/{name}")
            task = Task(lambda _, output=output: _output(output), marks_effects=True)  # type: ignore[misc]
            mocks.scripted[pipeline.key, key_of(name)] = task
        try:
            yield
        finally:
            mocks.scripted.clear()
            mocks.scripted.update(before)

    def for_address(self, url: str, method: str, number: int) -> None:
        pattern = re.compile(
            ".*".join(map(re.escape, url.rstrip("/").split("*"))) + "/?", re.IGNORECASE
        )
        self._addresses.insert(0, (pattern, "?" in url, method, number))
        client.stand_in = self._for_request

    def _for_request(self, request: client.Request) -> Callable[[], HTTPResponse] | None:
        for pattern, has_query, method, number in self._addresses:
            url = request.url if has_query else request.url.partition("?")[0]
            if method in ("", request.method) and pattern.fullmatch(url):
                return partial(self._respond, request, number)
        return None

    def _respond(self, request: client.Request, number: int) -> HTTPResponse:
        headers = {name.lower(): value for name, value in request.headers.items()}
        answer = self._answer(
            number, Request(request.method, request.url, headers, request.body or b"")
        )
        body = answer.body.encode() if isinstance(answer.body, str) else answer.body
        reason = responses.get(answer.status, "")
        return HTTPResponse(
            io.BytesIO(body), answer.headers, answer.status, reason=reason, preload_content=False
        )
