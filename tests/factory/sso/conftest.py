import pytest
import requests
from django.test import Client

from factory.settings import sso
from factory.sso import capacity
from factory.sso.provider import _discover
from tests.support.oidc import CLIENT_ID, CLIENT_SECRET, ROLES, Provider


@pytest.fixture
def provider(settings):
    """It knows Ana, an engineer, and Bo, an admin."""
    with Provider() as provider:
        provider.people = {
            "a1": {"preferred_username": "ana", "groups": ["engineers"]},
            "b2": {"preferred_username": "bo", "groups": ["data-admins"]},
        }
        settings.OIDC_ISSUER, settings.OIDC_CLIENT_ID = provider.issuer, CLIENT_ID
        settings.OIDC_CLIENT_SECRET = CLIENT_SECRET
        settings.OIDC_ROLES = sso.roles_of(ROLES)
        _discover.cache_clear()
        capacity.answered()
        yield provider


class Browser(Client):
    def way_back(self, subject, address=None):
        """Where the provider sends someone who signs in there."""
        address = address or self.get("/sso/start/").url
        answer = requests.post(address, {"sub": subject}, allow_redirects=False, timeout=30)
        return answer.headers["Location"]

    def sign_in(self, subject, address=None):
        return self.get(self.way_back(subject, address))

    @property
    def who(self):
        user = self.get("/sign-in/x").wsgi_request.user
        return user.username if user.is_authenticated else None


@pytest.fixture
def signed_in(provider):
    def sign_in(subject):
        browser = Browser()
        assert browser.sign_in(subject).status_code == 302
        return browser

    return sign_in
