"""From a linked service's connection string and newer fields to the address of a server."""

import re
import ssl
from urllib.parse import parse_qsl, urlsplit

import certifi
from sqlalchemy.engine import URL

from factory.connectors import identity, unapplied
from factory.connectors.databases.errors import CannotConnect
from factory.connectors.errors import Unsupported
from factory.connectors.resolve import LinkedService
from factory.definitions.addresses import DATABASE_KEYS, SERVER_KEYS, read_connection_string

# Each setting, with its spellings in connection strings and among a linked service's own fields.
SPELLINGS = {
    "server": SERVER_KEYS,
    "port": ("port",),
    "database": DATABASE_KEYS,
    "user": ("username", "userid", "uid", "user"),
    "password": ("password", "pwd"),
    "authentication": ("authenticationtype", "authentication"),
    "integrated": ("integratedsecurity", "trusted_connection"),
    "encrypt": ("encrypt",),
    "trust": ("trustservercertificate",),
    "certificate_host": ("hostnameincertificate",),
    "ssl": ("sslmode",),
    "encryption_method": ("encryptionmethod",),
    "intent": ("applicationintent",),
    "multi_subnet": ("multisubnetfailover",),
    "timeout": ("connecttimeout", "connectiontimeout", "timeout"),
    "service": ("servicename",),
    "sid": ("sid",),
    "schema": ("schema", "searchpath"),
    "encryption_client": ("encryptionclient",),
}
# In the order of the numbers that Data Factory gives them.
POSTGRES_SSL = ("disable", "allow", "prefer", "require", "verify-ca", "verify-full")
MYSQL_SSL = ("disabled", "preferred", "required", "verify-ca", "verify-identity")
SERVER = re.compile(r"(?:tcp:)?\s*(\[[\w:.]+\]|[\w.\\()-]+)\s*(?:[,:]\s*(\d+))?", re.IGNORECASE)


def url_of(service: LinkedService, dialect: str) -> URL:
    """Without a user, it is for SQL Server, and needs a token."""
    unapplied.refuse(service.properties, unapplied.OF_SERVER, "linked service")
    if dialect == "snowflake":
        return _snowflake_url(service)
    settings = _settings(service)
    if dialect == "oracle":
        settings["server"], _, named = settings["server"].removeprefix("//").partition("/")
        settings["service"] = settings["service"] or named
    server = SERVER.fullmatch(settings["server"].strip())
    port = settings["port"] or (server[2] if server else "")
    if not server or (port and not (port.isdecimal() and int(port) < 2**16)):
        raise CannotConnect(
            f"The linked service '{service.name}' does not name a server and port that can be "
            "used. Complete its definition, or bind it to a database URL."
        )
    if dialect == "tsql" and _needs_token(service, settings):
        # A token must not go to whoever can get between us and the server.
        encrypt = "strict" if settings["encrypt"].lower() == "strict" else "yes"
        settings |= dict.fromkeys(("user", "password", "trust", "certificate_host"), "")
        settings["encrypt"] = encrypt
    else:
        _require_password_sign_in(service, settings)
    options = {
        "mysql": _mysql_options,
        "oracle": _oracle_options,
        "postgres": _postgres_options,
        "tsql": _tsql_options,
    }
    return URL.create(
        dialect,
        settings["user"],
        settings["password"],
        server[1].strip("[]"),
        int(port) if port else None,
        settings["sid" if dialect == "oracle" else "database"] or None,
        options[dialect](settings),
    )


def require_password(service: LinkedService, url: URL) -> None:
    """A server may trust a user, so a password that was never mentioned is not missed."""
    written = read_connection_string(service.text("connectionString"))
    is_mentioned = any(
        key in written or service.get(key) is not None for key in SPELLINGS["password"]
    )
    is_expected = (
        is_mentioned
        or url.drivername not in ("mysql", "postgres")
        or service.get("encryptedCredential")
    )
    if is_expected and not url.password:
        raise Unsupported(
            f"The linked service '{service.name}' has no password: Azure exports none. Give it "
            "one, or bind it to a database URL."
        )


def _settings(service: LinkedService) -> dict[str, str]:
    written = read_connection_string(service.text("connectionString"))
    settings = {
        name: next(filter(None, (service.text(key) or written.get(key) for key in keys)), "")
        for name, keys in SPELLINGS.items()
    }
    service.resolver.secrets.update(filter(None, [settings["password"]]))
    return settings


