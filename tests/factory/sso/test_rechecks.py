"""Access follows the provider, within the stated time."""

import threading
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy

import pytest
from django.db import connection

from factory.access import users
from factory.access.models import AuditEntry, User
from factory.sso import capacity
from factory.sso.models import Grant
from tests.factory.sso.conftest import Browser
from tests.support.oidc import KEYS, reply
from tests.support.pages import HTMX
from tests.support.product import wait_for

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("clock")]


def down():
    return reply({}, 502)


def test_someone_who_is_still_allowed_notices_nothing(provider, signed_in, clock):
    bo = signed_in("b2")
    for seconds in (299, 1, 600, 86_400):
        clock.shift(seconds)
        assert bo.post("/tokens/new/", headers=HTMX).status_code == 200
    assert provider.calls.count("token") == 4
    assert AuditEntry.objects.filter(action="signed in").count() == 1


@pytest.mark.parametrize("seconds", [600, -600])
def test_someone_removed_is_out_of_every_session_and_request(provider, signed_in, clock, seconds):
    page, poll, post, admin = (signed_in("b2") for _ in range(4))
    del provider.people["b2"]
    clock.shift(seconds)
    assert page.get("/users/").url == "/sign-in/?next=/users/"
    assert poll.get("/users/", headers=HTMX)["HX-Redirect"].startswith("/sign-in/")
    assert post.post("/tokens/new/", {"name": "x", "role": "admin"}).url.startswith("/sign-in/")
    assert admin.get("/admin/access/user/").url.startswith("/admin/login/")
    assert not Grant.objects.exists()


def test_even_the_last_admin_is_demoted_in_all_sessions(provider, signed_in, clock):
    first = signed_in("b2")
    clock.shift(299)
    second = signed_in("b2")
    provider.people["b2"]["groups"] = ["engineers"]
    clock.shift(1)
    assert [each.get("/users/").status_code for each in (first, second)] == [403, 403]
    assert AuditEntry.objects.filter(actor="single sign-on", detail__contains="was admin").exists()
    provider.people["b2"]["groups"] = []
    clock.shift(299)
    assert (second.who, first.who, User.objects.get().role) == (None, None, "")
    assert "no role here" in first.sign_in("b2").text


def test_groups_come_from_userinfo_if_no_id_token_has_them(provider, signed_in, clock):
    provider.only_in_userinfo = {"groups"}
    bo = signed_in("b2")
    provider.omitted, provider.people["b2"]["groups"] = {"id_token"}, ["engineers"]
    clock.shift(600)
    assert bo.get("/users/").status_code == 403


@pytest.mark.parametrize("omitted", [set(), {"id_token"}])
def test_a_renewal_about_someone_else_confirms_nothing(provider, signed_in, clock, omitted):
    ana = signed_in("a1")
    provider.omitted, provider.forged = omitted, {"sub": "b2", "groups": ["data-admins"]}
    clock.shift(600)
    assert (ana.get("/").status_code, User.objects.get().role) == (503, "editor")


def test_without_a_refresh_token_the_browser_goes_back_once(provider, signed_in, clock):
    provider.omitted = {"refresh_token"}
    bo = signed_in("b2")
    clock.shift(599)
    assert bo.who == "bo"
    clock.shift(1)
    assert bo.get("/users/", follow=True)["Refresh"] == "0; url=/sso/start/?next=%2Fusers%2F"
    assert "Refresh" not in bo.get("/users/", follow=True)


def test_signing_in_again_revives_no_copy_of_the_cookie(signed_in):
    bo, copy = signed_in("b2"), Browser()
    copy.cookies = deepcopy(bo.cookies)
    bo.sign_in("b2")
    assert (bo.who, copy.who, Grant.objects.count()) == ("bo", None, 1)


def test_an_outage_shuts_the_door_after_the_time_and_ends_no_session(provider, signed_in, clock):
    bo = signed_in("b2")
    provider.before["token"] = down
    clock.shift(599)
    assert bo.get("/users/").status_code == 200
    clock.shift(1)
    for answer in (bo.get("/admin/"), bo.post("/tokens/new/", headers=HTMX), bo.get("/nowhere")):
        assert (answer.status_code, "cannot be confirmed" in answer.text) == (503, True)
    assert bo.get("/sign-in/").status_code == 200
    assert provider.calls.count("token") == 2
    provider.before.clear()
    clock.shift(10)
    assert bo.get("/users/").status_code == 200


def test_a_new_refresh_token_is_kept_though_the_rest_fails(provider, signed_in, clock):
    bo = signed_in("b2")
    provider.signing_key = provider.published_key = KEYS[1]
    provider.before["keys"] = down
    clock.shift(600)
    assert bo.get("/users/").status_code == 503
    provider.before.clear()
    clock.shift(10)
    assert bo.get("/users/").status_code == 200


def test_deactivating_sticks(signed_in):
    ana, user = signed_in("a1"), User.objects.get()
    user.is_active = False
    users.save(user)
    assert ana.who is None
    assert "deactivated" in ana.sign_in("a1").text
    assert (ana.who, User.objects.get().is_active) == (None, False)


def status_in_a_tab(browser):
    tab = Browser()
    tab.cookies = deepcopy(browser.cookies)
    try:
        return tab.get("/users/").status_code
    finally:
        connection.close()


@pytest.mark.django_db(transaction=True)
def test_tabs_at_once_spend_a_refresh_token_once(provider, signed_in, clock, monkeypatch):
    bo, waiting = signed_in("b2"), set()

    def patience():
        waiting.add(threading.get_ident())
        return 60

    monkeypatch.setattr(capacity, "patience", patience)
    provider.before["token"] = lambda: wait_for(lambda: len(waiting) == 5) and None
    clock.shift(600)
    with ThreadPoolExecutor(5) as pool:
        assert list(pool.map(status_in_a_tab, [bo] * 5)) == [200] * 5
    assert provider.calls.count("token") == 2


@pytest.mark.django_db(transaction=True)
def test_a_hanging_provider_holds_few_threads_and_no_lock(provider, signed_in, clock, monkeypatch):
    monkeypatch.setattr("factory.sso.provider.TIMEOUT_SECONDS", 60)
    browsers, release = [signed_in("b2") for _ in range(8)], threading.Event()
    monkeypatch.setattr(capacity, "PATIENCE_SECONDS", 0)
    provider.before["token"] = lambda: release.wait(60) and down()
    clock.shift(600)
    with ThreadPoolExecutor(8) as pool:
        answers = [pool.submit(status_in_a_tab, each) for each in browsers]
        wait_for(lambda: sum(each.done() for each in answers) >= 8 - capacity.MOST_THREADS)
        User.objects.update(email="bo@example.com")
        assert sum(not each.done() for each in answers) == capacity.MOST_THREADS
        release.set()
    assert {each.result() for each in answers} == {503}
