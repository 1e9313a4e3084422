"""The real azure-identity, against token, vault and storage servers on loopback."""

import base64
import ssl
from urllib.parse import parse_qs, urlsplit

import pytest
from django.core.management import call_command

from factory.access import azure_permits, vault
from factory.access.models import AuditEntry
from factory.catalog import factories, readiness
from factory.connectors import identity, inspection
from factory.connectors.http import pools
from factory.connectors.identity import tokens
from factory.connectors.resolve import Resolver
from factory.errors import Refused
from tests.support import tds
from tests.support.access import client_for
from tests.support.build import define, reference
from tests.support.lake import dataset, failed, succeeded, table
from tests.support.stores import self_signed
from tests.support.web import serving

TOKEN, API = "token-of-the-machine-0123456789", "api://orders"
PRINCIPAL = {"tenant": "acme", "servicePrincipalId": "app", "servicePrincipalKey": "app-key-0123"}


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    return self_signed(tmp_path_factory.mktemp("azure") / "server.pem")


@pytest.fixture(autouse=True)
def tls(certificate, monkeypatch):
    for name in ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"):
        monkeypatch.setenv(name, str(certificate))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)
    pools._context.cache_clear()
    yield context
    pools._context.cache_clear()
    pools.pool.cache_clear()


@pytest.fixture(autouse=True)
def issuer(tls, monkeypatch):
    """Both the machine's identity and the authority, so that no default address is tried."""

    def answer(request):
        if "openid-configuration" in request.path:
            base = f"{server.url}/acme"
            return {
                "token_endpoint": f"{base}/token",
                "authorization_endpoint": f"{base}/authorize",
                "issuer": base,
            }
        return {
            "access_token": TOKEN,
            "expires_on": 2**32,
            "expires_in": 3600,
            "token_type": "Bearer",
        }

    with serving(tls) as server:
        server.answer(answer, Content_Type="application/json")
        monkeypatch.setenv("IDENTITY_ENDPOINT", f"{server.url}/identity")
        monkeypatch.setenv("IDENTITY_HEADER", "proof")
        monkeypatch.setenv("AZURE_AUTHORITY_HOST", server.url)
        yield server
    tokens.forget()


@pytest.fixture
def host(tls):
    with serving(tls) as server:
        yield server


def allow(live, resource=None, server=None):
    listed = [(resource, urlsplit(server.url).netloc)] if server else []
    azure_permits.change(live.factory, is_allowed=True, add=listed)


def asked(issuer):
    """What the last request for a token said."""
    request = issuer.received[-1]
    return {
        k: v[0] for k, v in parse_qs(request.body.decode() or urlsplit(request.path).query).items()
    }


def web(lake, url, **authentication):
    given = {"type": "MSI", "resource": API, **authentication}
    return lake.run("WebActivity", method="GET", url=url, authentication=given)


def bearers(server):
    return [each.headers.get("Authorization") for each in server.received]


class TestPermission:
    def test_it_is_off_until_an_admin_allows_it(self, live, host, issuer):
        assert "Azure sign-in is not allowed" in failed(web(live, host.url))
        assert not readiness.report(live.factory, "main").runnable
        assert issuer.received == host.received == []
        call_command("azure", "--factory", "shop", "--allow", "--add-host", API, host.url)
        assert readiness.report(live.factory, "main").runnable
        assert issuer.received == []
        succeeded(web(live, host.url))
        assert (bearers(host), asked(issuer)["resource"]) == ([f"Bearer {TOKEN}"], API)
        assert AuditEntry.objects.filter(target="Azure sign-in", detail="allowed it").exists()
        call_command("azure", "--factory", "shop", "--end")
        assert "not allowed" in failed(web(live, host.url))

    def test_a_sandbox_never_has_it_and_going_live_brings_nothing_back(self, live, host, issuer):
        allow(live, API, host)
        factories.set_sandbox(live.factory, True)
        assert "a sandbox never" in failed(web(live, host.url))
        with pytest.raises(Refused, match="sandbox"):
            allow(live)
        factories.set_sandbox(live.factory, False)
        assert "not allowed" in failed(web(live, host.url))
        assert issuer.received == []

    def test_only_an_admin_changes_it_on_the_page(self, live):
        page = "/factories/shop/settings/"
        pair = {"resource": API, "host": "api.example.com"}
        for role, is_allowed in (("editor", False), ("admin", True)):
            client_for(role).post(f"{page}azure-sign-in/", {"allow": "on"})
            client_for(role).post(f"{page}azure-sign-in/host/", pair)
            permit = azure_permits.of(live.factory)
            assert (permit.is_allowed, bool(permit.pairs)) == (is_allowed, is_allowed)
        assert b"api.example.com" in client_for("viewer").get(page).content
        refusal = client_for("admin").post(f"{page}azure-sign-in/host/", pair | {"host": "*"})
        assert b"is not a host" in refusal.content
        client_for("admin").post(f"{page}azure-sign-in/host/", pair | {"drop": "1"})
        assert azure_permits.of(live.factory).pairs == []


