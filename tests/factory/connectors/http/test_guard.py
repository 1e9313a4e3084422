"""No test here contacts anything but its own server: `network` stands in for the rest.

Real metadata addresses are only classified. In requests, a loopback address plays their part.
"""

import socket
from ipaddress import ip_address, ip_network
from types import SimpleNamespace

import pytest

from factory.connectors.http import guard
from factory.connectors.http.client import HttpError, Request, send
from factory.connectors.http.guard import Forbidden, Reach

BARRED = "127.0.0.9"


@pytest.fixture(autouse=True)
def network(monkeypatch, endpoint):
    seen = SimpleNamespace(names={}, looked_up=[], dialled=[])
    real_connect = socket.socket.connect

    def getaddrinfo(host, port, **options):
        seen.looked_up.append(host)
        if host not in seen.names:
            raise socket.gaierror(socket.EAI_NONAME, "unknown")
        return [(0, 0, 0, "", (address, port)) for address in seen.names[host].pop(0)]

    def connect(sock, address):
        seen.dialled.append(address[0])
        if address != endpoint.server_address:
            raise ConnectionRefusedError(111, "Stopped by the test")
        real_connect(sock, address)

    monkeypatch.setattr(guard, "FORBIDDEN", [*guard.FORBIDDEN, ip_network(BARRED)])
    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    monkeypatch.setattr(socket.socket, "connect", connect)
    return seen


def get(url, *, sandbox=False):
    return send(Request("GET", url, Reach.of(sandbox=sandbox)), limit=1000)


@pytest.mark.parametrize(
    "address",
    [
        "169.254.169.254",
        "169.254.0.1",
        "100.100.100.200",
        "168.63.129.16",
        "fe80::1",
        "fd00:ec2::254",
        "::ffff:169.254.169.254",
        "64:ff9b::a9fe:a9fe",
        "2002:a9fe:a9fe::",
    ],
)
def test_link_local_and_metadata_addresses_are_forbidden(address):
    assert guard._is_forbidden(ip_address(address))


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_forbidden_address_is_refused(network, scheme):
    with pytest.raises(Forbidden, match="link-local or cloud metadata"):
        get(f"{scheme}://{BARRED}/")
    assert network.dialled == []


@pytest.mark.parametrize("host", ["innocent.test", "2130706441", "0x7f.0x0.0x0.0x9"])
def test_so_is_a_name_that_resolves_to_one(network, host):
    network.names[host] = [["127.0.0.1", BARRED]]
    with pytest.raises(Forbidden):
        get(f"http://{host}/")
    assert network.dialled == []


def test_so_is_a_redirect_to_one(network, endpoint):
    endpoint.answer(status=302, Location=f"http://{BARRED}/")
    with pytest.raises(Forbidden):
        get(endpoint.url)
    assert network.dialled == ["127.0.0.1"]


def test_the_address_that_was_checked_is_the_one_connected_to(network, endpoint):
    network.names["changing.test"] = [["127.0.0.1"], [BARRED]]
    assert get(f"http://changing.test:{endpoint.server_port}/").ok
    assert (network.looked_up, network.dialled) == (["changing.test"], ["127.0.0.1"])


@pytest.mark.parametrize("host", ["api.invalid", "localhost.invalid"])
def test_a_sandbox_does_not_even_look_up_other_hosts(network, endpoint, host):
    endpoint.answer(status=307, Location=f"http://{host}/")
    for url in (f"http://{host}/", endpoint.url):
        with pytest.raises(Forbidden, match="HEADRACE_SANDBOX_HOSTS"):
            get(url, sandbox=True)
    assert (network.looked_up, network.dialled) == ([], ["127.0.0.1"])


def test_only_loopback_counts_as_loopback():
    assert not any(map(guard.is_loopback, ["192.0.2.1", "0.0.0.0", "[::]"]))
    assert all(map(guard.is_loopback, ["127.0.0.2", "[::1]", "::ffff:127.0.0.1"]))


def test_a_sandbox_reaches_localhost_without_a_lookup(network, endpoint):
    assert get(f"http://LocalHost:{endpoint.server_port}", sandbox=True).ok
    assert network.looked_up == []


def test_on_a_shared_server_a_sandbox_reaches_only_what_is_listed(endpoint, settings):
    assert get(endpoint.url, sandbox=True).ok  # leaves a connection open
    settings.HOST = "0.0.0.0"
    for listed in ([], ["127.0.0.1:1"], ["192.0.2.0/24"]):
        settings.SANDBOX_HOSTS = listed
        with pytest.raises(Forbidden, match="listens beyond loopback"):
            get(endpoint.url, sandbox=True)
    for listed in (f"127.0.0.1:{endpoint.server_port}", "127.0.0.1", "127.0.0.0/8"):
        settings.SANDBOX_HOSTS = [listed]
        assert get(endpoint.url, sandbox=True).ok


def test_listing_cannot_open_a_metadata_address(network, settings):
    settings.SANDBOX_HOSTS = ["127.0.0.0/8"]
    with pytest.raises(Forbidden, match="link-local"):
        get(f"http://{BARRED}/", sandbox=True)
    assert network.dialled == []


def test_proxies_and_netrc_are_not_picked_up(network, endpoint, monkeypatch, tmp_path):
    (tmp_path / "netrc").write_text("default login operator password secret")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    monkeypatch.setenv("http_proxy", "http://127.0.0.2:1")
    monkeypatch.setenv("no_proxy", "")
    assert get(endpoint.url).ok
    assert network.dialled == ["127.0.0.1"]
    assert "Authorization" not in endpoint.received[0].headers


@pytest.mark.parametrize(
    ("url", "said"),
    [
        ("http://unknown.test/a?sig=hidden", "name was not found"),
        ("http://me:hidden@127.0.0.1:1/", "Stopped by the test"),
        ("file:///etc/hostname", "http:// or https://"),
        ("http://me:hidden@[broken/", "not a valid address"),
        ("", "not a valid address"),
    ],
)
def test_failures_are_explained_without_credentials(url, said):
    with pytest.raises(HttpError, match=said) as raised:
        get(url)
    assert "hidden" not in str(raised.value)
