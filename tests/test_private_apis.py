"""What we use of libraries beyond their documentation. pyproject.toml has a ceiling for each.

An override that a library no longer calls fails silently, so each test shows that it takes effect.
"""

import signal
import socket
import sqlite3
import struct
from contextlib import closing
from datetime import UTC, datetime
from functools import partial
from types import SimpleNamespace

import psycopg
import pytest
from django.db import OperationalError, connection, transaction
from django.db.models import Q
from django_q.conf import Conf
from django_q.models import Failure, OrmQ
from django_q.scheduler import scheduler
from django_q.tasks import async_task, schedule
from django_q.worker import worker
from sqlglot import exp

from factory.connectors.databases.errors import Untranslatable
from factory.connectors.databases.tokens import tokenize
from factory.connectors.databases.translation.parsing import parse
from factory.connectors.http import pools
from factory.db import bulk, index_hints
from factory.db.backends.postgresql import base as postgresql
from factory.db.prepared import prepared
from factory.expressions.zones import windows_zones
from factory.models import Factory
from runs.cluster.broker import Broker, task_for
from runs.cluster.processes import Timer
from runs.cluster.sentinel import Sentinel
from runs.cluster.workers import STOP
from tests.support.web import serving
from triggers.alerts.services import addresses, web
from triggers.alerts.services.attempt import Attempt

# django-q2


def work(*tasks):
    waiting, done = [*tasks, STOP], []
    feed = SimpleNamespace(get=lambda: waiting.pop(0), put=done.append)
    worker(feed, feed, Timer())
    return done


def test_a_worker_takes_our_tasks_and_leaves_the_connection_alone(monkeypatch):
    monkeypatch.setattr("django.db.close_old_connections", pytest.fail)

    done = work(task_for(pow, 2, 3), task_for(signal.getsignal, signal.SIGALRM))

    # The handler is unchanged, so the worker set no timeout of its own.
    assert [task["result"] for task in done] == [8, signal.getsignal(signal.SIGALRM)]


def test_queued_and_scheduled_tasks_pass_through_our_broker(transactional_db):
    broker = Broker(Conf.CLUSTER_NAME)
    async_task("math.sqrt", -1)
    schedule("math.sqrt", 9)
    scheduler(broker)

    done = work(*iter(broker.next_enqueued, None))
    for task in done:
        broker.settle(task)

    assert [task["result"] for task in done if task["success"]] == [3]
    assert Failure.objects.get().args == (-1,)
    assert not OrmQ.objects.exists()


def test_the_sentinel_guards_our_processes_with_our_methods(db, monkeypatch):
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    sentinel, calls = Sentinel(workers=1), []
    sound, dead, frozen = (
        SimpleNamespace(pid=0, timer=Timer(seconds), is_alive=lambda alive=alive: alive)
        for alive, seconds in [(True, 30), (False, 30), (True, 0)]
    )
    sentinel.spawn_cluster = lambda: sentinel.pool.extend([sound, dead, frozen])
    sentinel.reincarnate = calls.append
    sentinel.stop = lambda: calls.append("stop")
    sentinel.stop_event.set()  # it still makes one round

    sentinel.start()

    assert calls == [dead, frozen, "stop"]
    assert sound.timer.value == 30 - Conf.GUARD_CYCLE
    assert sentinel.reincarnations == 0


# urllib3


class Guard:
    """Gives one address for every name."""

    def __init__(self):
        self.asked = []

    def addresses(self, host, port):
        self.asked.append((host, port))
        return ["127.0.0.1"]


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_pool_connects_only_where_the_guard_says(scheme, monkeypatch):
    class Connecting(Exception):
        pass

    def connect(address, port, timeout):
        raise Connecting(address, port, timeout)

    monkeypatch.setattr(pools, "_connect", connect)
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: pytest.fail("urllib3's own lookup"))
    guard = Guard()

    with pytest.raises(Connecting) as caught:
        pools.pool(guard, pools.Tls(), scheme, "localhost.", 1).urlopen("GET", "/", timeout=7)

    assert guard.asked == [("localhost.", 1)]
    assert caught.value.args == ("127.0.0.1", 1, 7)


@pytest.mark.parametrize(("idle_seconds", "connections"), [(600, 1), (0, 2)])
def test_a_pool_asks_us_whether_a_connection_is_still_good(idle_seconds, connections, monkeypatch):
    monkeypatch.setattr(pools, "IDLE_SECONDS", idle_seconds)
    guard = Guard()
    with serving() as endpoint:
        pool = pools.pool(guard, pools.Tls(), "http", "localhost", endpoint.server_port)
        statuses = [pool.urlopen("GET", "/", timeout=60).status for _ in range(2)]
        pool.close()

    assert statuses == [200, 200]
    assert len(guard.asked) == connections


# Django


@pytest.mark.skipif(connection.vendor != "sqlite", reason="only SQLite has one write lock")
def test_atomic_begins_with_our_write_lock(transactional_db):
    other = sqlite3.connect(connection.settings_dict["NAME"], timeout=0)
    with closing(other), transaction.atomic(), pytest.raises(sqlite3.OperationalError):
        other.execute("BEGIN IMMEDIATE")


