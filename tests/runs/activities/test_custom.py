import subprocess
import sys
import time

import psutil
import pytest

from factory.catalog import readiness
from factory.site.supervisor import supervised
from runs.activities.tasks.custom import MAX_LOG_BYTES
from tests.support.build import activity, define, pipeline, reference
from tests.support.engine import last, run_pipeline


@pytest.fixture
def custom(factory, settings):
    settings.CUSTOM_COMMANDS, factory.sandbox = True, False
    factory.save()

    def run(command, **properties):
        step = activity("step", "Custom", command=command, **properties)
        return last(run_pipeline(pipeline(factory, step)), "step")

    return run


def wait_for_the_end_of(pid):
    try:
        while psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.01)
    except psutil.NoSuchProcess:
        pass


def test_it_is_off_until_the_operator_turns_it_on(custom, factory, settings, tmp_path):
    settings.CUSTOM_COMMANDS = False
    assert "HEADRACE_CUSTOM_COMMANDS" in custom(f"touch {tmp_path}/ran").error["message"]
    assert not readiness.report(factory, "main").runnable
    assert not (tmp_path / "ran").exists()


def test_it_never_runs_in_a_sandbox(custom, factory, tmp_path):
    factory.sandbox = True
    factory.save()
    assert "sandbox" in custom(f"touch {tmp_path}/ran").error["message"]
    assert not (tmp_path / "ran").exists()


def test_it_has_azure_batchs_files(custom, factory, settings):
    folder = settings.STORAGE_ROOT / "shop" / "tools" / "v1"
    folder.mkdir(parents=True)
    (folder / "job.sh").write_text(
        "#!/bin/sh\necho out; echo err >&2; cp activity.json outputs.json"
    )
    define(
        factory, "linkedService", "tools", type="FileServer", typeProperties={"host": "shop/tools"}
    )
    output = custom(
        "./job.sh",
        resourceLinkedService=reference("LinkedService", "tools"),
        folderPath="v1",
        extendedProperties={"day": "@string(1)"},
    ).output
    assert (output["exitcode"], output["log"]) == (0, "out\nerr\n")
    assert output["customOutput"]["typeProperties"]["extendedProperties"] == {"day": "1"}


def test_a_failure_keeps_the_end_of_a_long_log(custom):
    failed = custom("seq 1000000; echo no such file; exit 3")
    assert failed.error["message"].startswith("The command ended with exit code 3.")
    assert failed.error["message"].endswith("no such file")
    assert MAX_LOG_BYTES < len(failed.output["log"]) < MAX_LOG_BYTES + 100


def test_it_inherits_only_the_variables_that_the_operator_lists(custom, settings, monkeypatch):
    for name in ("DATABASE_URL", "HEADRACE_ENCRYPTION_KEYS", "HEADRACE_SECRET_A", "OTHER"):
        monkeypatch.setenv(name, "private")
    monkeypatch.setenv("REGION", "north")
    settings.CUSTOM_VARIABLES = ["REGION"]
    log = custom("env").output["log"]
    assert "REGION=north" in log
    assert "private" not in log


def test_secrets_are_masked_in_the_log(custom):
    secret = {"type": "SecureString", "value": "opensesame"}
    log = custom("cat activity.json", extendedProperties={"key": secret}).output["log"]
    assert '"key": "**********"' in log


@pytest.mark.timeout(60)
def test_nothing_outlives_the_command(custom):
    wait_for_the_end_of(int(custom("sleep 300 & echo $!").output["log"]))


@pytest.mark.timeout(60)
def test_nothing_outlives_a_killed_worker():
    command = supervised(["/bin/sh", "-c", "trap '' TERM; sleep 300 & echo $!; wait"])
    worker = (
        f"import subprocess as s; s.Popen({command}, stdin=s.PIPE, start_new_session=True).wait()"
    )
    with subprocess.Popen([sys.executable, "-c", worker], stdout=subprocess.PIPE) as process:
        sleeper = int(process.stdout.readline())
        process.kill()
    wait_for_the_end_of(sleeper)
