from factory.catalog import bindings, definitions, mocks, readiness
from tests.factory.definitions.samples import (
    activity,
    call,
    dataset,
    pipeline,
    reference,
)

NOTEBOOK = activity("notebook", "DatabricksNotebook")


def save(factory, *documents, kind="pipeline"):
    for document in documents:
        definitions.save(factory, kind, document["name"], document)


def test_a_gap_in_a_child_is_the_parents_too_and_a_mock_covers_it(factory):
    loop = activity("loop", "ForEach", items=[], activities=[NOTEBOOK])
    save(factory, pipeline("child", loop), pipeline("parent", call("c", "child")))
    report = readiness.report(factory, "parent")
    assert not report.runnable
    assert [(gap.pipeline, gap.activity) for gap in report.to_mock] == [("child", "notebook")]
    assert "DatabricksNotebook" in report.missing[0].reason

    mocks.save(factory, "CHILD", "Notebook", {})
    report = readiness.report(factory, "parent")
    assert (report.runnable, report.missing[0].mocked, report.to_mock) == (False, True, [])


def test_inactive_activities_need_nothing(factory):
    save(factory, pipeline("p", NOTEBOOK | {"state": "Inactive"}))
    assert readiness.report(factory, "p").runnable


def test_a_missing_child_is_a_gap(factory):
    save(factory, pipeline("p", call("c", "gone")))
    assert "'gone'" in readiness.report(factory, "p").missing[0].reason


def test_a_sandbox_is_told_to_mock_calls_to_other_hosts(factory):
    def web(name, host):
        return activity(name, "WebActivity", method="GET", url=f"http://{host}/a")

    save(factory, pipeline("p", web("near", "127.0.0.1:81"), web("far", "api.example")))
    report = readiness.report(factory, "p")
    assert (report.runnable, [gap.activity for gap in report.to_mock]) == (True, ["far"])


def test_a_linked_service_that_is_not_defined_wants_a_binding(factory):
    save(factory, dataset("orders", "store"), kind="dataset")
    save(factory, pipeline("p", activity("l", "Lookup", dataset=reference("Dataset", "orders"))))
    assert [each.linked_service for each in readiness.report(factory, "p").to_bind] == ["store"]
    bindings.bind(factory, "Store", "orders")
    assert readiness.report(factory, "p").to_bind == []


def test_a_store_without_a_connector_needs_a_sandbox_or_a_binding_but_no_mock(factory):
    ftp = {"name": "store", "properties": {"type": "FtpServer", "typeProperties": {}}}
    save(factory, ftp, kind="linkedService")
    save(factory, dataset("orders", "store"), kind="dataset")
    save(factory, pipeline("p", activity("l", "Lookup", dataset=reference("Dataset", "orders"))))

    def verdict():
        report = readiness.report(factory, "p")
        return report.runnable, report.to_mock, [each.linked_service for each in report.to_bind]

    assert verdict() == (False, [], [])
    factory.sandbox = False
    assert verdict() == (False, [], ["store"])
    bindings.bind(factory, "store", "orders")
    assert verdict() == (False, [], [])
