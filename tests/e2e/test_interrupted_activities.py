"""What is left when a worker is stopped in the middle of a Copy or a command."""

import sqlite3
from contextlib import closing

from tests.support.build import activity, reference
from tests.support.lake import LAKE, WAREHOUSE, rows_in, table, text
from tests.support.product import alive, wait_for

ENDLESS = "(WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n)"


def cancel(product, run_id):
    product.rest("POST", "shop", f"pipelineruns/{run_id}/cancel")
    assert product.finished("shop", run_id)["status"] == "Cancelled"


def test_a_copy_shows_its_progress_and_leaves_the_table_as_it_was(product):
    copy = activity(
        "Copy",
        "Copy",
        inputs=[reference("Dataset", "file")],
        outputs=[reference("Dataset", "sales")],
        source={"type": "DelimitedTextSource"},
        sink={"type": "AzureSqlSink", "preCopyScript": "TRUNCATE TABLE sales"},
    )
    product.load(
        "shop",
        "--sandbox",
        linkedService={"lake": LAKE, "warehouse": WAREHOUSE},
        dataset={"file": text("in/a.csv"), "sales": table("sales")},
        pipeline={"main": {"activities": [copy]}},
    )
    (folder := product.storage / "shop/acme/in").mkdir(parents=True)
    (folder / "a.csv").write_text("id\n" + "".join(f"{n}\n" for n in range(5000)))
    (databases := product.home / "databases/shop").mkdir(parents=True)
    with closing(sqlite3.connect(databases / "warehouse.sqlite3")) as database:
        database.executescript(
            "CREATE TABLE sales (id int); INSERT INTO sales VALUES (-1); "
            "CREATE TRIGGER stall AFTER INSERT ON sales WHEN new.id = 4999 "
            f"BEGIN SELECT {ENDLESS}; END"
        )
    product.serve()
    run_id = product.create_run("shop", "main")

    def copied():
        return [
            (each["output"] or {}).get("rowsCopied") for each in product.activities("shop", run_id)
        ]

    wait_for(lambda: copied() == [4000])
    cancel(product, run_id)
    assert rows_in(product.home, "SELECT id FROM sales") == [(-1,)]


def test_cancelling_a_command_ends_what_it_started(product):
    product.env["HEADRACE_CUSTOM_COMMANDS"] = "true"
    note = product.folder / "pid"
    command = activity("Run", "Custom", command=f"trap '' TERM; sleep 600 & echo $! > {note}; wait")
    product.load("shop", pipeline={"main": {"activities": [command]}})
    product.serve()
    run_id = product.create_run("shop", "main")
    sleeper = int(wait_for(lambda: note.exists() and note.read_text()))
    assert alive(sleeper)
    cancel(product, run_id)
    wait_for(lambda: not alive(sleeper))