class TestHosts:
    def test_a_token_is_not_even_fetched_for_another_host(self, live, host, issuer):
        allow(live, API, host)
        message = failed(web(live, host.url, resource="https://management.azure.com/"))
        assert "is meant for management.azure.com" in message
        assert issuer.received == host.received == []

    def test_it_does_not_follow_a_redirect_or_show_in_an_output(self, live, host, tls):
        allow(live, API, host)
        with serving(tls) as other:
            host.answer(status=302, Location=other.url)
            succeeded(web(live, host.url))
            assert bearers(other) == [None]
        host.answers.clear()
        host.answer({"echo": f"Bearer {TOKEN}"})
        assert TOKEN not in str(succeeded(web(live, host.url)))

    @pytest.mark.parametrize(
        ("url", "resource", "cloud"),
        [
            ("https://a.blob.core.windows.net", identity.STORAGE, "AzurePublic"),
            ("https://a.blob.core.chinacloudapi.cn", identity.STORAGE, "AzureChina"),
            ("https://a.database.usgovcloudapi.net", identity.SQL, "AzureUsGovernment"),
            ("https://a.vault.azure.cn", identity.VAULT, "AzureChina"),
            ("https://a.vault.azure.net", identity.STORAGE, None),
            ("http://a.vault.azure.net", identity.VAULT, None),
            ("https://a.vault.azure.net.example.invalid", identity.VAULT, None),
            ("https://a.vault.azure.net@example.invalid", identity.VAULT, None),
            ("https://example.invalid\\.vault.azure.net", identity.VAULT, None),
        ],
    )
    def test_each_cloud_has_its_own(self, live, monkeypatch, url, resource, cloud):
        """Nothing is sent: it only decides."""
        allow(live)
        live.service("it", "AzureBlobFS", **PRINCIPAL)
        service = Resolver(live.factory).linked_service("it")
        if cloud is None:
            with pytest.raises(Refused, match="A token for"):
                identity.Bearer.of_service(service, resource, url)
            return
        chosen = identity.Bearer.of_service(service, resource, url).cloud
        monkeypatch.delenv("AZURE_AUTHORITY_HOST")
        authority = {"AzureChina": "chinacloudapi.cn", "AzureUsGovernment": "microsoftonline.us"}
        assert chosen.name == cloud
        assert tokens.authority_of(chosen) == f"login.{authority.get(cloud, 'microsoftonline.com')}"


