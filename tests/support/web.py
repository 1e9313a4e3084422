"""A small HTTP server on loopback that keeps connections alive and records what it is sent."""

import json
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Received:
    method: str
    path: str
    headers: Message
    body: bytes
    port: int  # the client's, which tells connections apart

    @property
    def json(self):
        return json.loads(self.body)


class Endpoint(ThreadingHTTPServer):
    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.received = []
        self.answers = []

    def answer(self, body=b"", status=200, **headers):
        """Queue an answer; the last one is repeated. `body` may be a function to call first."""
        self.answers.append((body, status, {k.replace("_", "-"): v for k, v in headers.items()}))

    @property
    def paths(self):
        return [request.path for request in self.received]

    def handle_error(self, request, client_address):
        pass  # clients hang up on purpose


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def respond(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Received(self.command, self.path, self.headers, sent, self.client_address[1])
        self.server.received.append(request)
        answers = self.server.answers or [(b"", 200, {})]
        body, status, headers = answers.pop(0) if len(answers) > 1 else answers[0]
        body = body(request) if callable(body) else body
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_DELETE = do_GET = do_PATCH = do_POST = do_PUT = respond

    def log_message(self, *arguments):
        pass


@contextmanager
def serving(tls=None):
    with Endpoint(tls) as endpoint:
        threading.Thread(target=endpoint.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield endpoint
        finally:
            endpoint.shutdown()
