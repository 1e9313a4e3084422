"""What every Headrace command shares."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.core.management.base import BaseCommand, CommandError, OutputWrapper
from django.db import DatabaseError, OperationalError
from django.db.migrations.exceptions import MigrationSchemaMissing

from factory import escapes
from factory.access import variables
from factory.encryption import WrongKey
from factory.errors import Refused
from factory.site import home, membership

_COLOUR = re.compile(r"(\x1b\[(?:3\d;)?(?:3\d|0|1)m)")


class Output(OutputWrapper):
    """Stored text neither fails to print nor drives the terminal. Django's colours pass."""

    def write(self, msg: str = "", *args: Any, **options: Any) -> None:
        pieces = _COLOUR.split(msg)
        pieces[::2] = map(escapes.printable, pieces[::2])
        super().write("".join(pieces), *args, **options)


@contextmanager
def reported() -> Iterator[None]:
    try:
        yield
    except Refused as refusal:
        raise CommandError(refusal.message) from refusal
    except (DatabaseError, MigrationSchemaMissing) as error:
        if membership.is_overtaken():
            raise CommandError(membership.LATER) from error
        if not isinstance(error, OperationalError | MigrationSchemaMissing):
            raise
        raise CommandError(f"The database cannot be used: {error}") from error
    except (OSError, WrongKey) as error:
        raise CommandError(str(error)) from error
    except KeyboardInterrupt:
        raise CommandError("Interrupted.", returncode=130) from None


class Command(BaseCommand):
    """Prepares the home, and reports refusals on standard error without a traceback."""

    needs_home = True
    requires_system_checks = ()
    suppressed_base_arguments = {"--force-color", "--pythonpath", "--settings", "--version"}

    def execute(self, *args: Any, **options: Any) -> str | None:
        self.stdout = Output(options.pop("stdout", None) or sys.stdout)
        self.stderr = Output(options.pop("stderr", None) or sys.stderr)
        self.stderr.style_func = self.style.ERROR
        with reported():
            if self.needs_home:
                for sentence in variables.idle_limits():
                    self.stderr.write(sentence)
                home.prepare()
            return super().execute(*args, **options)

    def write_json(self, value: Any) -> None:
        self.stdout.write(escapes.dumps(value))
