"""Pipelines from public repositories, unedited and unmocked, as sandboxes on made-up data."""

import gzip
import json
import sqlite3
from contextlib import closing
from random import Random

import duckdb
import pytest
from django.conf import settings

from factory.catalog import load
from factory.catalog.bindings import bind
from factory.connectors.databases import scripts
from factory.connectors.databases.opening import connect
from factory.connectors.databases.session import ScriptOutput
from factory.connectors.resolve import Resolver
from factory.definitions.sources import read_path
from factory.models import Factory
from tests.outside.material import material
from tests.support.build import define
from tests.support.engine import last, run_pipeline
from tests.support.web import serving

ROOT = material("factories")
pytestmark = pytest.mark.usefixtures("db", "clock")


class Repository:
    def __init__(self, folder):
        load.load(read_path(ROOT / folder), "real", sandbox=True)
        self.factory = Factory.objects.named("real")
        self.storage = settings.STORAGE_ROOT / "real"

    def write(self, path, content):
        (file := self.storage / path).parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)

    def read(self, path):
        return (self.storage / path).read_bytes().decode()

    def files(self):
        found = (each for each in self.storage.rglob("*") if each.is_file())
        return sorted(str(each.relative_to(self.storage)) for each in found)

    def parquet(self, path):
        source = f"read_parquet('{self.storage / path}', hive_partitioning = false)"
        return duckdb.execute(f"SELECT COLUMNS(*)::VARCHAR FROM {source}").fetchall()

    def prepare(self, service, tsql, **parameters):
        reference = {"referenceName": service, "parameters": parameters}
        with connect(Resolver(self.factory).linked_service(reference)) as session:
            scripts.run(session, tsql, [], ScriptOutput())

    def rows(self, file, query):
        with closing(sqlite3.connect(settings.DATABASES_ROOT / file)) as database:
            return database.execute(query).fetchall()

    def run(self, pipeline, **arguments):
        run = run_pipeline(self.factory.definitions.named("pipeline", pipeline), **arguments)
        assert run.status == "Succeeded", run.message
        return run


class TestMetadataIngestion:
    BRONZE = "andrdatalake001d/bronze"

    @pytest.fixture
    def real(self):
        return Repository("philnandreoli--metadataingestion/adf")

    @pytest.mark.parametrize(
        ("pipeline", "source", "folder", "name"),
        [
            (
                "aws-s3-data-ingestion",
                "aws_s3_storage/andronpremrentals001x/files",
                "cloudsales/addresses",
                "addresses",
            ),
            ("azure-file-data-ingestion", "azure_file_storage", "onpremises/files", "actors"),
        ],
    )
    def test_csv_to_parquet(self, real, pipeline, source, folder, name):
        real.write(f"{source}/Actors.csv", 'id,name\n007,"Zoë, Jr."\n2,\n')
        real.run(pipeline)
        path = f"{self.BRONZE}/southridge/{folder}/extraction-date=2021-06-22/{name}.snappy.parquet"
        assert real.parquet(path) == [("007", "Zoë, Jr."), ("2", None)]

    def test_a_procedure_lists_the_tables_to_extract(self, real):
        later = ["STORAGE_ACCOUNT_NAME", "CONTAINER_NAME", "DIRECTORY", "LOAD_TYPE"]
        unused = "".join(f"'' {tier}_{each}, " for tier in ("SILVER", "GOLD") for each in later)
        real.prepare(
            "metadata_db",
            f"""
            CREATE PROC metadata.GET_SOURCE_DESTINATION_OBJECTS
                @SERVER_DATABASE varchar(99), @SERVER_FQDN varchar(99) AS
            SELECT 'etl' SCHEMA_NAME, name OBJECT_NAME, 'id' PRIMARY_KEY_FIELDS, {unused}
                'andrdatalake001d' BRONZE_STORAGE_ACCOUNT_NAME, 'bronze' BRONZE_CONTAINER_NAME,
                @SERVER_DATABASE + '/' + name BRONZE_DIRECTORY
            FROM (VALUES ('Orders'), ('Shops')) t (name)
            """,
        )
        real.prepare(
            "azure_sql_db",
            "CREATE TABLE etl.Orders (id int, total decimal(9,2), placed date) "
            "INSERT etl.Orders VALUES (1, 9.5, '2027-05-31') "
            "CREATE TABLE etl.Shops (id int) INSERT etl.Shops VALUES (7), (8)",
        )
        real.run("azure-sql-data-ingestion")
        path = self.BRONZE + "/CloudSales/{}/extraction-date=2021-06-22/{}.snappy.parquet"
        assert real.parquet(path.format("Orders", "orders")) == [("1", "9.50", "2027-05-31")]
        assert real.parquet(path.format("Shops", "shops")) == [("7",), ("8",)]


