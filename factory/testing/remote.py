"""The process that holds a test's sandbox, and calling it."""

import os
import socket
import subprocess
import sys
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any

# It must reach nothing of the user's own Headrace or Django.
_NOT_PASSED_ON = ("HEADRACE_", "DATABASE_URL", "DJANGO_SETTINGS_MODULE")
_PASSED_ON = ("HEADRACE_SANDBOX_HOSTS", "HEADRACE_COPY_")


class SandboxError(Exception):
    """The sandbox refused what a test asked of it."""


class Remote:
    def __init__(self) -> None:
        ours, theirs = socket.socketpair()
        environment = {
            name: value
            for name, value in os.environ.items()
            if name.startswith(_PASSED_ON) or not name.startswith(_NOT_PASSED_ON)
        }
        with theirs:
            # With -P, a repository's own folder `factory` is not taken for our package.
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "triggers.simulation.serve", str(theirs.fileno())],
                env=environment,
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
            )
        self._connection = Connection(ours.detach())
        self.is_open = True
        self._is_busy = False

    def call(self, method: str, *arguments: Any, answer: Callable[[int, Any], Any]) -> Any:
        """Meanwhile the sandbox may ask for a mock's answer."""
        __tracebackhide__ = True
        if self._is_busy or not self.is_open:
            raise SandboxError(
                "A mock cannot use the sandbox, and nothing can once it has stopped."
            )
        self._connection.send((method, arguments))
        self._is_busy = True
        try:
            while (reply := self._connection.recv())[0] == "ask":
                self._connection.send(answer(*reply[1:]))
        except BaseException as error:  # such as a test's timeout, which leaves it in mid-run
            self.close(at_once=True)
            if isinstance(error, EOFError | ConnectionError):
                raise SandboxError("The sandbox's process has ended.") from None
            raise
        finally:
            self._is_busy = False
        if reply[0] == "refused":
            raise SandboxError(reply[1])
        return reply[1]

    def close(self, *, at_once: bool = False) -> None:
        if self.is_open:
            self.is_open = False
            self._connection.close()
            if at_once:
                self._process.terminate()
            try:
                self._process.wait(10)
            except subprocess.TimeoutExpired:
                self._process.kill()
                self._process.wait()
