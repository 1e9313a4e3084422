"""What a worker answers about paths and files. No kernel is needed to ask."""

from contextlib import ExitStack

import pytest

from factory.catalog import bindings
from factory.connectors.resolve import Resolver
from factory.connectors.rows.workspace import open_workspace
from factory.connectors.spark.fs import Files
from factory.connectors.spark.host import Host
from factory.connectors.spark.places import Places
from factory.connectors.spark.sources import Sources
from factory.connectors.spark.transcript import Transcript
from factory.errors import Refused
from factory.notebooks.job import Job
from tests.support.notebooks import LAKE


@pytest.fixture
def start(lake):
    """Gives a function that asks a new worker, and raises its refusals."""

    def start(flavour="databricks", cluster=""):
        resolver, workspace = Resolver(lake.factory), stack.enter_context(open_workspace())
        (scratch := workspace.file()).mkdir()
        job = Job(flavour, cluster=cluster, script="dbfs:/job.py")
        places = Places(resolver, Sources(resolver, flavour, "bricks"), job, scratch, stack)
        host = Host(job, Files(places, workspace), Transcript(set), [], lambda secret: None)

        def ask(operation, /, **arguments):
            answer = host.answer(operation, arguments)
            if "error" in answer:
                raise Refused(answer["error"])
            return answer["value"]

        return ask

    with ExitStack() as stack:
        yield start


@pytest.fixture
def ask(start):
    return start()


def go_live(factory):
    factory.sandbox = False
    factory.save()


def files_in(folder):
    found = (each for each in folder.rglob("*") if each.is_file())
    return {str(each.relative_to(folder)): each.read_text() for each in found}


@pytest.mark.parametrize(
    ("written", "folder"),
    [
        (f"{LAKE}/a b/c%20.csv", "acme/data/a b/c%20.csv"),
        ("wasbs://data@ACME.blob.core.windows.net//a/", "acme/data/a"),
        ("https://acme.blob.core.windows.net/data/a", "acme/data/a"),
        ("adl://old.azuredatalakestore.net/a", "old/a"),
        ("/mnt/raw/a", "acme/data/raw/a"),
        ("dbfs:/mnt/raw", "acme/data/raw"),
        ("file:///dbfs/mnt/raw/a", "acme/data/raw/a"),
        ("synfs:/7/mnt/raw/a", "acme/data/raw/a"),
        ("/mnt/raw2/a", "dbfs/mnt/raw2/a"),
        ("dbfs:/FileStore/a", "dbfs/FileStore/a"),
    ],
)
def test_paths_lead_to_the_folders_of_copy(ask, lake, written, folder):
    lake.write("data/x")
    ask("mount", source=f"{LAKE}/raw/", point="/mnt/raw/", is_lasting=True)
    assert ask("locate", path=written)["target"] == str(lake.root.parent / folder)


@pytest.mark.parametrize(
    "written",
    ["", f"{LAKE}/../../../keys", "/../keys", "file:/etc/passwd", "file:/tmp/../etc", "s3a://b/a"],
)
def test_other_paths_are_refused(ask, written):
    for operation in ("locate", "ls", "rm"):
        with pytest.raises(Refused):
            ask(operation, path=written)


def test_synapse_does_not_guess_its_primary_container(start):
    with pytest.raises(Refused, match='"root"'):
        start("synapse")("locate", path="/a")


def test_only_a_workspaces_mounts_outlive_the_notebook(start):
    ask = start()
    ask("mount", source=LAKE, point="/mnt/a", is_lasting=True)
    ask("mount", source=LAKE, point="/job", is_lasting=False)
    with pytest.raises(Refused, match="Directory already mounted: /mnt/a"):
        start()("mount", source=LAKE, point="/mnt/a", is_lasting=True)
    assert start()("mounts") == {"/mnt/a": LAKE}
    assert [each["path"] for each in ask("ls", path="/mnt")] == ["dbfs:/mnt/a"]
    with pytest.raises(Refused, match="holds mounts"):
        ask("mkdirs", path="/mnt") or ask("rm", path="/mnt", recurse=True)
    ask("unmount", point="/mnt/a")
    assert start()("mounts") == {}


def test_a_cluster_keeps_the_paths_that_mean_the_same_to_it(start, lake):
    assert start(cluster="socket")("locate", path=LAKE)["root"] == str(lake.root)
    go_live(lake.factory)
    ask = start(cluster="socket")
    ask("mount", source=LAKE, point="/mnt/a", is_lasting=True)
    located = [ask("locate", path=each)["target"] for each in ("/mnt/a/b", "/b", "s3a://b/c")]
    assert located == [f"{LAKE}/b", "/b", "s3a://b/c"]
    bindings.bind(lake.factory, "lake", "elsewhere")
    assert start(cluster="socket")("locate", path=LAKE)["target"].endswith("storage/elsewhere/data")


