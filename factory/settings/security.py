"""Who may reach the server, and how."""

from typing import Any
from urllib.parse import urlsplit

from factory.settings.variables import env, number

_public = urlsplit(env.str("HEADRACE_PUBLIC_URL", default=""))
_https = _public.scheme == "https"

# `factory.access.hosts` adds the address that the server is told to listen on.
ALLOWED_HOSTS: list[str] = [
    *("127.0.0.1", "localhost", "[::1]"),
    *(host.strip() for host in env.list("HEADRACE_ALLOWED_HOSTS", default=[])),
]
CSRF_TRUSTED_ORIGINS = [f"{_public.scheme}://{_public.netloc}"] if _public.netloc else []

# An https address is all it takes to turn on what production needs.
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = _https
SECURE_SSL_HOST = _public.netloc or None
SECURE_HSTS_SECONDS = 365 * 24 * 3600 if _https else 0
SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = _https
SECURE_REDIRECT_EXEMPT = ["^healthz$", "^metrics$"]

# Cookies ignore the port, so the default names would clash with other sites on localhost.
SESSION_COOKIE_NAME = "headrace_session"
CSRF_FAILURE_VIEW = "factory.access.refusals.csrf_failure"

DATA_UPLOAD_MAX_MEMORY_SIZE = number("HEADRACE_MAX_BODY_BYTES", 16 * 2**20, least=1)

# Options of the web server. It drops X-Forwarded-* headers from anyone but the trusted proxy.
WAITRESS: dict[str, Any] = {"max_request_body_size": max(2**28, DATA_UPLOAD_MAX_MEMORY_SIZE)}
if _proxy := env.str("HEADRACE_TRUSTED_PROXY", default="127.0.0.1" if _https else ""):
    WAITRESS["trusted_proxy"] = _proxy
    WAITRESS["trusted_proxy_headers"] = "x-forwarded-for x-forwarded-proto"

CONTENT_SECURITY_POLICY = "; ".join(
    [
        "default-src 'self'",
        "script-src 'self'",
        "style-src 'self' 'unsafe-inline'",  # bars are sized, and the editor is styled, inline
        "img-src 'self' data:",
        "worker-src 'self' blob:",  # the editor checks JSON in a worker
        "object-src 'none'",
        "base-uri 'none'",
        "form-action 'self'",
        "frame-ancestors 'none'",
    ]
)

MIDDLEWARE = [
    "factory.access.hosts.known_hosts_only",
    "django.middleware.security.SecurityMiddleware",
    "factory.access.middleware.content_security_policy",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "factory.ui.middleware.well_formed_json",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "factory.site.outages.OutageMiddleware",
    "factory.sso.middleware.confirmed_user",
    "factory.access.middleware.AccessMiddleware",
    "factory.ui.middleware.viewer",
    "axes.middleware.AxesMiddleware",
]

AUTH_USER_MODEL = "access.User"
AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "django.contrib.auth.backends.ModelBackend",
]
_validators = "django.contrib.auth.password_validation"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"{_validators}.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": f"{_validators}.CommonPasswordValidator"},
    {"NAME": f"{_validators}.UserAttributeSimilarityValidator"},
]
LOGIN_URL = LOGOUT_REDIRECT_URL = "sign-in"
LOGIN_REDIRECT_URL = "/"

# Locking the pair keeps a stranger from locking a user out everywhere.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = 0.25  # hours
AXES_RESET_ON_SUCCESS = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_DISABLE_ACCESS_LOG = True  # the audit log has sign-ins
AXES_USERNAME_CALLABLE = "factory.access.throttling.username_of"
AXES_LOCKOUT_CALLABLE = "factory.access.throttling.locked_out"
