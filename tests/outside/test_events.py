import pytest

from factory.errors import Refused
from runs.models import PipelineRun
from tests.outside.material import cases
from tests.triggers.events.support import blob_event, post, saved, started, storage
from triggers.models import TriggerRun

REPORTED = [
    pytest.param(check, id=case["id"])
    for case in cases("reported")
    if case["area"] == "storage_event"
    for check in case["checks"]
]


@pytest.mark.parametrize("check", REPORTED)
def test_a_reported_case(shop, check):
    given, expected = check["input"], check["expected"]
    settings = {"blobPathBeginsWith": ""} | given["trigger"]
    if settings["blobPathBeginsWith"] == "/landing/shop/":  # the case allows a refusal
        with pytest.raises(Refused, match="/blobs/"):
            saved(shop, storage(**settings))
        return
    started(shop, storage(**settings))
    for each in given["events"]:
        path = f"{each['container']}/{each['path']}"
        post(shop, blob_event(path, each["type"], each["bytes"]), topic="acme")
    bodies = [run.body for run in TriggerRun.objects.order_by("id")]
    runs = [{key: body[key] for key in ("folderPath", "fileName")} for body in bodies]
    assert expected.items() <= {"runs": runs, "run_count": PipelineRun.objects.count()}.items()