class TestPlanningInspectorate:
    ACCOUNT = "pinsstodwdevuks9h80mb"

    @pytest.fixture
    def real(self):
        return Repository("Planning-Inspectorate--ODW-Service/workspace")

    def test_files_are_moved_and_listed_tables_are_extracted(self, real):
        inbox = "ls_datalab/ODW/HR/SAPHR_SharepointData/prod/MONTHLY"
        real.write(f"{inbox}/staff.csv", "a\n1\n")
        real.write(f"{inbox}/notes.txt", "stays")
        real.run("pln_saphr_odw_source_odw_raw")
        moved = f"{self.ACCOUNT}/odw-raw/SapHr/MONTHLY/2027-06-01/staff.csv"
        assert (real.files(), real.read(moved)) == ([f"{inbox}/notes.txt", moved], "a\n1\n")

        landing = {"landingFolderName": "sap", "landingContainerName": "odw-raw"}
        listed = [
            {"sourceLocation": "load", "sourceName": name, "landingFileName": name, **landing}
            | {"loadStatus": wanted}
            for name, wanted in (("leave", "Y"), ("absent", "N"))
        ]
        config = f"{self.ACCOUNT}/odw-config/pins-odw-source-to-standardised-table-list.json"
        real.write(config, json.dumps(listed))
        real.prepare(
            "ls_sql_mipins",
            "CREATE TABLE load.leave (who nvarchar(9), days int) "
            "INSERT load.leave VALUES ('a|b', 3)",
        )
        real.run("pl_copy_sap_load_tables_to_raw_storage")
        assert real.read(f"{self.ACCOUNT}/odw-raw/archive/sap/leave") == 'who|days\r\n"a|b"|3\r\n'

    def test_a_table_is_copied_between_calls_to_an_audit_procedure(self, real):
        real.prepare(
            "ls_ssql_builtin",
            "CREATE TABLE dbo.Entraid_curated_mipins (EmployeeID int, Surname nvarchar(99)) "
            "INSERT Entraid_curated_mipins VALUES (1, N'Ångström'), (2, NULL)",
            db_name="odw_curated_db",
        )
        real.prepare(
            "ls_sql_mipins",
            """
            CREATE TABLE Audit.Log (run int, said varchar(99), copied int)
            GO
            CREATE PROC [Audit].[usp_addETLLog] @Description varchar(99), @ErrorMessage varchar(99),
                @LogType int, @Param1Value varchar(9), @RowCount int, @RunId int, @Source varchar(9)
            AS BEGIN
                SET @RunId = ISNULL(@RunId, 41)
                INSERT Audit.Log VALUES (@RunId, @Description, @RowCount)
                SELECT @RunId AS RunId
            END
            """,
        )
        real.run("pln_copy_entraid_curated_mipins")
        file = "real/ls_sql_mipins.sqlite3"
        assert real.rows(file, "SELECT * FROM `odw.Entraid_curated`") == [
            (1, "Ångström"),
            (2, None),
        ]
        assert real.rows(file, "SELECT * FROM `Audit.Log`") == [
            (41, "EntraID_curated_mipins_pipeline_started", None),
            (41, "EntraID_curated_mipins_pipeline_completed", 2),
        ]


