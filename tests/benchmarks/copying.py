"""What the benchmarks of Copy share."""

import subprocess
import time
from contextlib import suppress

import duckdb
import psutil

ROW = """
    range AS id, lpad((range % 99991)::VARCHAR, 8, '0') AS code, md5(range::VARCHAR) AS token,
    'Zoë, shop ' || range % 977 AS store, (range * 7919 % 1000003 / 100)::DECIMAL(9,2) AS amount,
    TIMESTAMP '2027-01-01' + to_seconds(range) AS sold
"""


def measure(process):
    """Seconds, and the most megabytes that the process and its children held at once.

    Memory is PSS, which counts the pages that forked processes share only once.
    """
    started, peak, parent = time.perf_counter(), 0, psutil.Process(process.pid)
    while process.poll() is None:
        with suppress(psutil.Error):
            family = [parent, *parent.children(recursive=True)]
            peak = max(peak, sum(each.memory_full_info().pss for each in family))
        with suppress(psutil.TimeoutExpired, subprocess.TimeoutExpired):
            process.wait(0.25)
    assert process.returncode == 0, process.args
    return time.perf_counter() - started, peak / 1e6


def dataset(type, name, **properties):
    return {
        "type": type,
        "linkedServiceName": {"type": "LinkedServiceReference", "referenceName": "lake"},
        "typeProperties": {"location": {"container": "data", "fileName": name}, **properties},
    }


def copy_pipeline(sink_type, mappings=()):
    copy = {
        "name": "copy",
        "type": "Copy",
        "inputs": [{"type": "DatasetReference", "referenceName": "source"}],
        "outputs": [{"type": "DatasetReference", "referenceName": "sink"}],
        "typeProperties": {
            "source": {"type": "DelimitedTextSource"},
            "sink": {"type": sink_type},
            "translator": {"type": "TabularTranslator", "mappings": mappings},
        },
    }
    return {"activities": [copy]}


def write_csv(product, rows):
    (folder := product.storage / "bench/lake/data").mkdir(parents=True)
    duckdb.execute("SET enable_progress_bar = false")
    duckdb.execute(f"COPY (SELECT {ROW} FROM range({rows})) TO '{folder}/a.csv'")
    return folder / "a.csv"
