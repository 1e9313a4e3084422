"""The releases whose homes and backups must go on working."""

import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from tests.support.needs import ROOT, missing
from tests.support.product import Product

RELEASES = {
    "0.1.0": "0140346d6331311b6d1070a56da1c570193f444d",
}


def unpack(version, folder):
    """Returns the program that runs this release, with its clock an hour slow."""
    commit = RELEASES[version]
    command = ["git", "-C", ROOT, "archive", commit]
    archive = shutil.which("git") and subprocess.run(command, capture_output=True)
    if not archive or archive.returncode:
        missing(f"git's history lacks release {version}, which is commit {commit}")
    folder.mkdir()
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    return [sys.executable, "-P", Path(__file__).with_name("an_hour_ago.py"), folder]


@contextmanager
def installed(folder, database, *program):
    product = Product(folder, database, *program)
    product.env["HEADRACE_SETTLE_SECONDS"] = "0.1"
    product.env.pop("PYTHONDONTWRITEBYTECODE", None)  # or each process compiles the release
    try:
        yield product
    finally:
        product.stop()
        if product.log_path.exists():
            print(product.log)  # shown if the test fails
            product.log_path.unlink()