class TestCovidReporting:
    """Its linked services were left out of the repository, so bindings stand in for them."""

    @pytest.fixture
    def real(self):
        real = Repository("happycode-ch--datafactory_covid19/covid-reporting")
        bind(real.factory, "ls_ablob_covidreportingsa_kaiser", "real/blob")
        bind(real.factory, "ls_adls_covidreportingdl_kaiser", "real/lake")
        return real

    def test_a_gzipped_file_is_awaited_checked_copied_and_deleted(self, real):
        random = Random(1)
        header = "\t".join(f"y{year}" for year in range(13))
        rows = [[f"{random.random():.6f}" for _ in range(13)] for _ in range(40)]
        text = "\n".join([header, *map("\t".join, rows)])
        real.write("blob/population/population_by_age.tsv.gz", gzip.compress(text.encode()))
        real.run("pl_ingest_population_data")
        assert real.files() == [copied := "lake/raw/population/population_by_age_tsv"]
        quoted = ["\t".join(f'"{cell}"' for cell in row) for row in rows]
        assert real.read(copied).splitlines() == [header, *quoted]

    def test_listed_files_are_downloaded(self, real):
        with serving() as site:
            site.answer(lambda request: f"path\n{request.path}\n".encode())
            listed = [
                {"sourceBaseURL": site.url, "sourceRelativeURL": f"v1/{n}", "sinkFileName": n}
                for n in ("cases.csv", "tests.csv")
            ]
            real.write("blob/configs/ecdc_file_list.json", json.dumps(listed))
            real.run("pl_ingest_ecdc_data")
        for name in ("cases.csv", "tests.csv"):
            assert real.read(f"lake/raw/ecdc/{name}") == f'path\r\n"/v1/{name}"\r\n'

    def test_files_replace_a_table_that_the_dataset_describes(self, real):
        service = {"type": "AzureSqlDatabase", "typeProperties": {}}
        define(real.factory, "linkedService", "ls_sql_covid_db", **service)
        folder, header = "lake/processed/ecdc/cases_deaths", "country,cases_count,reported_date\n"
        real.write(f"{folder}/part-0.csv", f"{header}Malta,3,2027-05-30\n")
        real.write(f"{folder}/part-1.csv", f"{header}Chad,,2027-05-31\n")
        real.write(f"{folder}/_SUCCESS", "")
        first, second = (real.run("pl_sqlize_cases_and_deaths_data") for _ in range(2))
        assert "created from the schema" in last(first, "Copy Cases and Deaths").warnings[0]
        assert not last(second, "Copy Cases and Deaths").warnings
        query = "SELECT country, cases_count, reported_date FROM `covid_reporting.cases_and_deaths`"
        assert real.rows("real/ls_sql_covid_db.sqlite3", query) == [
            ("Malta", 3, "2027-05-30"),
            ("Chad", None, "2027-05-31"),
        ]


def test_files_that_exist_move_from_s3_to_a_lake():
    real = Repository("KV-APAC-DNA--gitadfadbplt002/factory002")
    real.write("adfadbplt001lsas3adpprd001/bucket/in/a.zip", b"\xff\0")
    real.run(
        "s3_adls_child",
        s3_bucket="bucket",
        s3_path="in",
        s3_file=[{"name": "a.zip"}, {"name": "absent.zip"}],
        adls_container="raw",
        adls_path="sales",
        last_modified="2020-01-01T00:00:00Z",
        delete_from_source="Y",
    )
    assert real.files() == [moved := "dlsadbplt001/raw/prd/sales/a.zip"]
    assert (real.storage / moved).read_bytes() == b"\xff\0"


def test_the_overview_articles_pipeline_copies_a_folder():
    real = Repository("overview-article")
    real.write("sample/in/sub/a.csv", 'not, "parsed\n')
    real.run("copyPipeline", sourceBlobContainer="in", sinkBlobContainer="out")
    assert real.read("sample/out/sub/a.csv") == 'not, "parsed\n'