def _needs_token(service: LinkedService, settings: dict[str, str]) -> bool:
    """In Azure, a connection string without a user means the factory's own identity."""
    is_silent = not (
        settings["user"]
        or settings["authentication"]
        or settings["integrated"].lower() in ("true", "yes", "sspi")
        or service.get("encryptedCredential")
    )
    return identity.names_principal(service) or (
        is_silent and service.type.lower().startswith("azure")
    )


def _require_password_sign_in(service: LinkedService, settings: dict[str, str]) -> None:
    kind = settings["authentication"].lower().replace(" ", "")
    if settings["integrated"].lower() in ("true", "yes", "sspi"):
        kind = "windows"
    if kind not in ("", "basic", "sql", "sqlpassword") or not settings["user"]:
        how = f"signs in as {settings['authentication'] or 'Windows'}" if kind else "names no user"
        raise Unsupported(
            f"The linked service '{service.name}' {how}, but Headrace signs in to it with "
            "a user name and a password. Give it those, or bind it to a database URL."
        )


def _ssl_mode(written: str, modes: tuple[str, ...]) -> str:
    letters = re.sub(r"[\W_]", "", written.lower()).replace("none", "disable")
    for number, mode in enumerate(modes):
        if letters == str(number) or mode.replace("-", "").startswith(letters.removesuffix("d")):
            return mode
    raise CannotConnect(f"The SSL mode must be one of {', '.join(modes)}, not '{written}'.")


def _postgres_options(settings: dict[str, str]) -> dict[str, str]:
    written = settings["ssl"] or ("require" if settings["encryption_method"] == "1" else "prefer")
    mode = _ssl_mode(written, POSTGRES_SSL)
    options = {"sslmode": mode}
    if mode.startswith("verify"):
        options["sslrootcert"] = _authorities()
    if settings["schema"]:
        options["options"] = "-c search_path=" + re.sub(r"[\s\\]", r"\\\g<0>", settings["schema"])
    return options


def _mysql_options(settings: dict[str, str]) -> dict[str, str]:
    mode = _ssl_mode(settings["ssl"] or "preferred", MYSQL_SSL)
    if mode.startswith("verify"):
        return {
            "ssl_ca": _authorities(),
            "ssl_check_hostname": str(mode == "verify-identity").lower(),
        }
    return {"ssl_check_hostname": "false"} if mode == "required" else {}


def _tsql_options(settings: dict[str, str]) -> dict[str, str]:
    words = {"true": "yes", "mandatory": "yes", "false": "no", "optional": "no"}
    encrypt, trust, multi = (settings[key].lower() for key in ("encrypt", "trust", "multi_subnet"))
    options = {
        "Encrypt": words.get(encrypt, encrypt),
        "TrustServerCertificate": words.get(trust, trust),
        "HostNameInCertificate": settings["certificate_host"],
        "ApplicationIntent": settings["intent"],
        "MultiSubnetFailover": words.get(multi, multi),
        "Timeout": settings["timeout"],
    }
    return {key: value for key, value in options.items() if value}


def _oracle_options(settings: dict[str, str]) -> dict[str, str]:
    if settings["encryption_client"].lower() == "required" or settings["encryption_method"] not in (
        "",
        "0",
    ):
        raise Unsupported(
            "Headrace cannot apply this Oracle linked service's encryption. Bind it to a URL with "
            "?protocol=tcps."
        )
    return {"service_name": settings["service"]} if settings["service"] else {}


def _snowflake_url(service: LinkedService) -> URL:
    """The older type has jdbc:snowflake://ACCOUNT.snowflakecomputing.com/?user=…&db=…"""
    written = urlsplit(service.text("connectionString").strip().removeprefix("jdbc:"))
    given = {key.lower(): value for key, value in parse_qsl(written.query)}

    def setting(*names: str) -> str:
        return next(filter(None, (service.text(name) or given.get(name) for name in names)), "")

    account = setting("accountIdentifier") or written.hostname or ""
    account = account.lower().removesuffix(".snowflakecomputing.com")
    if not re.fullmatch(r"[\w.-]+", account) or setting("host"):
        raise CannotConnect(
            f"The linked service '{service.name}' needs a Snowflake account, and no host of its "
            "own. Complete its definition, or bind it to a snowflake:// URL."
        )
    user, password = setting("user"), setting("password")
    service.resolver.secrets.update(filter(None, [password]))
    _require_password_sign_in(
        service, {"authentication": setting("authenticationType"), "integrated": "", "user": user}
    )
    options = {name: value for name in ("warehouse", "role", "schema") if (value := setting(name))}
    return URL.create(
        "snowflake", user, password, account, None, setting("database", "db"), options
    )


def _authorities() -> str:
    return ssl.get_default_verify_paths().cafile or certifi.where()
