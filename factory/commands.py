"""What every Headrace command shares."""

import json
from typing import Any

from django.core.management.base import BaseCommand, CommandError
from django.db import OperationalError

from factory import home
from factory.errors import Refused


class Command(BaseCommand):
    """Prepares the home, and reports refusals on standard error without a traceback."""

    needs_home = True
    requires_system_checks = ()
    suppressed_base_arguments = {"--force-color", "--pythonpath", "--settings", "--version"}

    def execute(self, *args: Any, **options: Any) -> str | None:
        try:
            if self.needs_home:
                home.prepare()
            return super().execute(*args, **options)
        except Refused as refusal:
            raise CommandError(refusal.message) from refusal
        except OperationalError as error:
            raise CommandError(f"The database cannot be used: {error}") from error
        except OSError as error:
            raise CommandError(str(error)) from error
        except KeyboardInterrupt:
            raise CommandError("Interrupted.", returncode=130) from None

    def write_json(self, value: Any) -> None:
        self.stdout.write(json.dumps(value))
