"""procfwk, with its own pipelines and SQL unedited, tested as its users would test it."""

import pytest

from tests.outside.material import material

PROJECT = material("databases/mrpaulandrew--procfwk/MetadataDB")
FACTORY = material("factories/mrpaulandrew--procfwk/DataFactory")
pytestmark = pytest.mark.headrace(path=FACTORY)
ID = "00000000-0000-0000-0000-000000000001"


@pytest.fixture
def failing(headrace):
    """The workers that fail. The framework starts each through an Azure Function."""
    names = set()

    def function(request):
        status = "Failed" if request.json["pipelineName"] in names else "Succeeded"
        answer = {"PipelineExists": True, "RunId": ID, "Errors": []}
        return answer | {"SimpleStatus": "Complete", "ActualStatus": status}

    headrace.deploy("SupportDatabase", PROJECT)
    headrace.sql(
        "SupportDatabase",
        f"INSERT procfwk.Tenants VALUES ('{ID}', 'test', NULL);"
        f"INSERT procfwk.Subscriptions VALUES ('{ID}', 'test', NULL, '{ID}');"
        f"UPDATE procfwk.Orchestrators SET SubscriptionId = '{ID}';"
        "UPDATE procfwk.Pipelines SET Enabled = 0 WHERE OrchestratorId <> 1;"
        "UPDATE procfwk.Recipients SET Enabled = 0;"
        "EXEC procfwkHelpers.AddServicePrincipalWrapper N'FrameworkFactory', 'ADF', "
        f"'{ID}', 'made up', @PrincipalName = 'test'",
    )
    headrace.secret("FrameworkFunctionsKey", "made up")
    headrace.mock_http("https://frameworksupportfunctions.azurewebsites.net/*", function)
    headrace.mock("Is Parent Already Running")
    return names


def statuses(headrace, table):
    rows = headrace.sql("SupportDatabase", f"SELECT * FROM procfwk.{table}")
    return {row["PipelineName"]: row["PipelineStatus"] for row in rows}


def test_all_workers_succeed(headrace, failing):
    headrace.run("02-Parent")
    assert [*statuses(headrace, "ExecutionLog").values()] == ["Success"] * 11


def test_a_failed_worker_blocks_those_that_depend_on_it(headrace, failing):
    failing.add("Intentional Error")
    headrace.sql("SupportDatabase", "procfwk.AddProperty 'FailureHandling', 'DependencyChain'")
    headrace.run("02-Parent", expect="Failed")
    found = statuses(headrace, "CurrentExecution")
    assert {name: status for name, status in found.items() if status != "Success"} == {
        "Intentional Error": "Failed",
        **dict.fromkeys(("Wait 5", "Wait 6", "Wait 9", "Wait 10"), "Blocked"),
    }
