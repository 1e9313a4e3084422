"""Uses a release until it holds every kind of thing, and stops it in the middle of its work."""

from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from tests.support.product import wait_for
from tests.upgrade import shop
from tests.upgrade.observing import records, row_counts, start_web
from tests.upgrade.visitor import Visitor

PASSWORD = "correct horse battery"
HELD = {"item/2", "hourly/02", "daily/02", "order/2"}
FAILING = {"shaky", "pager"}

# Tasks are stored as signed pickles. These are due in half an hour, but for the one that fails.
ENQUEUE = """
import factory
from datetime import timedelta
from django.db import transaction
from django.utils import timezone
from django_q.tasks import async_task, schedule

later = timezone.now() + timedelta(minutes=30)
with transaction.atomic():
    async_task("urllib.request.urlopen", "{url}/task", save=False)
    OrmQ.objects.update(lock=later)
async_task("math.sqrt", -1)
schedule("math.sqrt", 4, name="yearly", next_run=later + timedelta(days=365))
print(factory.__file__)
"""


@dataclass
class Holdings:
    rows: dict[str, int]
    records: dict


class Past:
    """What was left, and what people kept: cookies, tokens, links and a backup."""

    def __init__(self, product, outside):
        self.product, self.outside = product, outside
        self.backup = product.folder / "backup.zip"
        product.env["HEADRACE_SHUTDOWN_GRACE_SECONDS"] = "0"
        product.load("shop", "--sandbox", settings=shop.SETTINGS, **shop.definitions(outside.url))
        start_web(product)
        cluster = product.start("qcluster", "--workers", len(HELD) + 2)
        self.admin = Visitor(product)
        self._let_people_in()
        self._configure()
        self._make_history()
        self._begin_work()
        self.in_backup = wait_for(self._back_up, what="a moment in which nothing changes")
        cluster.terminate()
        assert cluster.wait(60) == 0
        self.in_home = self._holdings()
        product.stop()
        self.callback = urlsplit(outside.sent_to("ask")[0].json["callBackUri"]).path

    def _let_people_in(self):
        product, admin = self.product, self.admin
        admin.follow(product.sign_in_link)
        admin.set_password(PASSWORD)
        self.token = product.token = admin.new_token("deploy", "admin")
        self.publisher = admin.new_token("erp", "publisher", factory="shop", days=30)
        self.revoked = admin.new_token("leaked", "admin")
        admin.submit(f"/tokens/{self._id('access_token', 'name', 'leaked')}/revoke/")

        self.operator = Visitor(product)
        self.operator.follow(admin.invite("ana", "operator"))
        self.invitation = admin.invite("ben", "admin")
        change = f"/admin/access/user/{self._id('access_user', 'username', 'ben')}/change/"
        admin.submit(change, username="ben", role="viewer", is_active="on")
        assert not Visitor(product).signs_in("ana", "a guess")

    def _configure(self):
        admin, url = self.admin, self.outside.url
        self.product.rest("PUT", "live", body={"location": "here", "tags": {"team": "data"}})
        region = {"region": {"type": "String", "value": "eu"}}
        self.product.rest("PUT", "shop", "globalParameters/default", {"properties": region})
        admin.submit("/factories/shop/secrets/set/", name="api-password", value="in-the-vault")
        admin.submit("/factories/shop/settings/binding/?name=function", target=f"{url}/bound")
        for name in ("ops", "pager"):
            admin.submit(
                "/factories/shop/alerts/destinations/new/", name=name, address=f"{url}/{name}"
            )

    def _make_history(self):
        product = self.product
        self._run("check", "Failed", key="bad")
        self._run("prepare", "Succeeded")
        self._run("connect", "Succeeded")
        for name in ("files", "nightly", "orders", "paused"):
            product.rest("POST", "shop", f"triggers/{name}/start")
        self.admin.submit("/factories/shop/triggers/paused/stop/", reason="Not this year")
        shop.deliver_file(product, "apples")

    def _begin_work(self):
        product, outside = self.product, self.outside
        self.long_run = product.create_run("shop", "long", password="swordfish")
        product.create_run("shop", "one_at_a_time", key="rested", seconds=shop.HALF_AN_HOUR)
        product.create_run("shop", "one_at_a_time", key="queued", seconds=0)
        for name in ("hourly", "rollup"):
            product.rest("POST", "shop", f"triggers/{name}/start")
        for name in "123":
            shop.post_order(product, self.publisher, name)
        days = {"start": "2020-01-01T00:00", "end": "2020-01-03T00:00"}
        self.admin.submit("/factories/shop/triggers/daily/backfill/", **days, concurrency=1)

        printed = product.command("shell", "-c", ENQUEUE.format(url=outside.url)).stdout
        assert Path(printed.split()[-1]).is_relative_to(product.program[-1]), "not the release"

        expected = {*HELD, *FAILING, "ask", "ops", "rollup/00"}
        wait_for(lambda: expected <= set(outside.paths), what="the calls that hold work up")
        product.rest("POST", "shop", "triggers/again/start")
        # The run must finish as the version that it started with.
        changed = {"activities": [shop.call(outside.url, "wrong-version")]}
        product.rest("PUT", "shop", "pipelines/long", {"properties": changed})
        for rows, number in {
            "runs_pipelinerun WHERE pipeline_name = 'take_stock' AND status = 'Succeeded'": 1,
            "runs_activityrun WHERE phase IN ('ready', 'claimed')": len(HELD),
            "runs_activityrun WHERE name = 'Shaky'": 2,
            "triggers_triggerrun WHERE trigger_name = 'rollup' AND status = 'Succeeded'": 1,
            "alerts_delivery WHERE status = 'Sent'": 1,
            "django_q_task": 1,
        }.items():
            wait_for(lambda rows=rows, number=number: product.count(rows) == number, what=rows)

    def _back_up(self):
        """While the cluster runs, so that the backup has attempts that are still claimed."""
        before = self._holdings()
        self.backup.unlink(missing_ok=True)
        self.product.command("backup", self.backup)
        return self._holdings() == before and before

    def _holdings(self):
        return Holdings(row_counts(self.product), records(self.product))

    def _run(self, pipeline, status, **arguments):
        run = self.product.finished("shop", self.product.create_run("shop", pipeline, **arguments))
        assert run["status"] == status, run["message"]

    def _id(self, table, column, value):
        return self.product.sql(f"SELECT id FROM {table} WHERE {column} = '{value}'")[0][0]
