"""Custom: run a command on this machine, where Azure would run it on a Batch pool."""

import json
import os
import shutil
import subprocess
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from django.conf import settings

from factory.access import variables
from factory.connectors import options
from factory.connectors.errors import Unsupported
from factory.connectors.files.stores.base import join
from factory.connectors.files.stores.connect import open_store
from factory.connectors.rows.workspace import open_workspace
from factory.definitions import documents
from factory.definitions.base import member
from factory.models import Factory
from factory.site.supervisor import supervised
from runs.engine.activity_types import MAX_OUTPUT_BYTES, ActivityError, Output, task
from runs.engine.prospect import Prospect
from runs.engine.task_context import TaskContext

ERROR_CODE = "2500"
MAX_LOG_BYTES = 64 * 1024
INHERITED = ("PATH", "LANG", "LC_ALL", "LC_CTYPE", "TZ")
TURNED_OFF = "Custom activities are off until the operator sets HEADRACE_CUSTOM_COMMANDS=true."


def check(context: Prospect) -> None:
    resolver, references = context.resolver, member(context.properties, "referenceObjects")
    if refusal := _refusal(resolver.factory.sandbox):
        raise Unsupported(refusal)
    if reference := member(context.properties, "resourceLinkedService"):
        resolver.check_named(reference, resolver.check_store)
    resolver.reveal(context.properties)
    for key, find in (("linkedServices", resolver.linked_service), ("datasets", resolver.dataset)):
        for each in member(references, key) or []:
            resolver.reveal(find(each).properties)


def _refusal(sandbox: bool) -> str:
    if sandbox:
        return "A sandbox runs no commands. Mock the activity, or have the sandbox turned off."
    return "" if settings.CUSTOM_COMMANDS else f"{TURNED_OFF} Or mock the activity."


@task("Custom", check=check, marks_effects=True, billed_as="ExternalActivity")
def custom(context: TaskContext) -> Output:
    if refusal := _refusal(context.run.factory.sandbox):
        raise ActivityError(refusal, "NotSupported", retryable=False)
    command = options.text(context.properties, "command")
    if not command.strip() or "\0" in command:
        raise ActivityError("'command' must be a line for the shell.", retryable=False)

    def show(log: str) -> None:
        context.progress = {"log": context.without_secrets(log)}

    with open_workspace() as workspace:
        _lay_out(context, workspace.folder)
        context.before_effect("its command")
        status, log = _run(command, workspace.folder, _inherited(context.run.factory), show)
        output = {"exitcode": status, "log": context.without_secrets(log)}
        if status:
            ending = f"exit code {status}" if status > 0 else f"signal {-status}"
            message = f"The command ended with {ending}. {log[-1000:].strip()}".strip()
            raise ActivityError(message, ERROR_CODE, output=output)
        return output | _custom_output(workspace.folder / "outputs.json", output)


def _lay_out(context: TaskContext, folder: Path) -> None:
    """The files that a command written for Azure Batch expects beside it."""
    if reference := member(context.properties, "resourceLinkedService"):
        _download(context, reference, folder)
    resolver, references = context.resolver, member(context.properties, "referenceObjects")
    files = {
        "activity.json": _document(context, context.attempt.name, "Custom", context.properties),
        "linkedServices.json": [
            _document(context, each.name, each.type, each.properties)
            for each in map(resolver.linked_service, member(references, "linkedServices") or [])
        ],
        "datasets.json": [
            _document(context, each.name, each.type, each.properties)
            for each in map(resolver.dataset, member(references, "datasets") or [])
        ],
    }
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content, indent=2))


def _document(context: TaskContext, name: str, type_name: str, properties: Any) -> Output:
    described = {"type": type_name, "typeProperties": context.resolver.reveal(properties)}
    if type_name == "Custom":
        return {"name": name, **described}
    return {"name": name, "properties": described}


def _download(context: TaskContext, reference: Any, folder: Path) -> None:
    source = join(options.text(context.properties, "folderPath"))
    with open_store(context.resolver.linked_service(reference)) as store:
        for entry in store.files(source):
            target = folder / join(entry.path.removeprefix(source))
            target.parent.mkdir(parents=True, exist_ok=True)
            with store.open(entry.path) as stored, target.open("wb") as copy:
                shutil.copyfileobj(stored, copy)
            target.chmod(0o700)


def _inherited(factory: Factory) -> dict[str, str]:
    """The list is for all factories, so one that is withheld is left out and fails nothing."""
    names = (each for each in (*INHERITED, *settings.CUSTOM_VARIABLES) if each in os.environ)
    return {each: os.environ[each] for each in names if not variables.is_withheld(factory, each)}


def _run(
    command: str, folder: Path, inherited: dict[str, str], show: Callable[[str], None]
) -> tuple[int, str]:
    process = subprocess.Popen(
        supervised(["/bin/sh", "-c", command]),
        cwd=folder,
        env={"HOME": str(folder), "AZ_BATCH_TASK_WORKING_DIR": str(folder), **inherited},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
        bufsize=0,
    )
    assert process.stdin
    log = _Log(process.stdout, show)
    log.start()
    try:
        process.wait()
    finally:
        process.stdin.close()
        process.wait()
    log.join(timeout=5)  # a daemon that left the group may hold the pipe open
    return process.returncode, log.text


class _Log(threading.Thread):
    """Keeps the end of what a command prints."""

    def __init__(self, pipe: Any, show: Callable[[str], None]) -> None:
        super().__init__(daemon=True)
        self.pipe = pipe
        self.show = show
        self.text = ""

    def run(self) -> None:
        tail, total = b"", 0
        with self.pipe:
            while chunk := self.pipe.read(MAX_LOG_BYTES):
                tail, total = (tail + chunk)[-MAX_LOG_BYTES:], total + len(chunk)
                note = f"[{total - len(tail)} earlier bytes left out]\n" * (total > len(tail))
                self.text = note + tail.decode(errors="replace")
                self.show(self.text)


def _custom_output(file: Path, output: Output) -> Output:
    if not file.is_file():
        return {}
    if file.stat().st_size > MAX_OUTPUT_BYTES:
        raise ActivityError("outputs.json is larger than 4 MB.", ERROR_CODE, output=output)
    try:
        return {"customOutput": documents.parse(file.read_bytes())}
    except ValueError as error:
        raise ActivityError(f"outputs.json: {error}", ERROR_CODE, output=output) from None
