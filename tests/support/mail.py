"""An SMTP server on loopback that keeps what it is sent."""

import email
import email.policy
from contextlib import contextmanager

from aiosmtpd.controller import Controller

from tests.support.product import free_port


class Mailbox:
    def __init__(self):
        self.port = free_port()
        self.address = (
            f"mailto://127.0.0.1:{self.port}?from=headrace@example.com&to=ops@example.com"
        )
        self.messages = []

    async def handle_DATA(self, server, session, envelope):
        self.messages.append(
            email.message_from_bytes(envelope.content, policy=email.policy.default)
        )
        return "250 OK"

    @property
    def subjects(self):
        return [message["Subject"] for message in self.messages]


@contextmanager
def receiving_mail(**options):
    mailbox = Mailbox()
    controller = Controller(
        mailbox, "127.0.0.1", mailbox.port, server_hostname="test", ready_timeout=60, **options
    )
    controller.start()
    try:
        yield mailbox
    finally:
        controller.stop()
