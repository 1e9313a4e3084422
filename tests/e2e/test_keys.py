"""Keys, with real servers."""

import json
import signal

from cryptography.fernet import Fernet, MultiFernet

from factory.keys import columns
from tests.support.build import activity
from tests.support.product import Product, running_product, wait_for
from tests.support.triggers_json import backfill

DONE = "The old key can be thrown away"
MAIN = {
    "activities": [
        activity("Set", "SetVariable", variableName="v", value="@pipeline().RunId"),
        activity(
            "Look",
            "GetMetadata",
            dataset={"referenceName": "file", "type": "DatasetReference"},
            fieldList=["exists"],
        ),
    ],
    "variables": {"v": {"type": "String"}},
}
FILE = {
    "type": "Binary",
    "linkedServiceName": {"referenceName": "lake", "type": "LinkedServiceReference"},
    "typeProperties": {"location": {"type": "AzureBlobStorageLocation", "container": "in"}},
}
# Enough for a rotation to be caught in the middle.
FILL = """
factory = Factory.objects.get()
Version.objects.bulk_create(Version(factory=factory, document={"n": n}) for n in range(5000))
"""


def load(product):
    product.load(
        "shop",
        "--sandbox",
        pipeline={"main": MAIN},
        dataset={"file": FILE},
        linkedService={"lake": {"type": "AzureBlobStorage", "typeProperties": {}}},
        trigger={"t": backfill(5000, concurrency=2)},
    )


def values(product, *keys):
    """Every encrypted value, opened without Headrace's code."""
    return [
        json.loads(MultiFernet(map(Fernet, keys)).decrypt(token))
        for model, names in columns.encrypted().items()
        for row in product.sql(f"SELECT {', '.join(names)} FROM {model._meta.db_table}")
        for token in row
        if token is not None
    ]


def more_runs_succeed(product):
    succeeded = "runs_pipelinerun WHERE status = 'Succeeded'"
    before = product.count(succeeded)
    wait_for(lambda: product.count(succeeded) > before + 5)


def test_a_rotation_under_load_is_killed_and_goes_on(product, tmp_path):
    keys = product.home / "keys"
    load(product)
    product.command("shell", "-c", FILL)
    server = product.serve("--workers", 2)
    product.command("trigger", "start", "t", "--factory", "shop")
    more_runs_succeed(product)
    [(mark,)] = product.sql('SELECT "current" FROM keys_keyring')
    old_ones = f"factory_version WHERE substr(document, 1, 12) = '{mark}'"

    first = product.start("rotate-key")
    wait_for(lambda: product.count(old_ones) < 5000)
    first.kill()
    first.wait()
    assert DONE not in product.log
    more_runs_succeed(product)
    product.command("backup", tmp_path / "midway.zip")
    assert DONE in product.command("rotate-key").stdout
    (keys / "retired").unlink()
    more_runs_succeed(product)

    assert server.poll() is None
    assert "Traceback" not in product.log
    assert not product.count("runs_activityrun WHERE status IN ('Failed', 'Interrupted')")
    product.stop()
    stored = values(product, (keys / "encryption").read_text().strip())
    numbers = [each["n"] for each in stored if isinstance(each, dict) and set(each) == {"n"}]
    assert sorted(numbers) == list(range(5000))

    with running_product(tmp_path) as restored:
        restored.command("restore", tmp_path / "midway.zip")
        assert (
            len(values(restored, *(restored.home / "keys/encryption").read_text().split())) > 5000
        )


def test_a_server_that_lacks_the_new_key_is_waited_for_or_else_stops(product):
    old, new = (Fernet.generate_key().decode() for _ in range(2))
    product.env["HEADRACE_ENCRYPTION_KEYS"] = old
    load(product)
    server = product.start("web", "--port", product.port)
    wait_for(lambda: "Headrace is serving" in product.log)

    product.env["HEADRACE_ENCRYPTION_KEYS"] = f"{new},{old}"
    refusal = product.command("rotate-key", check=False).stderr
    assert f"process {server.pid} on" in refusal
    assert values(product, old)

    server.send_signal(signal.SIGSTOP)
    try:
        assert DONE in product.command("rotate-key").stdout
    finally:
        server.send_signal(signal.SIGCONT)
    assert server.wait(60) != 0
    assert "another encryption key" in product.log
    product.env["HEADRACE_ENCRYPTION_KEYS"] = new
    product.command("export", product.folder / "export", "--factory", "shop")
    assert values(product, new)


def test_of_two_machines_that_start_at_once_with_their_own_keys_one_is_refused(product, tmp_path):
    other = Product(tmp_path, product.env["DATABASE_URL"])
    machines = [product, other]
    if not product.env["DATABASE_URL"]:  # the homes share the file, and nothing else
        other.home.mkdir()
        (other.home / "headrace.sqlite3").symlink_to(product.home / "headrace.sqlite3")

    started = [each.start("token", f"t{n}") for n, each in enumerate(machines)]
    statuses = [process.wait(120) for process in started]

    assert sorted(statuses) == [0, 1]
    loser = machines[statuses.index(1)]
    assert "This machine has no encryption key" in loser.log
    assert not list((loser.home / "keys").iterdir())
