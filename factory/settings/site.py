"""Apps, pages and logs."""

from pathlib import Path

from factory.settings.variables import address, choice, env

# A checkout has templates/ and static/ at its root; the wheel has them inside `factory`.
_checkout = Path(__file__).resolve().parents[2]
_in_checkout = (_checkout / "manage.py").exists()

DEBUG = env.bool("HEADRACE_DEBUG", default=False)
ROOT_URLCONF = "factory.urls"
WSGI_APPLICATION = "factory.wsgi.application"
TIME_ZONE = "UTC"
USE_I18N = False
FORMAT_MODULE_PATH = "factory.ui.locale"

# The address in links that leave the server: alerts and callbacks. `serve` fills it in if unset.
PUBLIC_URL = address("HEADRACE_PUBLIC_URL", "http://127.0.0.1:8000")

INSTALLED_APPS = [
    "factory",
    "factory.access",
    "factory.sso",
    "factory.keys",
    "runs",  # before django_q, whose `qcluster` command it replaces
    "triggers",
    "triggers.schedule",
    "triggers.tumbling",
    "triggers.events",
    "triggers.chaining",
    "triggers.sets",
    "triggers.alerts",
    "factory.ui.admin_site.AdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "axes",
    "django_ace",
    "django_htmx",
    "django_q",
    "template_partials",
]

TEMPLATES = [
    {
        "BACKEND": "factory.ui.templates.Templates",
        "NAME": "django",  # by which template_partials finds it
        "DIRS": [_checkout / "templates"] if _in_checkout else [],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": ["factory.ui.templates"],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    }
]
FORM_RENDERER = "django.forms.renderers.TemplatesSetting"

STATIC_URL = "/static/"
STATICFILES_DIRS = [_checkout / "static"] if _in_checkout else []
WHITENOISE_USE_FINDERS = True  # so there is no collectstatic step

_json_logs = choice("HEADRACE_LOG_FORMAT", "text", "json") == "json"
_log_level = choice("HEADRACE_LOG_LEVEL", "INFO", "DEBUG", "WARNING", "ERROR", "CRITICAL")
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "chosen": {"()": f"factory.site.logs.{'JSON' if _json_logs else 'Text'}Formatter"}
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "chosen"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "headrace": {"level": _log_level},
        "django": {"handlers": [], "level": "ERROR"},
        "waitress.queue": {"level": "ERROR"},
    },
}
