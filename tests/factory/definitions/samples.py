"""Small definitions, and folders that hold them."""

import json


def reference(kind, name):
    return {"referenceName": name, "type": f"{kind}Reference"}


def activity(name, type="Wait", after=(), **settings):
    if type == "Wait":
        settings.setdefault("waitTimeInSeconds", 1)
    depends_on = [{"activity": each, "dependencyConditions": ["Succeeded"]} for each in after]
    return {"name": name, "type": type, "dependsOn": depends_on, "typeProperties": settings}


def call(name, child):
    return activity(name, "ExecutePipeline", pipeline=reference("Pipeline", child))


def pipeline(name, *activities, **properties):
    activities = list(activities) or [activity("pause")]
    return {"name": name, "properties": {"activities": activities, **properties}}


def linked_service(name, type="AzureBlobStorage", **settings):
    return {"name": name, "properties": {"type": type, "typeProperties": settings}}


def dataset(name, service):
    link = reference("LinkedService", service)
    return {"name": name, "properties": {"type": "DelimitedText", "linkedServiceName": link}}


def trigger(name, target):
    recurrence = {"frequency": "Day", "interval": 1, "startTime": "2027-01-01T00:00:00Z"}
    properties = {
        "type": "ScheduleTrigger",
        "typeProperties": {"recurrence": recurrence},
        "pipelines": [{"pipelineReference": reference("Pipeline", target)}],
    }
    return {"name": name, "properties": properties}


def secure(value):
    return {"type": "SecureString", "value": value}


def write(folder, files):
    """Bytes are written as they are, and anything else as JSON."""
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    return folder
