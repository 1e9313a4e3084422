"""What Azure PowerShell and the .NET SDK sent to Azure, sent to the test client and compared."""

import json
import re
import uuid
from datetime import timedelta
from urllib.parse import urlencode

import pytest
from django.conf import settings
from django.utils import timezone

from factory.definitions.times import iso
from factory.models import Factory
from runs.models import PipelineRun
from tests.outside.material import cases
from tests.support.engine import finish, settle
from tests.support.rest import FACTORIES, Api

CASES = cases("recordings")
NAMED = CASES["definitions"] | CASES["shapes"]

# By recording and step. docs/differences.md lists each.
DIFFERENCES = {
    "TestRunV2": {
        0: [".identity.principalId is absent", ".identity.tenantId is absent"],
        1: [".properties.typeProperties.encryptedCredential is absent"],
        9: [".message is Cancelled by token editor."],
    },
    "TestBlobEventTriggerSubscriptions": {
        4: ["the status is 400"],
        5: [".properties.runtimeState is Stopped"],
    },
}

FORMS = {
    "<string>": r".+",
    "<guid>": r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}",
    "<time>": r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z",
}


def merged(base, changes):
    if not (isinstance(base, dict) and isinstance(changes, dict)):
        return changes
    return base | {key: merged(base.get(key), value) for key, value in changes.items()}


def mismatches(wanted, got, path=""):
    """Where a reply lacks what Azure's had. Clients ignore further members."""
    if isinstance(wanted, dict) and isinstance(got, dict) and (wanted or not got):
        for key, value in wanted.items():
            if key not in got:
                yield f"{path}.{key} is absent"
            elif not (key == "message" and not value and not got[key]):
                yield from mismatches(value, got[key], f"{path}.{key}")
    elif isinstance(wanted, list) and isinstance(got, list):
        if wanted[-1:] == ["..."]:
            wanted, got = wanted[:-1], got[: len(wanted) - 1]
        if len(wanted) != len(got):
            yield f"{path} has {len(got)} rows"
        for one, other in zip(wanted, got, strict=False):
            yield from mismatches(one, other, f"{path}[]")
    elif not fits(wanted, got):
        yield f"{path} is {got}"


def fits(wanted, got):
    if wanted == "<integer>":
        return isinstance(got, int)
    if isinstance(wanted, str) and wanted in FORMS:
        return isinstance(got, str) and re.fullmatch(FORMS[wanted], got, re.DOTALL)
    return wanted == got


class Replay:
    def __init__(self, clock):
        self.clock, self.api, now = clock, Api("editor"), timezone.now()
        days = {"longAgo": -3000, "lastWeek": -7, "nextYear": 365}
        minutes = {"minuteAgo": -1, "inQuarterHour": 15}
        self.values = {
            "factory": "shop",
            "factoryId": self.api.root,
            "absent": str(uuid.uuid4()),
            **{name: iso(now + timedelta(days=n)) for name, n in days.items()},
            **{name: iso(now + timedelta(minutes=n)) for name, n in minutes.items()},
        }

    def expand(self, value):
        if isinstance(value, str):
            return re.sub(r"\$(\w+)", lambda found: self.values[found[1]], value)
        if isinstance(value, list):
            return [self.expand(each) for each in value]
        if not isinstance(value, dict):
            return value
        own = {key: self.expand(each) for key, each in value.items() if key not in ("like", "echo")}
        if "like" in value:
            return merged(self.expand(NAMED[value["like"]]), own)
        if "echo" not in value:
            return own
        kind, name = value["echo"].split("/")
        return {
            "id": f"{self.api.root}/{kind}/{name}",
            "name": name,
            "type": f"Microsoft.DataFactory/factories/{kind}",
            "etag": "<string>",
            "properties": merged(self.expand(NAMED[name]), own),
        }

    def prepare(self, recording):
        self.clock.shift(45)  # between two occurrences of every schedule
        if recording["steps"][0]["path"]:
            self.api.ok("PUT", "", {})
        for path in recording.get("given", ()):
            self.api.define(path, **self.expand(NAMED[path.partition("/")[2]]))

    def wait_for(self, what):
        # Whatever runs, the hosts that the definitions name are never reached.
        assert Factory.objects.get().sandbox
        if what != "firing":
            finish(PipelineRun.objects.get(run_id=self.values[what]), self.clock)
            return
        for _ in range(15):
            settle()
            self.clock.shift(10)
        settle()

    def step(self, step):
        # Not before the factory, which an editor then could not make.
        if Factory.objects.exists():
            folder = settings.STORAGE_ROOT / "shop/lake/logs"
            folder.mkdir(parents=True, exist_ok=True)
            (folder / "logs.csv").write_text("a,b\n")
        if "after" in step:
            self.wait_for(step["after"])
        path = FACTORIES if step["path"] == ".." else f"{self.api.root}/{step['path']}".rstrip("/")
        query = urlencode({"api-version": "2018-06-01", **self.expand(step.get("query", {}))})
        response = self.api.send(
            step["method"],
            f"{self.expand(path)}?{query}",
            self.expand(step["body"]) if "body" in step else b"",
            {"x-ms-client-request-id": str(uuid.uuid4())},
        )
        if response.status_code != step["status"]:
            return [f"the status is {response.status_code}"]
        reply = json.loads(response.content or "null")
        if "keep" in step:
            self.values[step["keep"]] = reply.get("runId") or reply["value"][0]["triggerRunId"]
        wanted = self.expand(step.get("reply"))
        if "later" in step and reply["status"] in step["later"]:  # Headrace had come further
            wanted["status"] = reply["status"]
        found = list(mismatches(wanted, reply))
        if "rows" in step:
            found += self.window_mismatches(self.expand(step["rows"]), reply["value"])
        return found

    def window_mismatches(self, kinds, rows):
        by_status = {kind["status"]: kind for kind in kinds}
        for row in rows:
            yield from mismatches(by_status[row["status"]], row, ".value[]")
        starts = [row["properties"]["windowStartTime"] for row in rows]
        if starts != sorted(starts):
            yield "the oldest window is not the first"


@pytest.mark.parametrize("recording", CASES["recordings"], ids=lambda each: each["test"])
def test_replies_match_azures(db, clock, recording):
    replay = Replay(clock)
    replay.prepare(recording)
    found = {number: replay.step(step) for number, step in enumerate(recording["steps"])}
    different = {number: faults for number, faults in found.items() if faults}
    assert different == DIFFERENCES.get(recording["test"], {})
