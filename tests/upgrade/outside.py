"""The world outside the factory: a loopback server that sees each real effect."""

import re
import threading
from contextlib import contextmanager
from dataclasses import dataclass

from pytest_httpserver import HTTPServer
from werkzeug import Response


@dataclass
class Call:
    path: str
    password: str | None
    json: dict | None


class Outside:
    """Until `recover`, it leaves some paths unanswered, and fails others."""

    def __init__(self, url, held, failing):
        self.url, self.held, self.failing = url, held, failing
        self.calls = []
        self._recovered = threading.Event()

    @property
    def paths(self):
        return [call.path for call in self.calls]

    def sent_to(self, path):
        return [call for call in self.calls if call.path == path]

    def recover(self):
        self._recovered.set()

    def answer(self, request):
        path, password = request.path[1:], request.authorization and request.authorization.password
        self.calls.append(Call(path, password, request.get_json(force=True, silent=True)))
        if path in self.held:
            self._recovered.wait()
        fails = path in self.failing and not self._recovered.is_set()
        return Response("{}", 503 if fails else 200, content_type="application/json")


@contextmanager
def outside_world(held, failing):
    with HTTPServer("127.0.0.1", threaded=True) as server:
        outside = Outside(f"http://127.0.0.1:{server.port}", held, failing)
        server.expect_request(re.compile("/")).respond_with_handler(outside.answer)
        try:
            yield outside
        finally:
            outside.recover()
