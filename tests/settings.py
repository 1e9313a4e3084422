"""The product's settings, with a home that the test run owns."""

import atexit
import os
import shutil
import tempfile

from cryptography.fernet import Fernet

_home = tempfile.mkdtemp(prefix="headrace-test-")
atexit.register(shutil.rmtree, _home, ignore_errors=True)
os.environ["HEADRACE_HOME"] = _home
# TEST_DATABASE_URL, so that a developer's own DATABASE_URL is never touched by accident.
os.environ["DATABASE_URL"] = os.environ.get("TEST_DATABASE_URL", "")

from factory.settings import *

ENCRYPTION_KEYS = [Fernet.generate_key().decode()]
SIGNING_KEY = SECRET_KEY
MIDDLEWARE = ["tests.support.icons.middleware", *MIDDLEWARE]
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
# Otherwise each test client lists every static file first. End-to-end tests have the real setting.
WHITENOISE_AUTOREFRESH = True
if os.environ["DATABASE_URL"]:
    DATABASES["default"]["TEST"] = {"NAME": f"headrace_test_{os.getpid()}"}
else:
    DATABASES["default"]["TEST"] = {"NAME": HOME / "test.sqlite3"}
