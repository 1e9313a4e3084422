"""What 0.1.0 left in sandboxes, and of factories that it deleted."""

import json

from tests.support.build import azure_sql, script
from tests.support.product import new_database
from tests.upgrade.releases import unpack
from tests.upgrade.test_upgrade import installed

BY_HAND_AND_DELETE = """
from factory.access import audit, tokens
from factory.catalog import bindings, factories
with audit.acting_as("ana"):
    bindings.bind(factories.find("shop"), "by_hand", "sqlite:///{outside}/by_hand.db")
tokens.issue("old", "admin", factory="gone")
factories.delete(factories.find("gone"))
"""


def query(service, sql="SELECT 1 AS one", **parameters):
    return {"activities": [script("Ask", sql, service, **parameters)]}


def test_loaded_ways_out_wait_for_a_decision_and_deleted_factories_end(tmp_path):
    release, outside = unpack("0.1.0", tmp_path / "release"), tmp_path / "outside"
    names = ("loaded", "inside", "by_hand")
    repository = {
        "pipeline": {name: query(name) for name in names},
        "linkedService": {name: {"type": "SqlServer", "typeProperties": {}} for name in names},
    }
    bound = {"loaded": f"sqlite:///{outside}/loaded.db", "inside": "sqlite:///inside.db"}
    with new_database("") as database:
        with installed(tmp_path, database, release) as product:
            product.load("shop", "--sandbox", settings={"bindings": bound}, **repository)
            product.load("gone", "--sandbox", **repository)
            (product.home / "storage/gone").mkdir()
            (product.home / "storage/gone/old.csv").touch()
            product.command("shell", "-c", BY_HAND_AND_DELETE.format(outside=outside))

        with installed(tmp_path, database) as product:
            product.env["HEADRACE_LOCAL_ROOTS"] = str(outside)
            refused = product.command("run", "loaded", "--factory", "shop", "--json", check=False)
            assert "on hold" in json.dumps(json.loads(refused.stdout))
            assert product.sql("SELECT key FROM factory_binding WHERE hold != ''") == [("loaded",)]
            assert product.count("access_token WHERE revoked_at IS NULL") == 0
            assert not outside.exists()

            (product.home / "storage/gone/seed.csv").touch()
            product.load("gone", "--sandbox", **repository)
            assert [each.name for each in (product.home / "storage/gone").iterdir()] == ["seed.csv"]
            assert list(product.home.glob("storage/.deleted/*/gone/old.csv"))


def test_databases_keep_their_rows_when_files_are_joined_and_split(tmp_path):
    release = unpack("0.1.0", tmp_path / "release")
    varied = azure_sql("@{linkedService().db}", parameters={"db": {"type": "String"}})
    services = {"writer": azure_sql(), "reader": azure_sql(), "varied": varied}
    services |= {"one": azure_sql("twin"), "two": azure_sql("twin")}
    make = "CREATE TABLE {0} (id int IDENTITY, at datetime, price decimal(5,2)); "
    make += "INSERT INTO {0} (at, price) VALUES ('2026-03-04 05:06:07', {1})"
    pipelines = {
        "writer": query("writer", make.format("stage.a", 1.5)),
        "reader": query("reader", make.format("b", 2.5)),
        "one": query("one", make.format("same", 3)),
        "two": query("two", make.format("same", 4)),
        "varied": query("varied", make.format("c", 5), db="north"),
    }
    with new_database("") as database:
        with installed(tmp_path, database, release) as product:
            product.load("shop", "--sandbox", pipeline=pipelines, linkedService=services)
            for name in pipelines:
                product.command("run", name, "--factory", "shop")

        with installed(tmp_path, database) as product:

            def prices(service, table, *options):
                sql = f"SELECT CONCAT(price, ' ', DATEPART(hour, at)) AS p FROM {table}"
                found = product.json("sql", service, "--factory", "shop", "-c", sql, *options)
                return [row["p"] for row in found["rows"]]

            assert prices("reader", "stage.a") + prices("writer", "b") == ["1.50 5", "2.50 5"]
            assert prices("one", "same") + prices("two", "same") == ["3.00 5", "4.00 5"]
            assert prices("varied", "c", "-p", "db=north") == ["5.00 5"]
