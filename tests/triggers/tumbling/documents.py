"""Tumbling window triggers as JSON."""

START = "2027-06-01T00:00:00Z"
BOUNDS = {
    "from": "@trigger().outputs.windowStartTime",
    "to": "@trigger().outputs.windowEndTime",
}


def tumbling(pipeline="main", parameters=BOUNDS, **type_properties):
    defaults = {"frequency": "Hour", "interval": 1, "startTime": START, "maxConcurrency": 1}
    reference = {"referenceName": pipeline, "type": "PipelineReference"}
    return {
        "type": "TumblingWindowTrigger",
        "typeProperties": defaults | type_properties,
        "pipeline": {"pipelineReference": reference, "parameters": parameters},
    }


def rerunning(parent, start, end, concurrency=1):
    return {
        "type": "RerunTumblingWindowTrigger",
        "typeProperties": {
            "parentTrigger": {"referenceName": parent, "type": "TriggerReference"},
            "requestedStartTime": start,
            "requestedEndTime": end,
            "rerunConcurrency": concurrency,
        },
    }


def on(name, **range_):
    reference = {"referenceName": name, "type": "TriggerReference"}
    kind = "TumblingWindowTriggerDependencyReference"
    return {"type": kind, "referenceTrigger": reference, **range_}


def on_itself(offset="-01:00:00", **size):
    return {"type": "SelfDependencyTumblingWindowTriggerReference", "offset": offset, **size}
