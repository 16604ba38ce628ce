import select
import socket
from contextlib import ExitStack, closing
from http.client import HTTPConnection

from spectrawatch.web.server import MOST_CLIENTS


def test_the_port_is_read_only_and_answers_only_to_local_names(plant, model):
    daemon, _ = plant.start(model=model)

    def status(method, path, **headers):
        with closing(HTTPConnection("127.0.0.1", daemon.port, timeout=10)) as connection:
            connection.request(method, path, headers=headers)
            return connection.getresponse().status

    assert [status(method, "/") for method in ("GET", "HEAD", "POST", "DELETE")] == [200, 200, 501, 501]
    assert (status("GET", "/../routes.py"), status("GET", "/live.json?line=absent")) == (404, 200)
    for host in ("localhost", "LOCALHOST:80", "127.0.0.1:9464", "[::1]:9464"):
        assert status("GET", "/live.json", Host=host) == 200
    for host in ("example.org", "localhost.example.org", "127.0.0.1.example.org:9464"):
        assert status("GET", "/live.json", Host=host) == status("GET", "/metrics", Host=host) == 403


def test_slow_clients_cannot_shut_out_a_health_check_or_pile_up(plant, model):
    daemon, _ = plant.start(model=model)
    with ExitStack() as stack:
        slow = []
        for _ in range(3 * MOST_CLIENTS):
            slow.append(stack.enter_context(socket.create_connection(("127.0.0.1", daemon.port), 10)))
            slow[-1].send(b"GET /metr")
        assert daemon.get("/healthz") == (200, "ok\n")
        assert daemon.metric("ready") == 1
        assert len(select.select(slow, [], [], 0)[0]) >= 2 * MOST_CLIENTS
    assert "Traceback" not in daemon.log
