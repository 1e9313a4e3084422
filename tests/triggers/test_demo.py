import shutil
from contextlib import closing
from datetime import timedelta

import duckdb
import pytest

from factory.catalog import definitions
from factory.models import Factory
from runs.models import PipelineRun
from tests.support.access import token_for
from tests.support.engine import settle
from tests.triggers.events.support import Watchers
from triggers import demo, lifecycle


@pytest.fixture
def lake(db, clock, settings, monkeypatch):
    monkeypatch.setattr(demo, "DAYS_OF_HISTORY", 1)
    demo.install()
    return settings.STORAGE_ROOT / "demo" / "lake"


def test_the_tour(lake, client):
    factory = Factory.objects.get()
    assert len({trigger.type for trigger in factory.triggers.filter(state="Started")}) == 5
    settle()
    orders = lake / "reports/orders"
    assert sorted(path.stem for path in orders.iterdir()) == ["Dairy", "Mill", "Roastery"]
    assert '"Wheat flour",85' in (orders / "Mill.csv").read_text()

    spoilt = factory.trigger_runs.get(status="Failed")
    assert spoilt.window_start.hour == 13
    assert "three" in PipelineRun.objects.get(status="Failed").message
    assert factory.trigger_runs.get(trigger_name="daily_totals").status == "WaitingOnDependency"

    (lake / "landing/tills/2027-05-31/13.csv").unlink()
    lifecycle.rerun(spoilt)
    settle()
    assert len(duckdb.read_parquet(str(lake / "reports/daily/2027-05-31.parquet"))) == 12

    for store in ("Harbour", "Nowhere"):
        event = {"id": store, "eventType": "ReportRequested", "subject": f"stores/{store}"}
        event |= {"eventTime": "2027-01-01T00:00:00Z", "data": {"store": store}}
        key = {"aeg-sas-key": token_for("publisher")}
        client.post(
            "/factories/demo/topics/office/api/events", [event], "application/json", headers=key
        )
    settle()
    assert len((lake / "reports/stores/Harbour.csv").read_text().splitlines()) == 5
    assert "no sales for 'Nowhere'" in factory.runs.filter(status="Failed").latest("pk").message

    with closing(Watchers()) as watchers:
        watchers.look()
        shutil.copy(lake / "samples/dairy-0001.csv", lake / "landing/deliveries")
        for seconds in range(0, 30, 5):
            watchers.look(seconds)
        watchers.start_runs()
    assert (lake / "archive/deliveries/dairy-0001.csv").exists()
    assert not (lake / "landing/deliveries/dairy-0001.csv").exists()


def test_a_calendar_a_set_a_chain_and_a_local_day(lake, clock):
    factory = Factory.objects.get()
    (lake / "landing/tills/2027-05-31/13.csv").unlink()
    lifecycle.stop(lifecycle.find(factory, "every_15_minutes"))
    with closing(Watchers()) as watchers:
        watchers.look()
        shutil.copy(lake / "samples/dairy-0001.csv", lake / "landing/deliveries")
        shutil.copytree(lake / "samples/counts", lake / "landing/counts/monday", dirs_exist_ok=True)
        for seconds in range(0, 30, 5):
            watchers.look(seconds)
        watchers.start_runs()
    assert len((lake / "reports/counts/monday.csv").read_text().splitlines()) == 4
    for hours in (5, 18):
        clock.shift(timedelta(hours=hours))
        settle()
    assert len((lake / "reports/takings/2027-06-01.csv").read_text().splitlines()) == 4
    for name in ("morning_report", "stock_counted", "after_delivery", "trading_days"):
        assert factory.runs.get(invoked_by_name=name).status == "Succeeded"


def test_installing_again_undoes_nothing(lake, clock):
    factory = Factory.objects.get()
    lifecycle.stop(lifecycle.find(factory, "delivery_arrived"))
    definitions.delete(factory.definitions.named("trigger", "delivery_arrived"))
    (lake / "landing/reference/stock.csv").unlink()
    clock.shift(timedelta(days=3))

    demo.install()

    assert (factory.triggers.count(), factory.runs.count()) == (8, 1)
    assert not (lake / "landing/reference/stock.csv").exists()
