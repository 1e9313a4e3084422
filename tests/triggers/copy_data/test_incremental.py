"""No row is lost or doubled: before the start, at a boundary, or in a rerun."""

from datetime import timedelta

import pytest

from runs.models import PipelineRun
from triggers import lifecycle
from triggers.models import TriggerRun

# The clock stands at midnight on 1 June, and windows last a day.
DATES = {
    1: "'1890-01-01 00:00:00'",
    2: "NULL",
    3: "'2027-05-29 23:59:59.999999'",
    4: "'2027-05-30 00:00:00'",
    5: "'2027-05-30 23:59:59.999999'",
    6: "'2027-05-31 00:00:00'",
    7: "'2027-06-01 00:00:00'",
}


def fill(wizard, type="datetime2"):
    wizard.sql("erp", f"CREATE TABLE orders (id int PRIMARY KEY, changed {type})")
    values = ", ".join(f"({id}, {date})" for id, date in DATES.items())
    wizard.sql("erp", f"INSERT INTO orders VALUES {values}")
    wizard.open(wizard.path).send(source="erp")
    return wizard.tables(*wizard.texts("//*[@id='listing']//label"))


def later(wizard, clock, **span):
    clock.shift(timedelta(**span))
    wizard.settle()


def rerun_all(wizard):
    before = PipelineRun.objects.count()
    for run in TriggerRun.objects.order_by("scheduled_time"):
        lifecycle.rerun(run)
        wizard.settle()
    assert PipelineRun.objects.count() == 2 * before


@pytest.mark.parametrize(
    ("service", "type"),
    [
        ("AzureSqlDatabase", "datetime2"),
        ("SqlServer", "datetimeoffset"),
        ("AzurePostgreSql", "timestamp"),
        ("PostgreSqlV2", "timestamptz"),
        ("MySql", "datetime(6)"),
        ("Oracle", "timestamp"),
        ("SnowflakeV2", "timestamp_ntz"),
    ],
)
def test_each_row_is_in_the_file_of_one_window(wizard, lake, clock, service, type):
    lake.service("erp", service)
    fill(wizard, type).send(sink="lake").send(to_format="Parquet")
    wizard.next(to_folder="out", to_name=["o.parquet"]).next(mode="new").publish()
    later(wizard, clock, days=1, minutes=5)
    rerun_all(wizard)
    found = {
        name: sorted(id for (id,) in lake.parquet(f"out/{name}", "id"))
        for name in lake.files("out")
    }
    assert found == {
        "o_20270530_0000.parquet": [1, 2, 3, 4, 5],
        "o_20270531_0000.parquet": [6],
        "o_20270601_0000.parquet": [7],
    }


@pytest.mark.parametrize(
    "sink", ["AzureSqlDatabase", "AzureSqlDW", "AzurePostgreSql", "PostgreSqlV2", "AzureMySql"]
)
def test_an_upsert_follows_its_source(wizard, lake, clock, sink):
    lake.service("warehouse", sink)
    fill(wizard).next(sink="warehouse").next(mode="new").publish()

    def ids():
        return [id for (id,) in wizard.sql("warehouse", "SELECT id FROM orders ORDER BY id")]

    assert ids() == [1, 2, 3, 4, 5]
    wizard.sql(
        "erp",
        "INSERT orders VALUES (8, NULL) "
        "UPDATE orders SET changed = '2027-06-01T10:00:00' WHERE id = 4",
    )
    later(wizard, clock, days=1, minutes=5)
    rerun_all(wizard)
    assert ids() == [1, 2, 3, 4, 5, 6, 7, 8]
    [(changed,)] = wizard.sql("warehouse", "SELECT changed FROM orders WHERE id = 4")
    assert str(changed).startswith("2027-06-01 10:00")


def test_names_that_differ_only_after_their_last_dot_keep_their_own_files(wizard, lake):
    wizard.sql("erp", "CREATE TABLE t (at datetime2); CREATE TABLE u (at datetime2)")
    wizard.tables("dbo.t", "dbo.u").send(sink="lake")
    wizard.next(to_folder="out", to_name=["dbo.t", "dbo.u"]).next(mode="new").publish()
    assert lake.files("out") == ["dbo_20270530_0000.t", "dbo_20270530_0000.u"]


