"""Options and greetings that the server commands share."""

import argparse

from django.conf import settings

from factory.access.first_run import sign_in_path

MAX_WORKERS = 512


def add_address(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--host", default=settings.HOST, help="address to listen on (%(default)s)")
    parser.add_argument("--port", type=int, default=8000, help="port to listen on (%(default)s)")


def add_workers(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--workers",
        type=_worker_count,
        default=settings.Q_CLUSTER["workers"],
        help="how many activities may do I/O at once (%(default)s)",
    )


def _worker_count(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= MAX_WORKERS:
        raise argparse.ArgumentTypeError(f"must be a number from 1 to {MAX_WORKERS}")
    return int(text)


def greeting() -> str:
    lines = [f"Headrace is serving at {settings.PUBLIC_URL}/ (Ctrl-C stops it)."]
    if path := sign_in_path():
        lines.append(f"Sign in with this one-time link: {settings.PUBLIC_URL}{path}")
    return "\n".join(lines)
