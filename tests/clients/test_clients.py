"""Microsoft's clients, against a real server."""

import re
from pathlib import Path

import pytest

from tests.clients.programs import example, run
from tests.support.product import running_product

HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def server(tmp_path_factory, migrated):
    with running_product(tmp_path_factory.mktemp("clients"), template=migrated) as product:
        main = {"activities": [], "parameters": {"day": {"type": "String"}}}
        product.load("shop", "--sandbox", pipeline={"main": main})
        product.serve("--workers", 1)
        yield product


@pytest.mark.parametrize(
    ("client", "script", "arguments"),
    [
        ("python9", "tour.py", [9]),
        ("python10", "tour.py", [10]),
        ("javascript", "tour.cjs", []),
        ("powershell", "tour.ps1", []),
    ],
)
def test_a_client_defines_runs_queries_cancels_and_reruns(server, client, script, arguments):
    assert run(client, server, HERE / script, *arguments).strip() == "done"


@pytest.mark.parametrize(
    ("client", "language", "suffix"),
    [
        ("python9", "python", "py"),
        ("python10", "python", "py"),
        ("javascript", "js", "cjs"),
        ("powershell", "powershell", "ps1"),
        ("curl", "bash", "sh"),
    ],
)
def test_the_recipe_in_the_manual_starts_a_run(server, tmp_path, client, language, suffix):
    script = tmp_path / f"recipe.{suffix}"
    script.write_text(example("rest.md", language))
    run_id = re.search(r"[0-9a-f-]{36}", run(client, server, script))[0]
    started = server.finished("shop", run_id)
    assert (started["status"], started["parameters"]) == ("Succeeded", {"day": "2027-06-01"})