@pytest.fixture
def unconnected():
    """Our PostgreSQL backend, with a fake connection."""
    wrapper = postgresql.DatabaseWrapper({**connection.settings_dict, "OPTIONS": {}}, "other")
    wrapper.ensure_connection = lambda: None
    wrapper.close_if_health_check_failed = lambda: None
    adapters = psycopg.adapt.AdaptersMap(postgresql.base.get_adapters_template(True, UTC))
    cursor = SimpleNamespace(adapters=psycopg.adapt.AdaptersMap(adapters))
    wrapper.connection = SimpleNamespace(adapters=adapters, cursor=lambda: cursor)
    return wrapper


def test_postgresql_cursors_get_our_loader_of_times(unconnected):
    adapters, oid = unconnected.cursor().adapters, postgresql._TIMESTAMP

    assert adapters.get_loader(oid, psycopg.pq.Format.TEXT) is postgresql._LOADER


def test_postgresql_errors_pass_through_our_wrapper(unconnected):
    def refuse(*_):
        raise psycopg.errors.ReadOnlySqlTransaction

    cursor = unconnected.cursor()
    cursor.cursor.execute = refuse

    with pytest.raises(OperationalError):
        cursor.execute("SELECT 1")
    assert unconnected.errors_occurred


def test_a_row_from_a_batch_is_like_one_that_django_saved(db):
    saved, batched = Factory.objects.create(name="saved"), Factory(name="batched")
    bulk.insert_rows([batched])

    assert {"fields_cache": {}, **vars(batched._state)} == vars(saved._state)
    assert Factory.objects.get(pk=batched.pk).created_at == batched.created_at


def test_a_prepared_query_is_written_once_and_gives_what_django_would(db):
    built = []

    def build(names, since, etag=None):
        built.append(names)
        rows = Factory.objects.filter(name__in=names, created_at__gte=since).order_by("name")
        return rows.exclude(etag=etag) if etag else rows

    day = partial(datetime, 2027, 6, tzinfo=UTC)
    made = [Factory.objects.create(name=name, created_at=day(n)) for n, name in enumerate("abc", 1)]
    find = prepared(build)

    assert find(["a", "c"], day(1), None) == made[::2]
    assert find({"b", "a"}, day(2), None) == [made[1]]
    assert find(["c", "x"], day(1), None)[0].created_at == day(3)
    assert len(built) == 1
    assert find(["a", "b"], day(1), made[0].etag) == [made[1]]
    assert (find([], day(1)), find(list("abcdefg"), day(1))) == ([], made)
    with pytest.raises(ValueError, match="does not reach the database"):
        prepared(lambda name: Factory.objects.filter(name__contains=name))("a")


def test_columns_are_converted_and_deferred_as_by_django(db):
    made = Factory.objects.create(name="a", created_at=datetime(2027, 6, 1, tzinfo=UTC))
    columns = bulk.Columns(Factory, "f", but=["name"])
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {columns} FROM factory_factory f")
        read = columns.read(iter(cursor.fetchone()))

    assert (read.etag, read.created_at) == (made.etag, made.created_at)
    assert read.sandbox is False
    assert "name" not in vars(read)


def test_a_tighter_bound_comes_first_in_the_sql():
    earlier = Factory.objects.filter(id__gt=1)

    assert index_hints.within(earlier, Q(id__gt=2)).query.sql_with_params()[1] == (2, 1)
    assert earlier.query.sql_with_params()[1] == (1,)


# sqlglot


def test_the_words_after_a_command_stay_apart():
    assert [token.text for token in tokenize("PRINT 1 + 2", "tsql")] == ["PRINT", "1", "+", "2"]


def test_the_parser_refuses_what_it_would_pass_on_unread():
    with pytest.raises(Untranslatable):
        parse("CREATE ASSEMBLY a FROM 'b'", "tsql")


def test_the_parser_ranks_operators_as_t_sql_does_and_reads_no_types_in_names(tsql):
    assert tsql.rows("SELECT 6 / -2 * 3, 1 | 2 + 1, date FROM (SELECT 5 AS date) t") == [(-1, 4, 5)]


@pytest.mark.parametrize("call", ["DATEADD(day, 1, d)", "DATEPART(day, d)"])
def test_the_parser_leaves_our_functions_as_plain_calls(call):
    assert isinstance(parse(call, "tsql"), exp.Anonymous)


# Apprise


def test_a_webhook_takes_our_path_payload_and_connection():
    alerts, guard = [{"state": "new"}], Guard()
    with serving() as endpoint:
        service = addresses.read(f"{endpoint.url}/hook?format=a%20b")
        web.send(service, Attempt("t", "b", alerts, "", guard, lambda: None))

    assert endpoint.paths == ["/hook?format=a%20b"]
    assert endpoint.received[0].json["alerts"] == alerts
    assert guard.asked == [("127.0.0.1", endpoint.server_port)]


# tzlocal


def test_the_table_of_windows_zones_is_there():
    assert windows_zones()["W. Europe Standard Time"] == "Europe/Berlin"


# PyMySQL


def test_a_results_fields_tell_sign_and_character_set():
    from pymysql.protocol import FieldDescriptorPacket

    from factory.connectors.databases.backends.mysql import _field_type

    def field(code, flags, charset):
        facts = struct.pack("<BHIBHBxx", 12, charset, 20, code, flags, 0)
        return FieldDescriptorPacket(b"\x03def" + bytes(5) + facts, "utf-8")

    assert [_field_type(field(8, 32, 63)), _field_type(field(252, 0, 63))] == ["UBIGINT", "BLOB"]
