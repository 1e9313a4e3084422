"""Where workers get their django-q2 tasks."""

import time
import uuid
from collections.abc import Callable
from typing import Any

from django.utils import timezone
from django_q.brokers.orm import ORM
from django_q.monitor import save_task
from django_q.signing import BadSignature, SignedPackage

from runs.engine import claims
from runs.engine.task_context import TaskContext

Task = dict[str, Any]


class Broker(ORM):  # type: ignore[misc]
    """Attempts are claimed from their own rows, with no prefetch and no visibility timeout.

    What `async_task` and `Schedule` enqueue stays in django-q2's table.
    """

    def claim(
        self, owner: str, root: uuid.UUID | None, after: TaskContext | None
    ) -> TaskContext | None:
        return claims.claim(owner, root, after=after)

    def next_enqueued(self) -> Task | None:
        for ack_id, payload in self.dequeue() or ():
            try:
                return {**SignedPackage.loads(payload), "ack_id": ack_id}
            except (TypeError, BadSignature):
                self.fail(ack_id)
        return None

    def settle(self, task: Task) -> None:
        """What django-q2's monitor would do with a result."""
        save_task(task, self)
        self.acknowledge(task["ack_id"])


def task_for(function: Callable[..., object], *args: Any) -> Task:
    return {
        "name": str(time.monotonic_ns()),
        "func": function,
        "args": args,
        "kwargs": {},
        "started": timezone.now(),
        "timeout": -1,  # the attempt has a deadline of its own
        "sync": True,  # or django-q2 would test the connection before every task
    }
