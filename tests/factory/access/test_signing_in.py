from datetime import timedelta
from io import StringIO

import pytest
from axes.models import AccessAttempt
from django.contrib.auth import get_user
from django.core.management import CommandError, call_command
from django.test import Client

from factory.access import first_run, links
from factory.access.models import AuditEntry, User
from tests.support.access import client_for

pytestmark = pytest.mark.django_db
PASSWORD = "a mill by the river"
NEW = {"new_password1": "water over the weir", "new_password2": "water over the weir"}


@pytest.fixture
def ana():
    return User.objects.create_user("Ana", password=PASSWORD)


def sign_in(username, password=PASSWORD, **options):
    return Client().post("/sign-in/", {"username": username, "password": password}, **options)


def signs_in(path):
    browser = Client()
    browser.get(path)
    return get_user(browser).is_authenticated


def test_the_first_admin_gets_links_until_they_set_a_password(client):
    earlier, path = first_run.sign_in_path(), first_run.sign_in_path()
    assert not User.objects.get(role="admin").has_usable_password()
    assert not signs_in(earlier)
    client.get(path)
    assert client.post("/password/", NEW).status_code == 302
    assert first_run.sign_in_path() is None
    assert sign_in("admin", NEW["new_password1"]).status_code == 302


def test_a_link_works_once(ana, client):
    path = links.issue(ana)
    client.head(path)
    assert [signs_in(path), signs_in(path)] == [True, False]
    assert b"headrace signin" in client.get(path).content


def test_a_link_expires(ana, clock):
    path = links.issue(ana)
    clock.shift(timedelta(hours=24))
    assert not signs_in(path)


def test_the_command_rescues_a_user_who_forgot_their_password(ana, client):
    call_command("signin", "ana", stdout=(printed := StringIO()))
    client.get("/" + printed.getvalue().strip().split("/", 3)[3])
    assert client.post("/password/", NEW).status_code == 302
    with pytest.raises(CommandError, match="no active user"):
        call_command("signin", "nobody")


def test_changing_a_password_takes_the_old_one_and_ends_other_sessions(ana):
    here, elsewhere = client_for("Ana"), client_for("Ana")
    assert "old_password" in here.post("/password/", NEW).context["form"].errors
    here.post("/password/", {**NEW, "old_password": PASSWORD})
    assert [get_user(each).is_authenticated for each in (here, elsewhere)] == [True, False]


def test_signing_in_is_audited_and_stays_on_the_site(ana, client):
    given = {"username": "ANA", "password": PASSWORD, "next": "https://example.invalid/"}
    assert client.post("/sign-in/", given).url == "/"
    assert AuditEntry.objects.filter(actor="Ana", action="signed in").exists()
    client.post("/sign-out/")
    assert not get_user(client).is_authenticated


def test_guessing_is_throttled_however_the_name_is_spelled(ana, clock):
    for spelling in ["Ana", "ana", "ANA", " ana", "aNa"]:
        sign_in(spelling, "wrong")
    assert sign_in("Ana").status_code == 429
    credentials = {"username": "Ana", "password": PASSWORD}
    assert Client().post("/admin/login/", credentials).status_code == 429
    assert sign_in("Ana", REMOTE_ADDR="127.0.0.2").status_code == 302
    clock.shift(timedelta(minutes=16))
    assert sign_in("Ana").status_code == 302


def test_a_guessed_password_is_not_kept(ana):
    sign_in("Ana", "nearly the password")
    assert "nearly" not in str(AccessAttempt.objects.values().get())


def test_a_deactivated_user_is_out_at_once(ana):
    browser, path = client_for("Ana"), links.issue(ana)
    User.objects.update(is_active=False)
    assert browser.get("/password/").status_code == 302
    assert not signs_in(path)
    assert sign_in("Ana").status_code == 200


@pytest.mark.parametrize("name", ["\0", "x" * 5000, "<script>", ""])
def test_odd_names_just_fail(name):
    assert sign_in(name).status_code == 200
