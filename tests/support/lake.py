"""A sandbox with one storage account and one database, and short ways to run activities on them."""

import sqlite3
from contextlib import closing

import duckdb
import pytest
from django.conf import settings

from tests.support.build import activity, define, pipeline, reference
from tests.support.engine import last, own, run_pipeline

LAKE = {"type": "AzureBlobFS", "typeProperties": {"url": "https://acme.dfs.core.windows.net"}}
WAREHOUSE = {"type": "AzureSqlDatabase", "typeProperties": {}}


def dataset(type, path, service="lake", **properties):
    """`path` is container/folder/file; one that ends in a slash names no file."""
    folder, _, name = path.rpartition("/")
    container, _, folder = folder.partition("/")
    location = {"container": container, "folderPath": folder, "fileName": name}
    return {
        "type": type,
        "linkedServiceName": reference("LinkedService", service),
        "typeProperties": {"location": location, **properties},
    }


def text(path, **properties):
    return dataset("DelimitedText", path, **{"firstRowAsHeader": True, **properties})


def binary(path, **properties):
    return dataset("Binary", path, **properties)


def table(name):
    return {
        "type": "AzureSqlTable",
        "linkedServiceName": reference("LinkedService", "warehouse"),
        "typeProperties": {"table": name},
    }


def typed(**types):
    """A translator that gives these columns these types. A dict adds a format or a culture."""
    sides = {name: {"type": t} if isinstance(t, str) else t for name, t in types.items()}
    mappings = [{"source": {"name": n, **side}, "sink": {"name": n}} for n, side in sides.items()]
    return {"type": "TabularTranslator", "mappings": mappings}


def rows_in(home, query):
    """Reads the warehouse of the sandbox `shop` from outside, without trusting Headrace's code."""
    with closing(
        sqlite3.connect(home / "databases/shop/warehouse.sqlite3", timeout=60)
    ) as database:
        return database.execute(query).fetchall()


class Lake:
    def __init__(self, factory):
        self.factory = factory
        self.root = settings.STORAGE_ROOT / factory.name / "acme"
        define(factory, "linkedService", "lake", **LAKE)
        define(factory, "linkedService", "warehouse", **WAREHOUSE)

    def service(self, name, type, **properties):
        define(self.factory, "linkedService", name, type=type, typeProperties=properties)

    def write(self, path, content=""):
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return file

    def read(self, path):
        return (self.root / path).read_bytes().decode()

    def files(self, folder):
        found = (self.root / folder).rglob("*")
        return sorted(str(each.relative_to(self.root / folder)) for each in found if each.is_file())

    def parquet(self, path, select="*"):
        return duckdb.execute(f"SELECT {select} FROM '{self.root / path}'").fetchall()

    def reference(self, name, properties):
        define(self.factory, "dataset", name, **properties)
        return reference("Dataset", name)

    def run(self, type, dataset=None, clock=None, **properties):
        """Run one activity and return its attempt."""
        if dataset:
            properties["dataset"] = self.reference("subject", dataset)
        self.last_run = run_pipeline(
            pipeline(self.factory, activity("it", type, **properties)), clock
        )
        return last(self.last_run, "it")

    def script(self, text):
        script = [{"type": "NonQuery", "text": text}]
        service = reference("LinkedService", "warehouse")
        succeeded(self.run("Script", linkedServiceName=service, scripts=script))

    def attempt_copy(self, origin, target, **properties):
        ends = {
            "inputs": [self.reference("in", origin)],
            "outputs": [self.reference("out", target)],
        }
        return self.run("Copy", **ends, **{"source": {}, "sink": {}, **properties})

    def copy(self, origin, target, **properties):
        return succeeded(self.attempt_copy(origin, target, **properties))

    def lookup(self, dataset, **source):
        return succeeded(self.run("Lookup", dataset, firstRowOnly=False, source=source))["value"]


def succeeded(attempt):
    assert attempt.status == "Succeeded", attempt.error
    return own(attempt.output)


def failed(attempt):
    assert attempt.status == "Failed", attempt.output
    return attempt.error["message"]


@pytest.fixture
def lake(factory):
    return Lake(factory)


@pytest.fixture
def live(lake):
    """Not a sandbox. Its only store is on this machine."""
    lake.factory.sandbox = False
    lake.factory.save()
    lake.service("lake", "FileServer", host=str(lake.root))
    return lake