class TestPrincipals:
    def test_a_user_assigned_identity(self, live, host, issuer):
        allow(live, API, host)
        given = {"resourceId": "/subscriptions/s/identities/loader"}
        define(live.factory, "credential", "uami", type="ManagedIdentity", typeProperties=given)
        credential = {"type": "CredentialReference", "referenceName": "uami"}
        succeeded(web(live, host.url, type="UserAssignedManagedIdentity", credential=credential))
        assert asked(issuer)["mi_res_id"] == given["resourceId"]

    def test_a_certificate(self, live, host, issuer):
        from cryptography.hazmat.primitives.asymmetric import rsa

        allow(live, API, host)
        pem = self_signed(live.write("own.pem"), rsa.generate_private_key(65537, 2048)).read_bytes()
        given = {"userTenant": "acme", "username": "app", "pfx": base64.b64encode(pem).decode()}
        succeeded(web(live, host.url, type="ServicePrincipal", **given))
        assert asked(issuer)["client_assertion"].count(".") == 2

    def test_rest_with_a_service_principal(self, live, host, issuer):
        allow(live, API, host)
        kind = {"authenticationType": "AadServicePrincipal", "aadResourceId": API}
        live.service("api", "RestService", url=host.url, **kind, **PRINCIPAL)
        host.answer([{"id": 1}])
        assert live.lookup(dataset("RestResource", "", service="api")) == [{"id": 1}]
        assert (asked(issuer)["scope"], bearers(host)) == (f"{API}/.default", [f"Bearer {TOKEN}"])

    def test_a_refusal_gives_its_reason(self, live, host, issuer):
        allow(live, API, host)
        issuer.answers[:] = [
            ({"error": "invalid_request", "error_description": "No identity."}, 400, {})
        ]
        assert "as this machine's managed identity" in failed(web(live, host.url))

    @pytest.mark.parametrize("given", [{}, PRINCIPAL])
    def test_storage(self, live, host, issuer, given):
        allow(live, "https://storage.azure.com", host)
        live.service("it", "AzureBlobStorage", serviceEndpoint=f"{host.url}/acme", **given)
        assert inspection.test_connection(live.factory, "it").startswith("Connected")
        assert bearers(host) == [f"Bearer {TOKEN}"]
        assert ("client_secret" in asked(issuer)) == bool(given)

    def test_azure_sql_gets_it_only_over_a_verified_connection(
        self, live, odbc, certificate, tmp_path
    ):
        azure_permits.change(
            live.factory, is_allowed=True, add=[("https://database.windows.net", "localhost")]
        )
        for file, logins in ((self_signed(tmp_path / "other.pem"), []), (certificate, [TOKEN])):
            with tds.running(file) as server:
                server.on("^SELECT 1", tds.Rows({"a": "int"}, [[1]]))
                written = (
                    f"Server=localhost,{server.port};Encrypt=False;TrustServerCertificate=True"
                )
                live.service("warehouse", "AzureSqlDatabase", connectionString=written)
                attempt = live.run("Lookup", table("t"), source={"query": "SELECT 1"})
                assert [each["token"] for each in server.logins] == logins, attempt.error
        assert succeeded(attempt) == {"firstRow": {"a": 1}}


class TestKeyVault:
    SECRET = {
        "type": "AzureKeyVaultSecret",
        "store": reference("LinkedService", "kv"),
        "secretName": "pw",
    }

    @pytest.fixture
    def call(self, live, host):
        live.service("kv", "AzureKeyVault", baseUrl=host.url)
        with serving() as target:

            def call(**more):
                given = {"type": "Basic", "username": "me", "password": self.SECRET | more}
                attempt = live.run(
                    "WebActivity", method="GET", url=target.url, authentication=given
                )
                return (
                    failed(attempt)
                    if attempt.error
                    else base64.b64decode(bearers(target)[-1][6:]).decode()
                )

            yield call

    def test_a_reference_reads_the_vault_only_where_allowed(self, live, host, issuer, call):
        host.answer({"value": "from-the-vault"})
        assert "allow Azure sign-in" in call()
        assert host.received == []
        allow(live, "https://vault.azure.net", host)
        assert readiness.report(live.factory, "main").runnable
        assert call(secretVersion="v7") == "me:from-the-vault"
        assert host.paths == ["/secrets/pw/v7?api-version=7.4"]
        assert asked(issuer)["resource"] == "https://vault.azure.net"
        vault.store(live.factory, "pw", "stored-here")
        assert call() == "me:stored-here"

    @pytest.mark.parametrize(
        ("status", "said"), [(404, "not at https"), (403, "Cannot read the secret")]
    )
    def test_what_the_vault_lacks_or_refuses_fails(self, live, host, call, status, said):
        allow(live, "https://vault.azure.net", host)
        host.answer({"error": {"message": "No."}}, status)
        assert said in call()

    def test_a_vault_elsewhere_gets_no_token(self, live, host, call):
        allow(live)
        assert "is not sent to 127.0.0.1" in call()
        assert "is not sent to" in readiness.report(live.factory, "main").missing[0].reason
        assert host.received == []
