"""What one factory's definitions reach of another's folders."""

import pytest

from factory.catalog import bindings, factories
from factory.catalog.load import load
from factory.connectors import folders, inspection
from factory.connectors.files.stores.connect import account_store
from factory.connectors.resolve import Resolver
from factory.definitions.sources import read_path
from factory.errors import Refused
from factory.models import Factory
from tests.factory.definitions.samples import pipeline, write
from tests.support.access import client_for
from tests.support.lake import failed, text
from tests.support.rest import Api
from triggers.events.watcher.local import listing_of

PRIVATE = ("storage/prod", "storage/lake", "storage/.deleted", "databases/prod", "upgrades")


@pytest.fixture(autouse=True)
def others(home, db):
    factories.create("prod")
    for folder in PRIVATE:
        (home / folder / "in").mkdir(parents=True)
        (home / folder / "in/pay.csv").write_text("pay\n100\n")


def look_up(live, host, path="in/pay.csv"):
    live.service("share", "FileServer", host=str(host))
    return live.run("Lookup", text(path, service="share"))


@pytest.mark.parametrize(
    "host", ["prod", "shop/../prod", "shop-2", "lake", ".", ".deleted", "../databases/prod"]
)
def test_a_linked_service_stays_in_its_factorys_folder(live, host):
    assert "outside the folders that this factory may use" in failed(look_up(live, host))
    with pytest.raises(Refused, match="outside the folders"):
        inspection.test_connection(live.factory, "share")
    with pytest.raises(Refused, match="outside the folders"):
        account_store(Resolver(live.factory), "share")


def test_a_binding_or_a_listed_root_opens_one(live, home, settings):
    settings.LOCAL_ROOTS = [str(home / "storage/lake")]
    assert look_up(live, "lake").status == "Succeeded"
    assert look_up(live, "prod").status == "Failed"
    bindings.bind(live.factory, "share", "prod")
    assert look_up(live, "prod").status == "Succeeded"


@pytest.mark.parametrize("is_moved", [False, True])
@pytest.mark.parametrize("folder", ["storage/prod", "databases/prod", "upgrades"])
def test_a_root_above_the_home_opens_none_of_it(live, home, settings, folder, is_moved):
    settings.LOCAL_ROOTS = [str(home.parent)]
    if is_moved:
        part = home / folder.partition("/")[0]
        part.symlink_to(part.rename(home.with_name(f"{home.name}-disk")))
    place = (home / folder).resolve()
    assert "outside the folders" in failed(look_up(live, place))
    path = place.relative_to(home.parent)
    assert "outside its store" in failed(look_up(live, home.parent, f"{path}/in/pay.csv"))

    store = account_store(Resolver(live.factory), "share")
    assert path.parts[0] not in [each.name for each in store.children("")]
    (listing := listing_of(store)).take([str(path).casefold(), path.parts[0].casefold()])
    assert not listing.found


@pytest.mark.parametrize("account", ["..", "../prod", "/", "."])
def test_no_account_leads_out_of_a_sandbox(lake, home, account):
    try:
        root = account_store(Resolver(lake.factory), account).root
    except Refused:
        return
    assert root.parent == home / "storage/shop"


def test_only_an_admin_makes_a_factory_whose_folders_hold_files(tmp_path):
    source = read_path(write(tmp_path / "repository", {"pipeline/p.json": pipeline("p")}))
    with pytest.raises(Refused, match="they hold files"):
        load(source, "Lake", sandbox=True, may_bind=False)
    assert "they hold files" in client_for("editor").post("/new-factory/", {"name": "lake"}).text
    assert "they hold files" in Api("editor", "lake").send("PUT", "", {}).text
    assert not Factory.objects.filter(name__iexact="lake")

    load(source, "lake", sandbox=True)


def test_a_folder_that_a_variable_names_is_taken_and_its_user_is_not_told(monkeypatch):
    monkeypatch.setenv("HEADRACE_SECRET_FOLDER", "exports")
    bindings.bind(factories.find("prod"), "out", "${HEADRACE_SECRET_FOLDER}/daily")
    with pytest.raises(Refused, match="another factory's binding") as refusal:
        factories.create("exports", sandbox=True)
    assert "prod" not in refusal.value.message


def test_a_listed_folder_stays_when_its_factory_is_deleted(home, settings):
    settings.LOCAL_ROOTS = [str(home / "storage/prod/in")]
    factories.delete(factories.find("prod"))
    assert "stay, as HEADRACE_LOCAL_ROOTS" in folders.whereabouts("prod")
