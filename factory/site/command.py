"""What every Headrace command shares."""

import json
from typing import Any

from django.core.management.base import BaseCommand, CommandError
from django.db import OperationalError
from django.db.migrations.exceptions import MigrationSchemaMissing

from factory.encryption import WrongKey
from factory.errors import Refused
from factory.models import Definition
from factory.site import home


class Command(BaseCommand):
    """Prepares the home, and reports refusals on standard error without a traceback."""

    needs_home = True
    requires_system_checks = ()
    suppressed_base_arguments = {"--force-color", "--pythonpath", "--settings", "--version"}

    def execute(self, *args: Any, **options: Any) -> str | None:
        try:
            if self.needs_home:
                home.prepare()
                _try_the_key()
            return super().execute(*args, **options)
        except Refused as refusal:
            raise CommandError(refusal.message) from refusal
        except (OperationalError, MigrationSchemaMissing) as error:
            raise CommandError(f"The database cannot be used: {error}") from error
        except (OSError, WrongKey) as error:
            raise CommandError(str(error)) from error
        except KeyboardInterrupt:
            raise CommandError("Interrupted.", returncode=130) from None

    def write_json(self, value: Any) -> None:
        self.stdout.write(json.dumps(value))


def _try_the_key() -> None:
    """A machine with the wrong key would hold up runs, and store what the others cannot read."""
    Definition.objects.order_by("pk").values_list("version__document").last()
