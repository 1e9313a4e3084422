"""`headrace sql`, the projects of headrace.json, and which file is whose database."""

import io
import json
import zipfile

import pytest
from django.conf import settings
from django.core.management import CommandError, call_command

from factory.catalog import resets
from factory.errors import Refused
from factory.models import Factory
from tests.support.build import azure_sql, script
from tests.support.folders import repository

pytestmark = pytest.mark.usefixtures("db")

PROJECT = """<Project xmlns="http://schemas.microsoft.com/developer/msbuild/2003"><ItemGroup>
  <Build Include="Views\\Big.sql" /><Build Include="Orders.sql" /><Build Include="Stores.sql" />
  <Build Include="Security.sql" /><PostDeploy Include="After.sql" /><None Include="Seed.sql" />
  <SqlCmdVariable Include="Town"><DefaultValue>Bath</DefaultValue></SqlCmdVariable>
</ItemGroup></Project>"""
FILES = {
    "db/shop.sqlproj": PROJECT,
    "db/Views/Big.sql": "CREATE VIEW Big AS SELECT id FROM Orders WHERE id > 1",
    "db/Orders.sql": "CREATE TABLE Orders (id int, store int REFERENCES Stores (id))",
    "db/Stores.sql": "CREATE TABLE Stores (id int PRIMARY KEY, town nvarchar(9))\r\nGO\r\n",
    "db/Security.sql": "CREATE USER adf FROM EXTERNAL PROVIDER\nGO\nGRANT SELECT ON Big TO adf",
    "db/After.sql": ":r .\\Seed.sql\n",
    "db/Seed.sql": "INSERT Stores SELECT 1, N'$(Town)' WHERE NOT EXISTS (SELECT * FROM Stores)",
    "db/Unlisted.sql": "nonsense",
}
VARIED = azure_sql("@{linkedService().db}", parameters={"db": {"type": "String"}})


def command(*arguments):
    out = io.StringIO()
    call_command(*map(str, arguments), "--factory", "shop", stdout=out, stderr=out)
    return out.getvalue()


def rows(sql, service="db", *options):
    return json.loads(command("sql", service, "-c", sql, "--json", *options))["rows"]


def problems(*arguments):
    out = io.StringIO()
    with pytest.raises(CommandError, match="problem"):
        call_command("sql", "db", *arguments, "--factory", "shop", "--json", stdout=out)
    return [tuple(each.values()) for each in json.loads(out.getvalue())["problems"]]


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(repository(tmp_path / "repository", FILES))

    def load(files=None, settings=None, pipeline=None, **services):
        services = services or {"db": azure_sql()}
        given = {"linkedService": services, "pipeline": pipeline or {}}
        return command(
            "load", repository(tmp_path / "repository", files, settings, **given), "--sandbox"
        )

    return load


