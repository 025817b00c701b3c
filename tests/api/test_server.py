"""The server as a process."""

import asyncio
import ipaddress
import signal
import ssl
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from email.utils import parsedate_to_datetime
from functools import partial
from threading import Barrier
from types import SimpleNamespace

import httpx
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from airlane.api import app, routing
from airlane.model.values import utcnow
from tests.api.server import Server, ok
from tests.site import PASSWORD, Site, wait_for

PAGE = "https://pages.invalid"


def write_certificate(path):
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=test")
    loopback = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    draft = x509.CertificateBuilder(name, name, key.public_key(), 1, utcnow(), utcnow() + timedelta(days=1))
    certificate = draft.add_extension(loopback, critical=False).sign(key, hashes.SHA256())
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    path.write_bytes(certificate.public_bytes(pem) + key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain))


def test_two_workers_serve_https_under_a_path_and_stop_cleanly(tmp_path):
    write_certificate(pem := tmp_path / "server.pem")
    config = {"api.ssl_cert": pem, "api.ssl_key": pem, "api.workers": 2, "api.access_control_allow_origins": PAGE}
    with Site(tmp_path / "home", config) as site:
        home = site.env["AIRFLOW__API__BASE_URL"] = site.url.replace("http", "https") + "/flows"
        site.spawn("api-server")
        wait_for("both workers", lambda: site.output("api-server").count("Started server process") == 2)
        transport = httpx.HTTPTransport(verify=ssl.create_default_context(cafile=pem), retries=8)
        with httpx.Client(base_url=home, transport=transport, timeout=60) as client:
            login = client.post("/auth/session", json={"username": "admin", "password": PASSWORD})
            assert {"HttpOnly", "Path=/flows/", "SameSite=lax", "Secure"} <= set(
                login.headers["Set-Cookie"].split("; ")
            )
            pools = client.get("/api/v2/pools", headers={"Origin": PAGE})
            assert (pools.json()["total_entries"], pools.headers["Access-Control-Allow-Origin"]) == (1, PAGE)
            assert client.get("/api/v2/nothing").json() == {"detail": "Not Found"}
            assert "/flows/openapi.json" in client.get("/docs").text
            assert client.get("/openapi.json").json()["servers"] == [{"url": "/flows"}]
        site.processes["api-server"].terminate()
        assert site.processes["api-server"].wait() == 0


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_an_idle_server_dates_its_answers_and_stops_on_a_signal(tmp_path, number):
    with Site(tmp_path) as site:
        site.start("api-server")

        def date():
            return parsedate_to_datetime(httpx.get(f"{site.url}/api/v2/version").headers["Date"])

        first = date()
        assert wait_for("a later date", lambda: (later := date()) > first and later) <= utcnow()
        site.processes["api-server"].send_signal(number)
        site.processes["api-server"].wait(30)
        assert "Finished server process" in (output := site.output("api-server"))
        assert "error" not in output


async def start_and_stop(api):
    async with api.router.lifespan_context(api):
        pass


def test_a_route_is_built_only_when_it_is_asked_for(store, monkeypatch):
    router = routing.resource("Things")
    for word in ("size", "weight"):
        router.get(f"/things/{{name}}/{word}")(lambda name: name)
    monkeypatch.setattr(app, "RESOURCES", [SimpleNamespace(router=router)])
    with Server(store) as server:
        asyncio.run(start_and_stop(server.app))
        assert ok(server.client().get("/things/box/weight")) == "box"
        assert ["dependant" in vars(route) for route in router.routes] == [False, True]
        assert server.client().post("/things/box/size").status_code == 405


def test_threads_that_need_a_route_at_once_get_the_same_one(request):
    router, together = routing.resource("Things"), Barrier(4)
    for number in range(50):
        router.get(f"/things/{{name}}/{number}")(lambda name: name)
    request.addfinalizer(partial(sys.setswitchinterval, sys.getswitchinterval()))
    sys.setswitchinterval(1e-6)

    def look(_):
        together.wait()
        return [route.dependant for route in router.routes]

    with ThreadPoolExecutor(together.parties) as threads:
        seen = list(threads.map(look, range(together.parties)))
    assert all(it is route.dependant for found in seen for it, route in zip(found, router.routes, strict=True))
