"""Builders for the tests of chaining triggers."""

from tests.support.build import reference, wait
from tests.triggers.support import link

DAY = {"day": {"type": "Expression", "value": "@pipeline().parameters.day"}}


def upstream(day_type="String", dimensions=DAY, activities=()):
    """It lasts as many `seconds` as it is told, and fails if they are negative."""
    return {
        "parameters": {"day": {"type": day_type}, "seconds": {"type": "Int", "defaultValue": 0}},
        "activities": [wait("Rest", "@pipeline().parameters.seconds"), *activities],
        "runDimensions": dimensions,
    }


def chain(*upstreams, to="report", dimension="day", **parameters):
    needed = [reference("Pipeline", each) for each in upstreams]
    return {
        "type": "ChainingTrigger",
        "pipeline": link(to, **parameters),
        "typeProperties": {"runDimension": dimension, "dependsOn": needed},
    }