def test_a_project_is_deployed_in_order_with_its_variables_and_scripts(load):
    load()
    command("sql", "db", "db/shop.sqlproj", "--var", "Town=Århus")
    assert rows("SELECT town, (SELECT COUNT(*) FROM Big) AS big FROM Stores") == [
        {"town": "Århus", "big": 0}
    ]
    assert command("sql", "db", "-c", "SELECT id, NULL AS x FROM Stores").split() == (
        ["id", "x", "--", "----", "1", "NULL", "(1", "row)"]
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_are_read_as_editors_save_them(load, encoding):
    load(
        {
            "a.SQL": "create table t (c nchar(1)) -- a\r go \r\ninsert t values (N'é')".encode(
                encoding
            )
        }
    )
    command("sql", "db", "a.SQL")
    assert rows("SELECT c FROM t") == [{"c": "é"}]


def test_every_problem_is_reported_with_its_line_and_the_rest_is_deployed(load):
    procedure = "CREATE PROC p AS\nIF 1 = 0\n  SELECT nothing FROM good\nSELECT CHECKSUM(1)"
    load({"s/a.sql": procedure, "s/b.sql": "CREATE TABLE good (id int)"})
    load({"s/c.sql": "PRINT 1\nGO\nPRINT '$(Unset)'"})
    found = problems("s")
    assert [each[:2] for each in found] == [("s/a.sql", 3), ("s/a.sql", 4), ("s/c.sql", 3)]
    for (*_, message), word in zip(found, ("nothing", "CHECKSUM", "Unset"), strict=True):
        assert word in message


def test_a_project_whose_database_minds_letter_case_is_a_problem(load):
    setting = "<PropertyGroup>\n<ModelCollation>1033, CS</ModelCollation></PropertyGroup>"
    load({"db/shop.sqlproj": PROJECT.replace("<ItemGroup>", f"{setting}<ItemGroup>")})
    [(file, line, message)] = problems("db")
    assert (file, line) == ("db/shop.sqlproj", 2)
    assert "collation 1033, CS" in message


def test_a_view_of_all_columns_gets_those_that_a_deployment_adds(load):
    views = {
        "s/a.sql": "CREATE VIEW a AS SELECT * FROM b",
        "s/b.sql": "CREATE VIEW b AS SELECT * FROM c",
    }
    for columns in ("x int", "x int, y int"):
        load({**views, "s/c.sql": f"CREATE TABLE c ({columns})"})
        command("sql", "db", "s")
    assert rows("INSERT c VALUES (1, 2) SELECT * FROM a") == [{"x": 1, "y": 2}]


def test_deploying_again_keeps_rows_and_refuses_to_drop_values(load):
    load()
    command("sql", "db", "db")
    load({"db/Stores.sql": "CREATE TABLE Stores (id int PRIMARY KEY, town nvarchar(9), n int)"})
    load({"db/Seed.sql": ""})
    command("sql", "db", "db")
    assert rows("SELECT * FROM Stores") == [{"id": 1, "town": "Bath", "n": None}]
    load({"db/Stores.sql": "CREATE TABLE Stores (id int PRIMARY KEY)"})
    assert "town" in problems("db")[0][2]
    assert rows("SELECT town FROM Stores") == [{"town": "Bath"}]


@pytest.mark.parametrize(
    ("old", "value", "wider", "narrower"),
    [
        ("decimal(9,3)", "1.235", "decimal(12,4)", "decimal(9,1)"),
        ("datetime", "'2024-01-01 10:00:00.003'", "datetime2", "date"),
        ("varchar(9)", "'007'", "nvarchar(max)", "int"),
        ("int", "7", "varchar(9)", "bit"),
    ],
)
def test_a_column_changes_its_type_only_if_its_values_survive(load, old, value, wider, narrower):
    load({f"{n}.sql": f"CREATE TABLE t (c {c})" for n, c in enumerate((old, narrower, wider))})
    command("sql", "db", "0.sql", "-c", f"INSERT t VALUES ({value})")
    assert "would lose values" in problems("1.sql")[0][2]
    command("sql", "db", "2.sql")
    assert rows(f"SELECT COUNT(*) n FROM t WHERE c = CAST({value} AS {old})") == [{"n": 1}]


def test_loading_deploys_the_named_project_and_a_reset_does_so_again(load):
    named = {"databases": {"db": {"project": "db/shop.sqlproj", "variables": {"Town": "York"}}}}
    load(settings=named)
    rows("DELETE Stores")
    load(settings=named)
    assert rows("SELECT town FROM Stores") == []
    (file := settings.STORAGE_ROOT / "shop/lake/in/a.csv").parent.mkdir(parents=True)
    file.touch()
    assert resets.reset(Factory.objects.get()) == []
    assert rows("SELECT town FROM Stores") == [{"town": "York"}]
    assert [*file.parent.iterdir()] == []


def test_a_project_is_found_in_a_zip_file(tmp_path):
    source = repository(
        tmp_path / "r", FILES, {"databases": {"db": "db"}}, linkedService={"db": azure_sql()}
    )
    with zipfile.ZipFile(tmp_path / "r.zip", "w") as archive:
        for file in source.rglob("*.*"):
            archive.write(file, file.relative_to(tmp_path))
    command("load", tmp_path / "r.zip", "--sandbox")
    assert rows("SELECT town FROM Stores") == [{"town": "Bath"}]


def test_a_project_that_is_missing_is_said(load):
    assert "There is no file or folder gone" in load(settings={"databases": {"db": "gone"}})


def test_a_factory_that_is_no_sandbox_gets_no_sql(tmp_path):
    given = {"databases": {"db": "db"}}
    command("load", repository(tmp_path, FILES, given, linkedService={"db": azure_sql()}))
    assert not (settings.DATABASES_ROOT / "shop").exists()
    with pytest.raises((CommandError, Refused), match="only in a sandbox"):
        rows("SELECT 1")


def test_each_server_and_database_has_one_file(load):
    same = azure_sql("SALES", "tcp:Shop.database.windows.net,1433")
    load(db=azure_sql(), same=same, other=azure_sql(server="other"), varied=VARIED)
    rows("CREATE TABLE t (id int)")
    count = "SELECT COUNT(*) AS n FROM sys.tables"
    assert rows(count, "same") == rows(count, "varied", "-p", "db=sales") == [{"n": 1}]
    assert rows(count, "other") == rows(count, "varied", "-p", "db=north") == [{"n": 0}]
    files = {each.name for each in (settings.DATABASES_ROOT / "shop").glob("*.sqlite3")}
    assert files == {"db.sqlite3", "other.sqlite3", "varied@north.sqlite3"}


def test_a_database_stays_when_its_server_is_renamed(load):
    load()
    rows("SELECT 7 AS id INTO t")
    load(db=azure_sql(server="moved"))
    assert rows("SELECT id FROM t") == [{"id": 7}]


def test_load_says_which_tables_nothing_makes(load):
    sql = "SELECT * INTO made FROM stage.orders o; WITH c AS (SELECT * FROM made) SELECT * FROM c"
    said = load(pipeline={"main": {"activities": [script("Ask", f"{sql}; EXEC tidy")]}})
    assert "stage.orders" in said
    assert "tidy" in said
    assert "made" not in said
