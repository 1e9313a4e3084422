import json

import pytest

from factory.access.models import AuditEntry
from factory.catalog import export
from factory.catalog.load import LoadRefused
from factory.catalog.load import load as load_source
from factory.definitions.sources import read_path
from tests.support.build import wait
from triggers.alerts.models import Rule


@pytest.fixture
def load(factory, tmp_path):
    (tmp_path / "pipeline").mkdir()
    document = {"name": "main", "properties": {"activities": [wait("Rest", 1)]}}
    (tmp_path / "pipeline/main.json").write_text(json.dumps(document))

    def load(alerts, **options):
        (tmp_path / "headrace.json").write_text(json.dumps({"alerts": alerts}))
        return load_source(read_path(tmp_path), "shop", **options)

    return load


def exported(factory):
    return {str(path): value for path, value in export.files_of(factory)}["headrace.json"]


def test_rules_load_and_export_without_addresses(factory, hook, load):
    load({"Slow": {"Pipeline": "main", "LONGERTHAN": "90 Min", "to": "OPS", "recovery": False}})
    slow = {"pipeline": "main", "longerThan": "01:30:00", "recovery": False, "to": ["ops"]}
    assert exported(factory) == {"alerts": {"Slow": slow}}
    load({"Slow": slow})
    assert AuditEntry.objects.filter(target="alert rule Slow").count() == 1


def test_only_pruning_removes_rules(factory, load):
    load({"old": {"failed": True}})
    load({"new": {"failed": True, "to": ["pager"]}})
    assert [rule.name for rule in Rule.objects.all()] == ["new", "old"]
    load({"NEW": {"failed": True}}, prune=True)
    assert exported(factory) == {"alerts": {"NEW": {"failed": True}}}


def test_a_missing_pipeline_is_a_warning(load):
    report = load({"a": {"failed": True, "pipeline": "mian"}})
    assert 'alerts.a.pipeline: there is no pipeline "mian"' in report.findings[-1].warnings[0]


@pytest.mark.parametrize(
    ("alerts", "error"),
    [
        ([], "alerts: must be an object"),
        ({"a": True}, "alerts.a: must be an object"),
        ({"a": {}}, "needs one of failed"),
        ({"a": {"faild": True}}, 'has no option "faild"'),
        ({"a": {"lateBy": 10}}, "alerts.a.lateBy: must be a whole number with a unit"),
        ({"a": {"lateBy": "1 month"}}, "with a unit"),
        ({"a": {"lateBy": "-00:10:00"}}, "between 1 second and 400 days"),
        ({"a": {"lateBy": "99999999 days"}}, "between 1 second and 400 days"),
        ({"a": {"failed": True, "to": ["https://example.com/hunter22"]}}, "addresses are secrets"),
        ({"a": {"failed": True, "trigger": "a\0"}}, "alerts.a.trigger"),
        ({" ": {"failed": True}}, "must be a name"),
        ({"a": {"failed": True}, "A": {"failed": True}}, "is there twice"),
    ],
)
def test_a_bad_rule_is_refused(load, alerts, error):
    with pytest.raises(LoadRefused, match=error) as refusal:
        load(alerts)
    assert "hunter22" not in refusal.value.message
    assert not Rule.objects.exists()
