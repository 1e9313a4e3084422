import pytest
from cryptography.fernet import Fernet

from factory.settings import variables
from tests.support.product import Product


@pytest.mark.parametrize(
    ("name", "value", "reason"),
    [
        # This would put the cutoff in the future, and prune all history.
        ("HEADRACE_RETENTION_DAYS", "-1", "must be a whole number from 0 to 100000, not '-1'"),
        ("HEADRACE_WORKERS", "four", "must be a whole number from 1 to 512"),
        ("HEADRACE_LEASE_SECONDS", "0", "must be a whole number of at least 1"),
        ("HEADRACE_SETTLE_SECONDS", "nan", "must be a number of at least 0"),
        ("HEADRACE_LOG_LEVEL", "loud", "must be one of INFO, DEBUG"),
        ("HEADRACE_PUBLIC_URL", "headrace.example.com", "must be an address such as"),
        ("HEADRACE_ENCRYPTION_KEYS", "hush", "must hold Fernet keys"),
        ("DATABASE_URL", "sqlite:///hush.db", "must be like postgres://"),
    ],
)
def test_an_unusable_setting_is_named_before_anything_is_made(tmp_path, name, value, reason):
    product = Product(tmp_path)
    product.env[name] = value

    result = product.command("token", "deploy", check=False)

    assert result.returncode == 1
    [line] = result.stderr.splitlines()
    assert line.startswith(f"{name} {reason}")
    assert "hush" not in line
    assert not product.home.exists()


def test_an_empty_setting_has_its_default(tmp_path):
    product = Product(tmp_path)
    product.env |= dict.fromkeys(["HEADRACE_HOME", "HEADRACE_WORKERS", "HEADRACE_PUBLIC_URL"], "")

    assert product.command("signin").stdout.startswith("http://127.0.0.1:8000/")
    assert (tmp_path / ".headrace" / "headrace.sqlite3").exists()


@pytest.mark.parametrize("separator", [",", ", ", "\n"])
def test_encryption_keys_are_a_list_or_the_text_of_their_file(monkeypatch, separator):
    keys = [Fernet.generate_key().decode() for _ in range(2)]
    monkeypatch.setenv("HEADRACE_ENCRYPTION_KEYS", separator.join(keys))

    assert variables.fernet_keys("HEADRACE_ENCRYPTION_KEYS") == keys


def test_postgresql_without_its_driver_names_the_extra(monkeypatch):
    monkeypatch.setenv("DATABASE_URL", "postgres://127.0.0.1/headrace")
    monkeypatch.setattr(variables, "find_spec", lambda name: None)

    with pytest.raises(SystemExit, match="needs the `postgres` extra"):
        variables.postgresql("DATABASE_URL")
