"""Where state is kept. Nothing is created here: see `factory.site.home`."""

import secrets
from pathlib import Path
from typing import Any

from factory.settings.variables import env, fernet_keys, postgresql

HOME = Path(env.str("HEADRACE_HOME", default=".headrace")).expanduser().resolve()
KEYS_ROOT = HOME / "keys"
STORAGE_ROOT = HOME / "storage"
DATABASES_ROOT = HOME / "databases"
UPGRADES_ROOT = HOME / "upgrades"

# The names avoid HEADRACE_SECRET_*, which definitions may read.
_signing_key = KEYS_ROOT / "signing"
SIGNING_KEY: str = env.str("HEADRACE_SIGNING_KEY", default="")
SECRET_KEY: str = SIGNING_KEY or (
    _signing_key.read_text().strip() if _signing_key.exists() else secrets.token_urlsafe(50)
)
ENCRYPTION_KEYS = fernet_keys("HEADRACE_ENCRYPTION_KEYS")

_database: dict[str, Any]
if _server := postgresql("DATABASE_URL"):
    _database = {**_server, "ENGINE": "factory.db.backends.postgresql"}
    _database["OPTIONS"] = {"connect_timeout": 10, **_database.get("OPTIONS", {})}
else:
    _database = {
        "ENGINE": "factory.db.backends.sqlite",
        "NAME": HOME / "headrace.sqlite3",
        "OPTIONS": {
            "timeout": 30,
            # Under NORMAL a power cut can drop a firing whose effects have already happened.
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
        },
    }
DATABASES = {"default": {**_database, "CONN_MAX_AGE": None, "CONN_HEALTH_CHECKS": True}}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
