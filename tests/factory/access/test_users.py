import pytest
from django.contrib.auth import get_user
from django.core.management import call_command

from factory.access import audit
from factory.access.models import AuditEntry, User
from tests.support.access import client_for, user_for

pytestmark = pytest.mark.django_db
ANA = {"username": "ana", "role": "operator", "is_active": "on"}


def test_a_new_user_comes_in_by_a_link(client):
    client.get(client_for("admin").post("/users/new/", ANA).context["link"])
    assert (str(get_user(client)), get_user(client).role) == ("ana", "operator")
    assert AuditEntry.objects.filter(actor="admin", action="created", target="user ana").exists()


@pytest.mark.parametrize(
    "change", [{"username": "ADMIN"}, {"role": "publisher"}, {"username": "token ci"}]
)
def test_a_bad_user_is_not_made(change):
    assert client_for("admin").post("/users/new/", ANA | change).context["form"].errors
    assert User.objects.count() == 1


def test_a_change_of_role_holds_at_once():
    browser, editor = client_for("editor"), user_for("editor")
    assert browser.get("/users/").status_code == 403
    client_for("admin").post(f"/users/{editor.pk}/", ANA | {"role": "admin"})
    assert browser.get("/users/").status_code == 200


def test_the_last_admin_stays():
    browser, pk = client_for("admin"), user_for("admin").pk
    for address, form in [
        (f"/users/{pk}/", ANA),
        (f"/users/{pk}/", {"username": "admin", "role": "admin"}),
        (f"/users/{pk}/delete/", {}),
        (f"/admin/access/user/{pk}/change/", ANA),
        (f"/admin/access/user/{pk}/delete/", {"post": "yes"}),
    ]:
        assert "is the only admin" in browser.post(address, form).text
    assert User.objects.filter(username="admin", role="admin", is_active=True).exists()


def test_the_audit_log_is_searched_and_shows_text_as_text():
    with audit.acting_as("ana"):
        audit.record("stopped", "trigger <b>nightly</b>", factory="shop")
        audit.record("started", "trigger hourly", factory="shop")
    audit.record("stopped", "trigger nightly", factory="mill")
    response = client_for("admin").get("/audit-log/", {"q": "ANA stopped", "factory": "shop"})
    assert len(response.context["page"]) == 1
    assert "&lt;b&gt;nightly" in response.text


def test_createsuperuser_makes_an_admin():
    call_command("createsuperuser", username="bo", email="", interactive=False, verbosity=0)
    assert User.objects.get(username="bo").role == "admin"
