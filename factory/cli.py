"""The `headrace` program, which is also `manage.py`."""

import gc
import io
import os
import sys
from importlib.metadata import version

import django
from django.core.management import (
    CommandError,
    execute_from_command_line,
    get_commands,
    load_command_class,
)

# Django's own commands that open the database. Ours say so with `Command.needs_home`.
NEED_TABLES = {"axes_reset", "changepassword", "createsuperuser", "dbshell", "dumpdata", "shell"}
NEED_FOLDER = {"makemigrations", "migrate", "showmigrations"}


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "factory.settings")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a plan quotes users' text
    command = sys.argv[1] if len(sys.argv) > 1 else ""
    if command in {"version", "--version"}:
        print(version("headrace"))
        return
    if sys.argv[1:] in ([], ["help"], ["--help"], ["-h"]):
        print(_overview())
        return
    if sys.argv[1:] == ["health"]:  # asked twice a minute, so it is spared starting Django
        from factory.settings import HOME
        from factory.site import presence

        presence.report(HOME)
        return
    # What starting makes is no garbage, and walking it again and again takes a fifth of the time.
    gc.disable()
    try:
        django.setup()
    except (SystemExit, OSError) as error:
        if command != "doctor":
            raise
        from factory.doctor import report

        findings = report.of_unusable_settings(error)
        sys.exit(report.show(findings, print, as_json="--json" in sys.argv))
    gc.freeze()
    gc.enable()
    if command in NEED_TABLES | NEED_FOLDER:
        _prepare(migrate=command in NEED_TABLES)
    execute_from_command_line()


def _prepare(*, migrate: bool) -> None:
    from factory.site import command, home

    try:
        with command.reported():
            home.prepare(migrate=migrate)
    except CommandError as error:
        sys.exit(str(error))


def _overview() -> str:
    """Django's own overview would bury these commands among fifty others."""
    django.setup()
    lines = [
        f"  {name:16}{load_command_class(app, name).help.partition('. ')[0].rstrip('.')}"
        for name, app in sorted(get_commands().items())
        if app.partition(".")[0] in ("factory", "runs", "triggers")
    ]
    more = "`headrace help COMMAND` explains one. `headrace help --commands` lists Django's too."
    return "\n".join(["Usage: headrace COMMAND", "", *lines, "", more])
