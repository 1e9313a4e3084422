"""The database runs out of room under windows, schedules and events, and then gets some.

A limit on the size of files stands in for a full disk, which only root could set up.
"""

from contextlib import closing, contextmanager

import environ
import psutil
import pytest
import requests
from django.db.utils import ConnectionHandler, OperationalError

from factory.db.backends import postgresql
from tests.support.needs import missing
from tests.support.postgres import programs, running_postgres
from tests.support.product import running_product, wait_for
from tests.support.receiver import receiving
from tests.support.workload import Workload

pytestmark = pytest.mark.skipif(not psutil.LINUX, reason="only Linux can limit a running process")

WINDOWS = 600
MEGABYTE = 2**20


@pytest.fixture
def postgres():
    if not programs():
        missing("PostgreSQL's server is not installed")
    with running_postgres("--wal-segsize=1") as postgres:
        yield postgres


@contextmanager
def in_mid_backfill(product):
    """Afterwards, the same processes must finish all the work, with every run succeeding."""
    with receiving() as receiver:
        workload = Workload(product, receiver, WINDOWS)
        server = product.serve()
        with workload.publishing():
            wait_for(lambda: workload.windows_done > 20 and workload.acknowledged)
            processes = server.children()
            yield workload
            wait_for(product.healthy)
            wait_for(lambda: workload.send("afterwards").ok)
        until = workload.finish()
        assert server.children() == processes
        product.stop()

        assert product.sql("SELECT DISTINCT status FROM runs_pipelinerun") == [("Succeeded",)]
        half_pairs = "trigger_name = 'pairs' AND status = 'WaitingOnDependency'"
        others = f"SELECT DISTINCT status FROM triggers_triggerrun WHERE NOT ({half_pairs})"
        assert product.sql(others) == [("Succeeded",)]
        workload.audit(until)
        workload.audit_limits()


def assert_requests_are_refused(workload):
    product = workload.product
    wait_for(lambda: not product.healthy())
    run = requests.post(
        product.address("shop", "pipelines/timed/createRun"),
        json={"key": "refused"},
        headers={"Authorization": f"Bearer {product.token}"},
        timeout=60,
    )
    with requests.Session() as browser:
        address = f"{product.url}/sign-in/"
        browser.get(address, timeout=60)
        form = {"username": "ana", "password": "wrong"}
        form["csrfmiddlewaretoken"] = browser.cookies.get("csrftoken")
        page = browser.post(address, form, timeout=60)

    assert workload.windows_done < WINDOWS
    for response in (run, page, workload.send("refused")):
        assert response.status_code == 503
        assert "The database is busy, down or full" in response.text


def test_sqlite_cannot_write(tmp_path):
    def limit_file_size(limit):
        (server,) = product.processes
        for process in (server, *server.children()):
            process.rlimit(psutil.RLIMIT_FSIZE, (limit, psutil.RLIM_INFINITY))

    with running_product(tmp_path, "") as product, in_mid_backfill(product) as workload:
        limit_file_size(0)
        assert_requests_are_refused(workload)
        limit_file_size(psutil.RLIM_INFINITY)


def test_postgresql_cannot_write_its_log_and_shuts_down(tmp_path, postgres):
    with running_product(tmp_path, postgres.url) as product, in_mid_backfill(product) as workload:
        postgres.limit_file_size(0)
        wait_for(lambda: not postgres.running)
        try:
            assert_requests_are_refused(workload)
        finally:
            postgres.start()


def test_a_commit_that_cannot_be_logged_is_an_outage(postgres, django_db_blocker):
    """Above, chance decides whether it is one of our queries that meets the fault first."""
    postgres.execute("CREATE TABLE log AS SELECT 0 AS n")  # with a page, so only the commit writes
    database = {**environ.Env.db_url_config(postgres.url), "ENGINE": postgresql.__name__}
    with (
        django_db_blocker.unblock(),
        closing(ConnectionHandler({"default": database})["default"]) as connection,
        connection.cursor() as cursor,
    ):
        postgres.limit_file_size(0)
        with pytest.raises(OperationalError):
            cursor.execute("INSERT INTO log VALUES (1)")
    wait_for(lambda: not postgres.running)


def test_postgresql_stays_up_but_cannot_extend_a_table(tmp_path, postgres):
    with running_product(tmp_path, postgres.url) as product:
        product.command("migrate")
        with product.connect() as connection:
            # With a page for each row, this table reaches the limit long before the others.
            connection.execute("ALTER TABLE runs_activityrun SET (fillfactor = 10)")
        postgres.limit_file_size(MEGABYTE)  # which the log's files just fit
        with in_mid_backfill(product) as workload:
            wait_for(lambda: "could not extend file" in product.log)
            assert workload.windows_done < WINDOWS
            postgres.limit_file_size("unlimited")


def test_postgresql_is_made_read_only(tmp_path, postgres):
    """As managed services do when a disk is nearly full."""

    def read_only(value):
        setting = f"ALTER SYSTEM SET default_transaction_read_only = {value}"
        postgres.execute(setting, "SELECT pg_reload_conf()")

    with running_product(tmp_path, postgres.url) as product, in_mid_backfill(product) as workload:
        read_only("on")
        try:
            assert_requests_are_refused(workload)
        finally:
            read_only("off")
