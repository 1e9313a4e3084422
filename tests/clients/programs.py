"""Finds and runs the clients that `.ci/clients` installs."""

import os
import re
import shutil
import subprocess
import sys

from tests.support.needs import ROOT, missing

TOOLS = ROOT / ".tools"
QUIET = {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off", "NO_PROXY": "*"}


def program(name):
    places = [os.environ["PATH"], "/usr/sbin", *map(str, TOOLS.glob("*/bin"))]
    return shutil.which(name, path=os.pathsep.join(places)) or missing(f"{name}: run .ci/clients")


def library(folder):
    return (
        str(TOOLS / folder) if (TOOLS / folder).exists() else missing(f"{folder}: run .ci/clients")
    )


def command_for(client):
    """What runs a script with this client, and the variables that it needs."""
    match client:
        case "python9":
            return [sys.executable], {"PYTHONPATH": library("sdk9")}
        case "python10":
            return [sys.executable], {}
        case "javascript":
            return [program("node")], {"NODE_PATH": library("js/node_modules")}
        case "powershell":
            return [program("pwsh"), "-NoProfile", "-NonInteractive", "-File"], {}
        case "curl":
            return [program("bash")], {}


def run(client, product, *arguments, **variables):
    command, needed = command_for(client)
    server = {"HEADRACE_URL": product.url, "TOKEN": product.token}
    result = subprocess.run(
        [*command, *map(str, arguments)],
        env=os.environ | QUIET | needed | server | variables,
        capture_output=True,
        text=True,
        timeout=500,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def example(page, language):
    """The first block of this language on a page of the manual."""
    return re.search(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)[1]
