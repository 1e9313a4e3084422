"""A CSV file into a PostgreSQL table, through `headrace run` and through the server's own COPY.

    python -m tests.benchmarks.copy_postgres [--rows 1000000]

The target is 3 times COPY's time for the activity. The whole command also starts a cluster.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import psycopg

from tests.benchmarks.copying import copy_pipeline, dataset, measure, write_csv
from tests.support.postgres import running_postgres
from tests.support.product import running_product

MOST_RATIO = 3
COLUMNS = "id bigint, code text, token text, store text, amount numeric(9,2), sold timestamp"


def load(product, url):
    table = {
        "type": "PostgreSqlV2Table",
        "linkedServiceName": {"type": "LinkedServiceReference", "referenceName": "warehouse"},
        "typeProperties": {"table": "ours"},
    }
    product.load(
        "bench",
        *("--sandbox", "--env", "bench"),
        linkedService={
            "lake": {"type": "AzureBlobFS", "typeProperties": {}},
            "warehouse": {"type": "PostgreSqlV2", "typeProperties": {}},
        },
        dataset={"source": dataset("DelimitedText", "a.csv", firstRowAsHeader=True), "sink": table},
        pipeline={"copy": copy_pipeline("PostgreSqlV2Sink")},
        settings={"environments": {"bench": {"bindings": {"warehouse": url}}}},
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    rows = parser.parse_args().rows
    with (
        tempfile.TemporaryDirectory() as folder,
        running_product(Path(folder), "") as product,
        running_postgres() as server,
        psycopg.connect(server.url, autocommit=True) as database,
    ):
        load(product, server.url)
        file = write_csv(product, rows)
        database.execute(f"CREATE TABLE bare ({COLUMNS}); CREATE TABLE ours ({COLUMNS})")
        statement = rf"\copy bare FROM '{file}' (FORMAT csv, HEADER)"
        bare, _ = measure(subprocess.Popen(["psql", "-Xqc", statement, server.url]))
        database.execute("CHECKPOINT")
        whole, peak = measure(product.start("run", "copy", "--factory", "bench"))
        seconds = "(julianday(ended_at) - julianday(started_at)) * 86400"
        [(ours,)] = product.sql(f"SELECT {seconds} FROM runs_activityrun")
        digest = "SELECT count(*), sum(hashtext(t::text)) FROM {} t"
        digests = [database.execute(digest.format(name)).fetchone() for name in ("bare", "ours")]
        assert digests[0] == digests[1], "the two tables differ"
    print(f"{rows:,} rows")
    print(f"COPY           {bare:6.1f} s")
    print(f"Copy activity  {ours:6.1f} s  {ours / bare:.2f} times")
    print(f"Whole command  {whole:6.1f} s  {whole / bare:.2f} times  {peak:.0f} MB")
    return int(ours / bare > MOST_RATIO)


if __name__ == "__main__":
    sys.exit(main())