def test_what_spark_finds_on_a_cluster_is_not_sought_on_this_machine(start, lake):
    start(cluster="socket")("put", path="/job.py", text="pass")
    go_live(lake.factory)
    ask = start(cluster="socket")
    ask("mount", source=LAKE, point="/mnt/a", is_lasting=True)
    assert [each["name"] for each in ask("ls", path="/mnt")] == ["a"]
    ask("cp", source="dbfs:/job.py", target="file:/tmp/job.py")
    for path in ("/out", "dbfs:/mnt/theirs/out", "file:/dbfs/out"):
        for operation, more in (("rm", {}), ("ls", {}), ("locate", {"is_for_spark": False})):
            with pytest.raises(Refused, match="lies on the cluster"):
                ask(operation, path=path, **more)


def test_one_path_does_not_mean_two_disks(start, lake):
    go_live(lake.factory)
    ask = start(cluster="socket")
    ask("rm", path="file:/tmp/out", recurse=True)
    assert ask("locate", path="file:/tmp/out2")["target"] == "file:/tmp/out2"
    with pytest.raises(Refused, match="now be on the cluster's disk"):
        ask("locate", path="file:///tmp/out/day=1")


def test_a_live_factory_gets_no_folder_that_an_editor_names(start, lake, settings):
    go_live(lake.factory)
    settings.LOCAL_ROOTS = [str(settings.STORAGE_ROOT)]
    lake.service("theirs", "FileServer", host="other")
    with pytest.raises(Refused, match="outside this factory's storage"):
        start()("locate", path="abfss://a@theirs.dfs.core.windows.net/b")
    with pytest.raises(Refused, match="No linked service names the storage account 'x'"):
        start()("locate", path="abfss://a@x.dfs.core.windows.net/b")


def test_a_notebook_gets_no_variable_that_is_limited_to_others(start, lake, settings, monkeypatch):
    go_live(lake.factory)
    monkeypatch.setenv("HEADRACE_SECRET_PROD__KEY", "theirs")
    settings.SECRET_LIMITS = {"HEADRACE_SECRET_PROD_*": {"prod"}}
    with pytest.raises(Refused, match="does not list this factory"):
        start()("secret", name="key", vault="prod")


def test_listings_give_back_the_addresses_that_were_asked(ask, lake):
    lake.write("data/in/a.csv", "12"), lake.write("data/in/b/c.csv")
    found = [(x["path"], x["size"], x["is_folder"]) for x in ask("ls", path=f"{LAKE}/in/")]
    assert found == [(f"{LAKE}/in/a.csv", 2, False), (f"{LAKE}/in/b", 0, True)]
    assert [x["path"] for x in ask("ls", path=f"{LAKE}/in/a.csv")] == [f"{LAKE}/in/a.csv"]
    with pytest.raises(Refused, match=r"FileNotFoundException.*storage/shop/acme/data/no"):
        ask("ls", path=f"{LAKE}/no")


def test_changing_files(ask, lake):
    ask("put", path="file:/tmp/a", text="é")
    ask("cp", source="file:/tmp/a", target=f"{LAKE}/in/")
    ask("append", path=f"{LAKE}/in/a", text="!")
    ask("cp", source=f"{LAKE}/in", target=f"{LAKE}/in2", recurse=True)
    ask("cp", source=f"{LAKE}/in/a", target=f"{LAKE}/out/b", moves=True)
    assert ask("head", path=f"{LAKE}/out/b", size=2) == "é"
    assert ask("rm", path=f"{LAKE}/in") is True
    assert ask("rm", path=f"{LAKE}/in") is False
    assert files_in(lake.root) == {"data/in2/a": "é!", "data/out/b": "é!"}


def test_what_would_lose_a_file_is_refused(ask, lake):
    lake.write("data/a/x", "1"), lake.write("data/b/x", "2")
    ask("mount", source=f"{LAKE}/a", point="/mnt/a", is_lasting=True)
    for operation, arguments in [
        ("put", {"path": f"{LAKE}/a/x", "text": ""}),
        ("rm", {"path": f"{LAKE}/a"}),
        ("rm", {"path": "dbfs:/", "recurse": True}),
        ("cp", {"source": f"{LAKE}/a/x", "target": "/mnt/a", "moves": True}),
        ("cp", {"source": f"{LAKE}/a", "target": f"{LAKE}/a/in", "moves": True, "recurse": True}),
        ("cp", {"source": f"{LAKE}/a/x", "target": f"{LAKE}/b/x", "overwrite": False}),
        ("rm", {"path": ["a"]}),
        ("__init__", {}),
    ]:
        with pytest.raises(Refused):
            ask(operation, **arguments)
    assert files_in(lake.root) == {"data/a/x": "1", "data/b/x": "2"}
