"""Credentials change while a scheduler runs."""

import json
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest

from airlane.executors.kubernetes.cluster import Cluster
from airlane.model.errors import Unavailable


class Api(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200 if self.headers["Authorization"] == "Bearer new" else 401)
        self.end_headers()
        self.wfile.write(b'{"items": []}')


@pytest.fixture
def config(tmp_path):
    with HTTPServer(("127.0.0.1", 0), Api) as server:
        Thread(target=server.serve_forever, args=[0.01]).start()
        kubeconfig = {
            "current-context": "it",
            "contexts": [{"name": "it", "context": {"cluster": "it", "user": "it"}}],
            "clusters": [{"name": "it", "cluster": {"server": f"http://127.0.0.1:{server.server_port}"}}],
            "users": [{"name": "it", "user": {"tokenFile": str(tmp_path / "token")}}],
        }
        (path := tmp_path / "kubeconfig").write_text(json.dumps(kubeconfig))
        yield {"kubernetes_executor.in_cluster": False, "kubernetes_executor.config_file": path}
        server.shutdown()


def test_a_refused_token_is_read_again(settings, tmp_path):
    (tmp_path / "token").write_text("old")
    cluster = Cluster(settings, "")
    (tmp_path / "token").write_text("new")
    with pytest.raises(Unavailable):
        cluster.call("GET", "pods")
    assert cluster.call("GET", "pods") == {"items": []}
