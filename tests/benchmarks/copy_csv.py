"""A CSV file to Parquet, through `headrace run` and through bare DuckDB.

    python -m tests.benchmarks.copy_csv [--megabytes 1000] [--typed] [--irregular]

The targets are 1.25 times DuckDB's time, without those options, and 600 MB. Both times are of
whole processes, and each is the median of five runs, made in turns.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

import duckdb

from tests.benchmarks.copying import copy_pipeline, dataset, measure, write_csv
from tests.support.product import running_product

MOST_RATIO, MOST_MEGABYTES = 1.25, 600
RUNS = 5
ROWS_PER_MEGABYTE = 10_200
TYPES = {
    "id": ("Int64", "BIGINT"),
    "code": ("String", "VARCHAR"),
    "token": ("String", "VARCHAR"),
    "store": ("String", "VARCHAR"),
    "amount": ("Double", "DOUBLE"),
    "sold": ("DateTime", "TIMESTAMP"),
}


def load(product, is_typed):
    mappings = [
        {"source": {"name": name}, "sink": {"name": name, "type": type}}
        for name, (type, _) in TYPES.items()
        if is_typed
    ]
    product.load(
        "bench",
        "--sandbox",
        linkedService={"lake": {"type": "AzureBlobFS", "typeProperties": {}}},
        dataset={
            "source": dataset("DelimitedText", "a.csv", firstRowAsHeader=True),
            "sink": dataset("Parquet", "a.parquet"),
        },
        pipeline={"copy": copy_pipeline("ParquetSink", mappings)},
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=1000)
    parser.add_argument("--typed", action="store_true", help="convert the columns to their types")
    parser.add_argument("--irregular", action="store_true", help="give one line another end")
    options = parser.parse_args()
    rows = options.megabytes * ROWS_PER_MEGABYTE
    with tempfile.TemporaryDirectory() as folder, running_product(Path(folder)) as product:
        load(product, options.typed)
        data = write_csv(product, rows).parent
        shutil.copyfile(data / "a.csv", data / "bare.csv")
        if options.irregular:
            with (data / "a.csv").open("r+b") as file:
                file.seek(-1, os.SEEK_END)
                file.write(b"\r\n")
        columns = {name: pair[1] if options.typed else "VARCHAR" for name, pair in TYPES.items()}
        statement = (
            "SET enable_progress_bar = false; "
            f"COPY (FROM read_csv('{data}/bare.csv', header = true, columns = {columns})) "
            f"TO '{data}/bare.parquet'"
        )
        program = [sys.executable, "-c", "import duckdb, sys; duckdb.execute(sys.argv[1])"]
        starts = {
            "bare": lambda: subprocess.Popen([*program, statement]),
            "a": lambda: product.start("run", "copy", "--factory", "bench"),
        }
        runs = {name: [] for name in starts}
        for name in [*starts] * RUNS:
            # Neither is to pay for what the other left to the disk.
            (data / f"{name}.parquet").unlink(missing_ok=True)
            os.sync()
            runs[name].append(measure(starts[name]()))
        bare, ours = (median(seconds for seconds, _ in each) for each in runs.values())
        bare_peak, peak = (max(memory for _, memory in each) for each in runs.values())
        digests = [
            duckdb.execute(f"SELECT count(*), bit_xor(hash(t)) FROM '{data}/{name}' t").fetchone()
            for name in ("a.parquet", "bare.parquet")
        ]
        assert digests[0] == digests[1], "the two Parquet files differ"
        print(f"{(data / 'a.csv').stat().st_size / 1e6:,.0f} MB, {rows:,} rows")
    print(f"DuckDB    {bare:6.1f} s  {bare_peak:5.0f} MB")
    print(f"Headrace  {ours:6.1f} s  {peak:5.0f} MB  {ours / bare:.2f} times")
    is_plain = not (options.typed or options.irregular)
    return int((ours / bare > MOST_RATIO and is_plain) or peak > MOST_MEGABYTES)


if __name__ == "__main__":
    sys.exit(main())
