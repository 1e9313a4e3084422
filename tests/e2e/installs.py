"""Each way to install gives a `headrace` that works outside the checkout.

These download packages, so they run only when named: `make test-all ARGS=tests/e2e/installs.py`.
"""

import os
import re
import subprocess
import sys

import pytest
import requests

from tests.support.needs import ROOT
from tests.support.product import Product, wait_for


def call(*args, **variables):
    variables["PIP_CONSTRAINT"] = str(ROOT / "constraints.txt")
    subprocess.run(list(map(str, args)), env=os.environ | variables, check=True)


def with_pip(folder, what):
    call(sys.executable, "-m", "venv", folder / "venv")
    call(folder / "venv/bin/pip", "install", "--quiet", "--no-compile", what)
    return folder / "venv/bin/headrace"


def from_a_wheel(folder):
    call(sys.executable, "-m", "build", "--outdir", folder, ROOT)  # by way of the sdist
    return with_pip(folder, *folder.glob("*.whl"))


def from_a_git_url(folder):
    return with_pip(folder, f"git+{ROOT.as_uri()}")


def with_pipx(folder):
    places = {f"PIPX_{name}": str(folder / name) for name in ("HOME", "BIN_DIR", "MAN_DIR")}
    call(sys.executable, "-m", "pipx", "install", ROOT, **places)
    return folder / "BIN_DIR/headrace"


@pytest.mark.parametrize("install", [from_a_wheel, from_a_git_url, with_pipx])
def test_an_installed_headrace_serves_the_demo(install, tmp_path):
    product = Product(tmp_path, program=[install(tmp_path)])
    try:
        product.serve("--demo", "--workers", 2)
        wait_for(lambda: product.query("demo", Status="Succeeded"))
        with requests.Session() as session:
            page = session.get(product.sign_in_link, timeout=60)
            assets = re.findall(r'"(/static/[^"]+)"', page.text)

            assert page.ok
            assert "Pipeline runs" in page.text
            assert assets
            assert all(session.get(product.url + path, timeout=60).ok for path in assets)
    finally:
        product.stop()
    assert "Traceback" not in product.log
