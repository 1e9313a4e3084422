"""Drives a server with azure-mgmt-datafactory's typed models. Run under versions 9 and 10."""

import os
import sys
import time
from datetime import UTC, datetime, timedelta

from azure.core import MatchConditions
from azure.core.exceptions import HttpResponseError, ResourceNotFoundError
from azure.core.pipeline.policies import HeadersPolicy
from azure.mgmt.datafactory import DataFactoryManagementClient, __version__
from azure.mgmt.datafactory import models as m

assert __version__.startswith(f"{sys.argv[1]}."), __version__
OLD = sys.argv[1] == "9"
HERE = ("group", f"python{sys.argv[1]}")
NOW = datetime.now(UTC)
adf = DataFactoryManagementClient(
    object(),
    "subscription",
    base_url=os.environ["HEADRACE_URL"],
    authentication_policy=HeadersPolicy({"Authorization": f"Bearer {os.environ['TOKEN']}"}),
)


def until(check):
    deadline = time.monotonic() + 120
    while not (result := check()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return result


def reaches(run_id, status):
    until(lambda: adf.pipeline_runs.get(*HERE, run_id).status == status)
    return adf.pipeline_runs.get(*HERE, run_id)


def run_filter(**equal):
    values = "values" if OLD else "values_property"
    return m.RunFilterParameters(
        last_updated_after=NOW - timedelta(days=1),
        last_updated_before=NOW + timedelta(days=1),
        filters=[
            m.RunQueryFilter(operand=name, operator="Equals", **{values: [value]})
            for name, value in equal.items()
        ],
    )


def refusal(call, *args, **options):
    try:
        call(*args, **options)
    except HttpResponseError as error:
        return error
    raise AssertionError("it was not refused")


# Definitions
adf.factories.create_or_update(*HERE, m.Factory(location="westeurope"))
assert adf.factories.update(*HERE, m.FactoryUpdateParameters(tags={"a": "b"})).tags == {"a": "b"}
assert HERE[1] in [factory.name for factory in adf.factories.list()]
region = {"region": m.GlobalParameterSpecification(type="String", value="north")}
adf.global_parameters.create_or_update(
    *HERE, "default", m.GlobalParameterResource(properties=region)
)
assert adf.global_parameters.get(*HERE, "default").properties["region"].value == "north"

store = m.AzureBlobStorageLinkedService(connection_string="AccountName=lake;AccountKey=aHVzaA==")
if not OLD:
    store["type"] = "AzureBlobStorage"
adf.linked_services.create_or_update(*HERE, "lake", m.LinkedServiceResource(properties=store))
assert "aHVzaA" not in str(adf.linked_services.get(*HERE, "lake").as_dict())
orders = m.DelimitedTextDataset(
    linked_service_name=m.LinkedServiceReference(
        type="LinkedServiceReference", reference_name="lake"
    ),
    location=m.AzureBlobStorageLocation(container="in"),
    column_delimiter=",",
)
adf.datasets.create_or_update(*HERE, "orders", m.DatasetResource(properties=orders))
assert [dataset.name for dataset in adf.datasets.list_by_factory(*HERE)] == ["orders"]

seconds = {"type": "Expression", "value": "@pipeline().parameters.seconds"}
pipeline = m.PipelineResource(
    activities=[m.WaitActivity(name="Pause", wait_time_in_seconds=seconds)],
    parameters={"seconds": m.ParameterSpecification(type="Int", default_value=0)},
)
etag = adf.pipelines.create_or_update(*HERE, "my pipeline", pipeline).etag
if OLD:
    unchanged, stale = {"if_none_match": etag}, {"if_match": "old"}
else:
    unchanged = {"etag": etag, "match_condition": MatchConditions.IfModified}
    stale = {"etag": "old", "match_condition": MatchConditions.IfNotModified}
assert adf.pipelines.get(*HERE, "my pipeline", **unchanged) is None
error = refusal(adf.pipelines.create_or_update, *HERE, "my pipeline", pipeline, **stale)
assert error.status_code == 412
assert isinstance(refusal(adf.pipelines.get, *HERE, "absent"), ResourceNotFoundError)

# Run, poll, query, cancel and rerun
first = reaches(adf.pipelines.create_run(*HERE, "my pipeline", parameters={}).run_id, "Succeeded")
assert first.run_start <= first.run_end
assert (first.parameters, first.invoked_by.name) == ({"seconds": "0"}, "Manual")
[pause] = adf.activity_runs.query_by_pipeline_run(*HERE, first.run_id, run_filter()).value
assert (pause.activity_type, pause.status) == ("Wait", "Succeeded")

slow = adf.pipelines.create_run(*HERE, "my pipeline", parameters={"seconds": 3600}).run_id
adf.pipeline_runs.cancel(*HERE, slow, is_recursive=True)
reaches(slow, "Cancelled")
cancelled = adf.pipeline_runs.query_by_factory(*HERE, run_filter(Status="Cancelled")).value
assert [run.run_id for run in cancelled] == [slow]

again = adf.pipelines.create_run(
    *HERE, "my pipeline", reference_pipeline_run_id=first.run_id, is_recovery=True
)
assert reaches(again.run_id, "Succeeded").run_group_id == first.run_id

# Triggers
link = m.TriggerPipelineReference(
    pipeline_reference=m.PipelineReference(type="PipelineReference", reference_name="my pipeline")
)
recurrence = m.ScheduleTriggerRecurrence(
    frequency="Day", interval=1, start_time=NOW + timedelta(days=1), time_zone="UTC"
)
daily = m.TriggerResource(properties=m.ScheduleTrigger(recurrence=recurrence, pipelines=[link]))
windows = m.TumblingWindowTrigger(
    pipeline=link,
    frequency="Hour",
    interval=1,
    start_time=(NOW - timedelta(minutes=70)).replace(second=0, microsecond=0),
    max_concurrency=1,
)
for name, trigger in {"daily": daily, "windows": m.TriggerResource(properties=windows)}.items():
    adf.triggers.create_or_update(*HERE, name, trigger)
    adf.triggers.begin_start(*HERE, name).result()
    assert adf.triggers.get(*HERE, name).properties.runtime_state == "Started"
error = refusal(adf.triggers.create_or_update, *HERE, "daily", daily)
assert error.error.code == "TriggerEnabledCannotUpdate"
assert adf.triggers.begin_subscribe_to_events(*HERE, "daily").result().status == "Enabled"
assert adf.triggers.begin_unsubscribe_from_events(*HERE, "daily").result().status == "Disabled"
assert len(adf.triggers.query_by_factory(*HERE, m.TriggerFilterParameters()).value) == 2


def finished_windows():
    asked = run_filter(TriggerName="windows", Status="Succeeded")
    return adf.trigger_runs.query_by_factory(*HERE, asked).value


[window] = until(finished_windows)
adf.trigger_runs.rerun(*HERE, "windows", window.trigger_run_id)
until(lambda: len(finished_windows()) == 2)

adf.triggers.begin_stop(*HERE, "daily").result()
adf.triggers.delete(*HERE, "daily")
adf.factories.delete(*HERE)
print("done")
