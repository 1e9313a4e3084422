"""The manual's nginx configuration, with real TLS."""

import socket
import subprocess
import time

import pytest
import requests
from azure.core.credentials import AccessToken
from azure.mgmt.datafactory import DataFactoryManagementClient

from tests.clients.programs import example, program
from tests.support.product import free_port, running_product, wait_for

PIPELINES = {f"p{number:03}": {"activities": []} for number in range(101)}


def make_certificate(folder):
    request = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out certificate.pem -days 2"
    name = ["-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost"]
    command = [program("openssl"), *request.split(), *name]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return str(folder / "certificate.pem")


def start_nginx(folder, port, upstream):
    site = (
        example("access.md", "nginx")
        .replace("listen 443", f"listen 127.0.0.1:{port}")
        .replace("headrace.example.com", "localhost")
        .replace("/etc/ssl/headrace", str(folder))
        .replace("http://127.0.0.1:8000", upstream)
    )
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    scratch = " ".join(f"{kind}_temp_path {folder / kind};" for kind in kinds)
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {folder}/nginx.pid; error_log stderr; events {{}}"
        f"http {{ access_log off; {scratch} {site} }}"
    )
    return subprocess.Popen([program("nginx"), "-e", "stderr", "-c", folder / "nginx.conf"])


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(scope="module")
def site(tmp_path_factory, migrated):
    folder, port = tmp_path_factory.mktemp("proxy"), free_port()
    with running_product(folder, template=migrated) as product:
        product.public = product.env["HEADRACE_PUBLIC_URL"] = f"https://localhost:{port}"
        product.certificate = make_certificate(folder)
        product.load("shop", "--sandbox", pipeline=PIPELINES)
        product.serve("--workers", 1)
        with start_nginx(folder, port, product.url) as nginx:
            try:
                wait_for(lambda: listens(port))
                yield product
            finally:
                nginx.terminate()


def test_the_sdk_follows_paging_links_with_an_ordinary_credential(site):
    class Credential:
        def get_token(self, *scopes, **options):
            return AccessToken(site.token, int(time.time()) + 3600)

    adf = DataFactoryManagementClient(
        Credential(), "any", base_url=site.public, connection_verify=site.certificate
    )
    pages = adf.pipelines.list_by_factory("any", "shop").by_page()
    first = [pipeline.name for pipeline in next(pages)]
    assert pages.continuation_token.startswith(f"{site.public}/subscriptions/")
    assert first + [pipeline.name for pipeline in next(pages)] == list(PIPELINES)


def test_a_browser_signs_in_and_posts_a_form(site):
    assert site.sign_in_link.startswith(site.public)
    with requests.Session() as browser:
        browser.trust_env, browser.verify = False, site.certificate
        assert "max-age=" in browser.get(site.sign_in_link).headers["Strict-Transport-Security"]
        browser.get(f"{site.public}/tokens/new/")
        assert all(cookie.secure for cookie in browser.cookies)
        form = {"name": "ci", "role": "viewer", "csrfmiddlewaretoken": browser.cookies["csrftoken"]}
        made = browser.post(f"{site.public}/tokens/new/", form, headers={"Origin": site.public})
        assert "hr_" in made.text


def test_plain_http_is_sent_to_https(site):
    response = requests.get(f"{site.url}/sign-in/", allow_redirects=False, timeout=60)
    assert response.headers["Location"] == f"{site.public}/sign-in/"
