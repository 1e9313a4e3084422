import sqlite3
from contextlib import closing

import pytest
from django.db import OperationalError, connection, transaction
from django.utils import timezone

from factory.db.bulk import insert_rows, update_rows
from runs import launch
from runs.models import PipelineRun
from tests.support.build import pipeline, wait

AWKWARD = "%s ' \" \\ \\u0041 é 😀 \n"


def test_rows_saved_in_a_batch_read_back_the_same(factory):
    definition = pipeline(factory, wait("None"), parameters={"text": {"type": "String"}})
    runs = [
        launch.prepare(definition, {"text": f"{n}{AWKWARD}\0"}, launch.Invoker(), timezone.now())
        for n in range(3)
    ]
    insert_rows(runs[:1])
    insert_rows(runs[1:])
    runs[1].message, runs[1].wake_at = AWKWARD, None
    update_rows(runs[1:], ["message", "wake_at"])

    for run in runs:
        stored = PipelineRun.objects.get(pk=run.pk)
        for field in PipelineRun._meta.concrete_fields:
            assert getattr(stored, field.attname) == getattr(run, field.attname), field


@pytest.mark.skipif(connection.vendor != "sqlite", reason="only SQLite has one write lock")
def test_a_writer_gives_up_on_a_lock_that_is_never_freed(transactional_db, monkeypatch):
    connection.ensure_connection()
    with closing(sqlite3.connect(connection.settings_dict["NAME"])) as other:
        other.execute("BEGIN IMMEDIATE")
        with monkeypatch.context() as patch:
            patch.setitem(connection.settings_dict["OPTIONS"], "timeout", 0)
            with pytest.raises(OperationalError, match="locked"), transaction.atomic():
                pass
    with transaction.atomic():
        assert connection.connection.in_transaction
