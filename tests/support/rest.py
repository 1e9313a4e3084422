"""Calls to the REST API, made in this process."""

import json

from django.test import Client

from tests.support.access import token_for

FACTORIES = "/subscriptions/s/resourceGroups/g/providers/Microsoft.DataFactory/factories"
ALWAYS = {"lastUpdatedAfter": "2000-01-01T00:00:00Z", "lastUpdatedBefore": "2100-01-01T00:00:00Z"}


class Api:
    """A path without a leading slash is relative to the factory."""

    def __init__(self, role="admin", factory="shop", token=None):
        self.root = f"{FACTORIES}/{factory}"
        self.client = Client(
            enforce_csrf_checks=True,
            headers={"Authorization": f"Bearer {token_for(role) if token is None else token}"},
        )

    def send(self, method, path="", body=b"", headers=None, content_type="application/json"):
        if not path.startswith(("/", "http")):
            path = f"{self.root}/{path}".removesuffix("/")
        data = body if isinstance(body, bytes) else json.dumps(body)
        return self.client.generic(method, path, data, content_type, headers=headers)

    def ok(self, *args, **options):
        response = self.send(*args, **options)
        assert response.status_code == 200, response.content
        return response.json() if response.content else None

    def refused(self, status, *args, **options):
        response = self.send(*args, **options)
        assert response.status_code == status, response.content
        return response.json()["error"]

    def define(self, path, **properties):
        return self.ok("PUT", path, {"properties": properties})

    def query(self, path, *filters, order=(), **more):
        """Every page's rows. A filter is (operand, operator, value...), an order (name, way)."""
        body = {
            **ALWAYS,
            "filters": [
                {"operand": a, "operator": b, "values": values} for a, b, *values in filters
            ],
            "orderBy": [{"orderBy": name, "order": way} for name, way in order],
            **more,
        }
        rows = []
        while True:
            page = self.ok("POST", path, body)
            rows += page["value"]
            if "continuationToken" not in page:
                return rows
            body["continuationToken"] = page["continuationToken"]


def wait(name="Pause", seconds=0):
    return {"name": name, "type": "Wait", "typeProperties": {"waitTimeInSeconds": seconds}}


def reference(pipeline):
    return {"pipelineReference": {"referenceName": pipeline, "type": "PipelineReference"}}


def hourly(*pipelines):
    recurrence = {"frequency": "Hour", "interval": 1, "startTime": "2027-01-01T00:00:00Z"}
    return {
        "type": "ScheduleTrigger",
        "typeProperties": {"recurrence": {**recurrence, "timeZone": "UTC"}},
        "pipelines": [reference(name) for name in pipelines],
    }
