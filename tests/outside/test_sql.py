"""T-SQL against others' cases, reported faults and database projects."""

import json
import re
import shutil

import pytest

from factory.connectors.databases.projects import deploying, reading
from factory.definitions.sources.trees import Spot
from tests.outside.material import cases, material
from tests.support.tsql import run_case

FAULTS = material("faults/inputs")
# Their subqueries have a column without a name, which SQL Server rejects too (error 8155).
REFUSED = {"decimal-5", "decimal-13"}
PARKING = "databricks/parking_sensors/sql/ddo_azuresqldw_dw/ddo_azuresqldw_dw"
# Each with its number of files that have problems.
PROJECTS = {
    "mrpaulandrew--procfwk/MetadataDB": 0,
    "mrpaulandrew--procfwk/MetadataDBTests": 8,  # they need tSQLt
    "microsoft--*/solution/Database/ADSGoFastDatabase/ADSGoFast": 2,  # files were left out
    "Azure-Samples--*/azuresqldb/azuresql_ci_cd/src/*/ddo_samples_azuresql": 1,  # XQuery
    f"Azure-Samples--*/{PARKING}": 10,  # external tables
}


@pytest.mark.parametrize("case", cases("tsql")["cases"], ids=lambda case: case["id"])
def test_a_case_is_right(case):
    verdict, got = run_case(case, "case.sqlite3")
    assert verdict == ("refused" if case["id"] in REFUSED else "right"), got


@pytest.mark.parametrize(("pattern", "failing"), PROJECTS.items())
def test_a_project_deploys_unedited(tsql, pattern, failing):
    [folder] = map(Spot.on_disk, material("databases").glob(pattern))
    problems = deploying.deploy(tsql.session, reading.read([folder], folder, {}, "test"))
    assert len({each.file for each in problems}) == failing, problems


def faults(names):
    folders = [FAULTS / name for name in names.split()]
    return [pytest.param(f, id=f.name, marks=pytest.mark.headrace(path=f)) for f in folders]


@pytest.mark.parametrize(
    "folder",
    faults(
        "database-project-ddl for-json-mapping offset-local-day one-database-two-services "
        "procedure-tsql-gaps rowversion-column sp-sink-by-position sql-decimals "
        "sql-delete-through-cte sql-letter-case sql-text-against-number tsql-procfwk "
        "watermark-datetime watermark-ticks"
    ),
)
def test_a_reported_fault_is_mended(headrace, folder):
    if (folder / "files").exists():
        shutil.copytree(folder / "files", headrace.storage, dirs_exist_ok=True)
    [pipeline] = folder.rglob("pipeline/*.json")
    run = headrace.run(pipeline.stem)
    assert {each.status for each in run.all()} == {"Succeeded"}
    if wanted := re.search("with the variables `(.*?)`", (folder / "README.md").read_text()):
        assert json.loads(wanted[1]).items() <= run.variables.items()
