"""Today's code opens a release's home, and restores its backup.

Both are driven from outside only: by commands, REST, pages and SQL.
"""

import shutil
from collections import Counter
from contextlib import suppress

import pytest
import requests

from tests.support.lake import rows_in
from tests.support.product import new_database, wait_for
from tests.upgrade import shop
from tests.upgrade.observing import known_part, records, row_counts, start_web
from tests.upgrade.outside import outside_world
from tests.upgrade.past import FAILING, HELD, PASSWORD, Past
from tests.upgrade.releases import RELEASES, installed, unpack
from tests.upgrade.visitor import Visitor

NEVER_FILLED = {
    "auth_group": "roles take the place of groups",
    "auth_group_permissions": "roles take the place of groups",
    "axes_accessattemptexpiration": "a feature of django-axes that is off",
    "axes_accessfailurelog": "a feature of django-axes that is off",
    "axes_accesslog": "the audit log has sign-ins",
}

# The release finishes these. Of them, only the rerun trigger's windows may run again.
DONE = ["item/1", "hourly/00", "hourly/01", "rollup/00", "daily/01", "order/1", "ask", "ops"]
CONNECTIONS = ["stored", "inline", "bound/api/rows-42"]
LEFT = [
    *HELD,
    *("item/3", "shaky", "end/green/yes/eu/9"),  # the long run
    *("rested", "queued"),  # a Wait, and the run behind it
    *("hourly/03", "hourly/04", "rollup/02"),  # windows
    *("hourly/00", "hourly/01"),  # the rerun trigger
    "daily/03",  # the backfill
    "nightly",  # an occurrence that fell due meanwhile
    "order/3",  # a queued firing
    "task",  # django-q2's queue
    "pager",  # an alert that could not be delivered
]


@pytest.mark.parametrize("version", RELEASES)
def test_all_is_whole_and_the_work_finishes_once(version, server, tmp_path):
    release = unpack(version, tmp_path / "release")
    with (
        outside_world(HELD, FAILING) as outside,
        new_database(server) as database,
        new_database(server) as empty_database,
    ):
        with installed(tmp_path, database, release) as product:
            past = Past(product, outside)
        assert {name for name, rows in past.in_backup.rows.items() if not rows} == {*NEVER_FILLED}
        answered = [path for path in outside.paths if path not in FAILING]
        assert Counter(answered) == Counter([*DONE, *CONNECTIONS, *HELD])
        outside.recover()
        # A backup leaves these to their owner.
        for name in ("storage", "databases"):
            shutil.copytree(product.home / name, tmp_path / "data" / name)

        with installed(tmp_path, database) as product:
            check(product, past, past.in_home)

        shutil.rmtree(product.home)
        with installed(tmp_path, empty_database) as product:
            product.command("restore", past.backup)
            assert not (product.home / "upgrades").exists()
            shutil.copytree(tmp_path / "data", product.home, dirs_exist_ok=True)
            check(product, past, past.in_backup)


def check(product, past, holdings):
    product.token = past.token
    past.outside.calls.clear()
    start_web(product)
    rows = row_counts(product)
    assert not {name for name, count in holdings.rows.items() if rows.get(name, 0) < count}
    assert known_part(records(product), holdings.records) == holdings.records
    check_people(product, past)
    check_tokens(product, past)

    shop.deliver_file(product, "pears")
    product.start("qcluster")
    assert requests.post(product.url + past.callback, json={"answer": "yes"}, timeout=60).ok
    for name in "14":  # a repeat, and a new one
        shop.post_order(product, past.publisher, name)
    product.create_run("shop", "connect")
    product.create_run("shop", "check", key="good")  # closes the alert
    check_pages(product, past)
    check_work(product, past, [*LEFT, *CONNECTIONS, "order/4", "ops", "pager"])
    check_secrets_and_alerts(past.outside)
    check_data(product)
    assert "Traceback" not in product.log


def check_people(product, past):
    operator, invited = Visitor(product, past.operator.session.cookies), Visitor(product)
    invited.follow(past.invitation)
    run_now = "/factories/shop/pipelines/step/trigger-now/"

    assert [operator.get(path).status_code for path in (run_now, "/users/")] == [200, 403]
    assert [invited.get(path).status_code for path in ("/factories/", run_now)] == [200, 403]
    assert Visitor(product).signs_in("admin", PASSWORD)


def check_tokens(product, past):
    def status(token, url):
        return requests.post(url, json=[], headers={"aeg-sas-key": token}, timeout=60).status_code

    topic = f"{product.url}/factories/{{}}/topics/erp/api/events"
    assert status(past.revoked, topic.format("shop")) == 401
    assert status(past.publisher, topic.format("live")) == 403


def check_pages(product, past):
    admin = Visitor(product, past.admin.session.cookies)
    shallow = r"/[\w-]+/|/factories/shop/([^/]+/){0,2}|/admin/django_q/\w+/"
    statuses = admin.browse("/factories/shop/", "/users/", "/admin/", pattern=shallow)

    assert {"/admin/django_q/failure/", "/factories/shop/triggers/hourly/"} <= statuses.keys()
    assert not {path: status for path, status in statuses.items() if status >= 400}
    assert "Not this year" in admin.get("/factories/shop/triggers/paused/").text
    assert "First recorded" in admin.get("/factories/shop/history/?q=hourly").text
    assert "token leaked" in admin.get("/audit-log/").text


def check_work(product, past, expected):
    unfinished = [
        "runs_pipelinerun WHERE ended_at IS NULL",
        "triggers_triggerrun WHERE ended_at IS NULL",
        "schedule_backfill WHERE ended_at IS NULL",
        "events_event WHERE outcome = 'Pending'",
        "alerts_delivery WHERE status = 'Pending'",
        "django_q_ormq",
    ]

    def to_come():
        calls = Counter(expected) - Counter(past.outside.paths)
        files = [] if product.count("events_event WHERE subject LIKE '%pears.csv'") else ["pears"]
        return [*calls, *files, *filter(product.count, unfinished)]

    with suppress(AssertionError):  # the next line says what is missing
        wait_for(lambda: not to_come())
    assert not to_come()
    assert Counter(past.outside.paths) == Counter(expected)
    runs = product.query("shop")
    assert [run["parameters"] for run in runs if run["status"] != "Succeeded"] == [{"key": "bad"}]
    assert {run["status"] for run in product.query("shop", "queryTriggerRuns")} == {"Succeeded"}
    assert product.sql("SELECT status, succeeded FROM schedule_backfill") == [("Succeeded", 3)]
    # The release did not note how far these had got, so only their retries let them go on.
    interrupted = product.sql("SELECT error FROM runs_activityrun WHERE status = 'Interrupted'")
    assert ["may have taken effect" in error for (error,) in interrupted] == [True] * len(HELD)


def check_secrets_and_alerts(outside):
    passwords = {call.path: call.password for call in outside.calls if call.password}
    assert passwords == {"stored": "in-the-vault", "inline": "in-the-definition"}
    for path, states in {"ops": ["recovered"], "pager": ["new", "recovered"]}.items():
        assert [call.json["alerts"][0]["state"] for call in outside.sent_to(path)] == states


def check_data(product):
    assert rows_in(product.home, "SELECT item FROM stock") == [("apples",), ("pears",)]
    totals = [(1, "apples.csv", 1), (2, "pears.csv", 2)]
    assert rows_in(product.home, "SELECT * FROM totals") == totals
    archived = sorted(file.name for file in (product.storage / "kept/old").iterdir())
    assert archived == ["apples.csv", "pears.csv"]
