"""A factory that is made under a deleted one's name."""

from datetime import UTC, datetime

import pytest
from django.db import transaction
from django.utils import timezone

from factory.access import tokens
from factory.catalog import bindings, factories
from factory.catalog.load import load
from factory.connectors import folders
from factory.connectors.databases.opening import connect
from factory.connectors.files.stores.connect import open_store
from factory.connectors.resolve import Resolver
from factory.definitions.sources import read_path
from factory.errors import Refused
from factory.models import Factory, Leftover
from tests.factory.definitions.samples import pipeline, write
from tests.support.lake import Lake, failed, table

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def old():
    lake = Lake(factories.create("shop", sandbox=True))
    lake.write("in/old.csv", "old")
    lake.script("CREATE TABLE sales (id INT)")
    return lake


def delete_as_the_first_release_did(lake):
    Factory.objects.update(deleted_at=timezone.now())
    # By the file system's clock, which is coarser than Python's.
    written = (lake.root / "in/old.csv").stat().st_ctime + 0.0001
    Leftover.objects.create(key="shop", left_at=datetime.fromtimestamp(written, UTC))


def set_aside(home):
    found = home.glob("*/.deleted/*/**/*")
    return sorted(each.name for each in found if each.suffix in (".csv", ".sqlite3"))


@pytest.mark.parametrize("name", ["shop", "SHOP"])
def test_it_starts_empty_but_for_what_was_put_there_since(old, home, name):
    told = factories.delete(old.factory)
    old.write("in/seed.csv")

    new = Lake(factories.create(name, sandbox=True))

    assert old.files("in") == ["seed.csv"]
    assert "sales" in failed(new.run("Lookup", table("sales"), source={}))
    assert set_aside(home) == ["old.csv", "warehouse.sqlite3"]
    place = next(home.glob("storage/.deleted/*"))
    assert f"storage/.deleted/{place.name} and databases/.deleted/{place.name}" in told
    assert folders.whereabouts(name) == told


def test_a_load_that_makes_a_namesake_says_where_the_data_went(old, tmp_path):
    told = factories.delete(old.factory)
    source = read_path(write(tmp_path / "repository", {"pipeline/p.json": pipeline("p")}))
    assert told in load(source, "shop", sandbox=True).notes
    assert told not in load(source, "shop").notes


def test_what_is_still_in_place_moves_when_the_creation_commits(old, home):
    delete_as_the_first_release_did(old)
    with transaction.atomic():
        factories.create("shop", sandbox=True)
        foretold = folders.whereabouts("shop")
        transaction.set_rollback(True)
    assert (old.files("in"), set_aside(home)) == (["old.csv"], [])
    old.write("in/seed.csv")

    factories.create("shop", sandbox=True)

    assert old.files("in") == ["seed.csv"]
    assert set_aside(home) == ["old.csv", "warehouse.sqlite3"]
    assert foretold == folders.whereabouts("shop") != ""


def test_data_that_cannot_be_moved_is_not_used(old, home):
    (obstacle := home / "storage/.deleted").touch()
    factories.delete(old.factory)
    new = Lake(factories.create("shop", sandbox=True))
    assert "cannot be moved" in failed(new.run("Lookup", table("sales"), source={}))

    obstacle.unlink()
    new.script("CREATE TABLE sales (id INT)")
    assert set_aside(home) == ["old.csv", "warehouse.sqlite3"]


def test_a_worker_of_the_old_one_writes_nothing_into_it(old, home, tmp_path):
    resolver = Resolver(old.factory)
    store = open_store(resolver.linked_service("lake"))
    warehouse = resolver.linked_service("warehouse")
    (file := tmp_path / "late.csv").touch()
    with connect(warehouse) as session:
        factories.delete(old.factory)
        new = Lake(factories.create("shop", sandbox=True))
        new.write("in/new.csv")
        new.script("CREATE TABLE sales (id INT); INSERT INTO sales VALUES (2)")
        session.execute("INSERT INTO sales VALUES (1)")
    for late in (
        lambda: store.put(file, "in/late.csv"),
        lambda: store.delete("in/new.csv"),
        lambda: connect(warehouse).__enter__(),
    ):
        with pytest.raises(Refused, match="was deleted"):
            late()

    assert new.files("in") == ["new.csv"]
    assert new.lookup(table("sales")) == [{"id": 2}]


def test_folders_that_another_factory_uses_stay_and_keep_the_name_taken(old):
    other = factories.create("reports")
    bindings.bind(other, "lake", "shop/acme")

    assert "another factory's binding" in factories.delete(old.factory)
    with pytest.raises(Refused, match="are in use"):
        factories.create("shop")
    assert old.files("in") == ["old.csv"]

    bindings.unbind(other, "lake")
    factories.create("shop")
    assert old.files("in") == []


def test_a_sandbox_cannot_be_named_after_another_factorys_folder():
    bindings.bind(factories.create("live"), "files", "lake")
    with pytest.raises(Refused, match="are in use"):
        factories.create("Lake", sandbox=True)


def test_the_old_ones_tokens_do_not_reach_it(old):
    limited, general = (tokens.issue("ci", "admin", factory=name) for name in ("SHOP", ""))
    factories.delete(old.factory)
    later = tokens.issue("ci", "admin", factory="shop")
    reach = [bool(tokens.authenticate(each, "shop")) for each in (limited, general, later)]
    assert reach == [False, True, True]
