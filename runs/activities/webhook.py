"""WebHook: call an endpoint, then wait for it to call back."""

from contextlib import suppress
from datetime import timedelta
from typing import Any

from factory.connectors import options
from factory.definitions import documents
from factory.definitions.base import Json, member
from runs import callbacks
from runs.activities import calls
from runs.activities.base import ActivityError, Later, Output, task
from runs.engine.job import Job

ERROR_CODE = "2108"


@task("WebHook", missing=calls.missing_authentication, own_timeout=timedelta(minutes=10))
def webhook(job: Job) -> Output | Later:
    if job.callback is not None:
        reported = options.flag(job.properties, "reportStatusOnCallBack")
        return _reported(job.callback) if reported else job.callback
    if not job.state:
        token = callbacks.token_for(job.attempt.activity_run_id)
        job.resolver.secrets.add(token)
        body = {**_members(calls.revealed(job, "body")), "callBackUri": callbacks.address(token)}
        calls.call(job, calls.with_message(calls.web_request(job), job, "POST", body), ERROR_CODE)
    return Later(reason="Waiting for the callback", state={"called": True})


def _members(body: Any) -> Json:
    if isinstance(body, str):
        with suppress(ValueError):
            body = documents.parse(body.strip() or "{}")
    if not isinstance(body, dict | None):
        raise ActivityError(
            "The body of a WebHook must be a JSON object, because callBackUri is added to it.",
            retryable=False,
        )
    return body or {}


def _reported(callback: Json) -> Output:
    output = member(callback, "Output")
    if not isinstance(output, dict):
        output = {} if output is None else {"Response": output}
    status = options.number(callback, "StatusCode", default=200)
    if status >= 400:
        raise ActivityError(
            options.text(callback, "Error", "Message") or f"The callback reported {status}.",
            options.text(callback, "Error", "ErrorCode") or str(status),
            output=output,
        )
    return output
