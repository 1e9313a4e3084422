"""A database in which 0.1.0 left rows under two keys."""

from cryptography.fernet import Fernet

from tests.e2e.test_keys import DONE, values
from tests.support.product import Product
from tests.upgrade.releases import installed, unpack

VARIABLE = "HEADRACE_ENCRYPTION_KEYS"


def test_only_a_machine_with_both_keys_upgrades_it_and_then_one_key_is_enough(tmp_path):
    with installed(tmp_path, "", unpack("0.1.0", tmp_path / "release")) as earlier:
        earlier.load("shop", "--sandbox", pipeline={"first": {"activities": []}})
        old = (earlier.home / "keys/encryption").read_text().strip()
        new, wrong = (Fernet.generate_key().decode() for _ in range(2))
        earlier.env[VARIABLE] = f"{new},{old}"
        earlier.load("shop", pipeline={"second": {"activities": []}})
        migrations = earlier.count("django_migrations")
    product = Product(tmp_path)

    for keys in (wrong, old, new):
        product.env[VARIABLE] = keys
        assert "another encryption key" in product.command("migrate", check=False).stderr
    assert product.count("django_migrations") == migrations

    product.env[VARIABLE] = f"{new},{old}"
    assert DONE in product.command("rotate-key").stdout
    product.env[VARIABLE] = new
    product.command("token", "ci")
    assert {"first", "second"} <= {each.get("name") for each in values(product, new)}