def test_what_is_older_can_be_left_out(wizard):
    fill(wizard).next(sink="warehouse").send(mode="new").next(older=[]).publish()
    assert wizard.sql("warehouse", "SELECT id FROM orders ORDER BY id") == [(2,), (4,), (5,)]


def test_windows_wait_for_clocks_that_are_behind_utc(wizard, clock):
    fill(wizard).next(sink="warehouse").send(mode="new").next(zone="New York").publish()
    later(wizard, clock, days=1, hours=3)  # 23:00 on 1 June there
    wizard.sql("erp", "INSERT orders VALUES (8, '2027-06-01T23:00:00')")
    later(wizard, clock, hours=3)
    assert wizard.sql("warehouse", "SELECT max(id), count(*) FROM orders") == [(8, 8)]


def test_a_column_of_days_needs_windows_of_days(wizard):
    wizard.sql(
        "erp", "CREATE TABLE t (id int PRIMARY KEY, day date); CREATE TABLE u (id int PRIMARY KEY)"
    )
    wizard.tables("dbo.t").next(sink="warehouse").send(mode="new")
    assert wizard.notices == ""
    assert "dbo.t.day has no time of day" in wizard.send(unit="Hour").notices
    assert "from midnight UTC" in wizard.send(unit="Day", first_window="2027-05-01T06:00").notices
    wizard.tables("dbo.u").next(sink="warehouse").send(mode="new").send(go="review")
    assert (wizard.step, wizard.notices) == ("when", "dbo.u has no column of a date or time type.")


def test_files_go_by_when_they_were_modified(wizard, lake, clock):
    wizard.write("in/z.csv", "id,v\n1,old\n2,old\n", "1980-01-01T00:00:00Z")
    wizard.write("in/b.csv", "id,v\n2,boundary\n", "2027-05-31T00:00:00Z")
    wizard.write("in/a.csv", "id,v\n3,late\n", "2027-06-02T00:00:00Z")
    wizard.folder("in").send(sink="warehouse").send(to_write="upsert").next(to_key=["id"])
    wizard.next(mode="new").publish()
    assert wizard.sql("warehouse", 'SELECT * FROM "in" ORDER BY 1') == [("1", "old"), ("2", "old")]
    later(wizard, clock, days=1, minutes=5)  # the third window has no file
    rerun_all(wizard)
    assert wizard.sql("warehouse", 'SELECT * FROM "in" ORDER BY 1') == [
        ("1", "old"),
        ("2", "boundary"),
    ]
    rule = wizard.factory.definitions.get(kind="trigger").properties["typeProperties"]
    assert rule["dependsOn"][0]["offset"] == "-1.00:00:00"


def test_a_ticked_file_that_has_not_changed_leaves_its_copy_alone(wizard, lake, clock):
    wizard.write("in/a.csv", "id\n1\n", "2027-01-01T00:00:00Z")
    wizard.write("in/b.csv", "id\n2\n", "2027-05-31T12:00:00Z")
    wizard.files("in/a.csv", "in/b.csv").send(sink="lake").send(to_format="Parquet")
    wizard.next(to_folder="out").next(mode="new").publish()
    assert lake.files("out") == ["a.parquet"]
    later(wizard, clock, minutes=5)
    assert [lake.parquet(f"out/{name}") for name in lake.files("out")] == [[("1",)], [("2",)]]


@pytest.mark.parametrize(
    ("write", "mode", "reason"),
    [
        ("append", "new", "needs an upsert"),
        ("replace", "new", "needs an upsert"),
        ("append", "schedule", "would double the rows"),
    ],
)
def test_what_would_lose_or_double_rows_is_refused(wizard, write, mode, reason):
    fill(wizard).send(sink="warehouse").next(to_write=write).send(mode=mode).send(go="review")
    assert wizard.step == "when"
    assert reason in wizard.notices
    assert wizard.open(wizard.address.replace("step=when", "step=review")).step == "when"
