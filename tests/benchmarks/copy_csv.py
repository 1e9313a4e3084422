"""A CSV file to Parquet, through `headrace run` and through bare DuckDB.

    python -m tests.benchmarks.copy_csv [--megabytes 1000] [--typed]

The targets are 1.5 times DuckDB's time and 600 MB. Both times are of whole processes.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import duckdb
import psutil

from tests.support.product import running_product

MOST_RATIO, MOST_MEGABYTES = 1.5, 600
ROWS_PER_MEGABYTE = 10_200
ROW = """
    range AS id, lpad((range % 99991)::VARCHAR, 8, '0') AS code, md5(range::VARCHAR) AS token,
    'Zoë, shop ' || range % 977 AS store, (range * 7919 % 1000003 / 100)::DECIMAL(9,2) AS amount,
    TIMESTAMP '2027-01-01' + to_seconds(range) AS sold
"""
TYPES = {
    "id": ("Int64", "BIGINT"),
    "code": ("String", "VARCHAR"),
    "token": ("String", "VARCHAR"),
    "store": ("String", "VARCHAR"),
    "amount": ("Double", "DOUBLE"),
    "sold": ("DateTime", "TIMESTAMP"),
}


def measure(process):
    """Seconds, and the most megabytes that the process and its children held at once."""
    started, peak, parent = time.perf_counter(), 0, psutil.Process(process.pid)
    while process.poll() is None:
        with suppress(psutil.Error):
            family = [parent, *parent.children(recursive=True)]
            peak = max(peak, sum(each.memory_info().rss for each in family))
        time.sleep(0.05)
    assert process.returncode == 0, process.args
    return time.perf_counter() - started, peak / 1e6


def dataset(type, name, **properties):
    return {
        "type": type,
        "linkedServiceName": {"type": "LinkedServiceReference", "referenceName": "lake"},
        "typeProperties": {"location": {"container": "data", "fileName": name}, **properties},
    }


def load(product, is_typed):
    mappings = [
        {"source": {"name": name}, "sink": {"name": name, "type": type}}
        for name, (type, _) in TYPES.items()
        if is_typed
    ]
    copy = {
        "name": "copy",
        "type": "Copy",
        "inputs": [{"type": "DatasetReference", "referenceName": "csv"}],
        "outputs": [{"type": "DatasetReference", "referenceName": "parquet"}],
        "typeProperties": {
            "source": {"type": "DelimitedTextSource"},
            "sink": {"type": "ParquetSink"},
            "translator": {"type": "TabularTranslator", "mappings": mappings},
        },
    }
    product.load(
        "bench",
        "--sandbox",
        linkedService={"lake": {"type": "AzureBlobFS", "typeProperties": {}}},
        dataset={
            "csv": dataset("DelimitedText", "a.csv", firstRowAsHeader=True),
            "parquet": dataset("Parquet", "a.parquet"),
        },
        pipeline={"copy": {"activities": [copy]}},
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=1000)
    parser.add_argument("--typed", action="store_true", help="convert the columns to their types")
    options = parser.parse_args()
    rows = options.megabytes * ROWS_PER_MEGABYTE
    with tempfile.TemporaryDirectory() as folder, running_product(Path(folder)) as product:
        load(product, options.typed)
        (data := product.home / "storage/bench/lake/data").mkdir(parents=True)
        duckdb.execute("SET enable_progress_bar = false")
        duckdb.execute(f"COPY (SELECT {ROW} FROM range({rows})) TO '{data}/a.csv'")
        columns = {name: pair[1] if options.typed else "VARCHAR" for name, pair in TYPES.items()}
        statement = (
            "SET enable_progress_bar = false; "
            f"COPY (FROM read_csv('{data}/a.csv', header = true, columns = {columns})) "
            f"TO '{data}/bare.parquet'"
        )
        program = [sys.executable, "-c", "import duckdb, sys; duckdb.execute(sys.argv[1])"]
        bare, bare_peak = measure(subprocess.Popen([*program, statement]))
        ours, peak = measure(product.start("run", "copy", "--factory", "bench"))
        digests = [
            duckdb.execute(f"SELECT count(*), bit_xor(hash(t)) FROM '{data}/{name}' t").fetchone()
            for name in ("a.parquet", "bare.parquet")
        ]
        assert digests[0] == digests[1], "the two Parquet files differ"
        print(f"{(data / 'a.csv').stat().st_size / 1e6:,.0f} MB, {rows:,} rows")
    print(f"DuckDB    {bare:6.1f} s  {bare_peak:5.0f} MB")
    print(f"Headrace  {ours:6.1f} s  {peak:5.0f} MB  {ours / bare:.2f} times")
    return int(ours / bare > MOST_RATIO or peak > MOST_MEGABYTES)


if __name__ == "__main__":
    sys.exit(main())
