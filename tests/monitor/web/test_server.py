import select
import socket
from contextlib import ExitStack

from made_up import good
from plant import wait_for
from spectrawatch.config.schema import HttpSettings
from spectrawatch.web import server
from spectrawatch.web.backend import MOST_DOWNLOADS
from spectrawatch.web.server import MOST_CLIENTS


def test_slow_clients_cannot_shut_out_a_health_check_or_pile_up(plant, model):
    daemon, _ = plant.start(model=model)
    with ExitStack() as stack:
        slow = []
        for _ in range(3 * MOST_CLIENTS):
            slow.append(stack.enter_context(socket.create_connection(("127.0.0.1", daemon.port), 10)))
            slow[-1].send(b"GET /metr")
        assert daemon.get("/healthz") == (200, "ok\n")
        assert daemon.metric("ready") == 1
        wait_for(lambda: len(select.select(slow, [], [], 0)[0]) >= 2 * MOST_CLIENTS)
    assert "Traceback" not in daemon.log


def test_a_client_that_sends_nothing_is_dropped(monkeypatch):
    monkeypatch.setattr(server, "IDLE_SECONDS", 0)
    monkeypatch.setattr(server, "LIMITS", server.LIMITS | {"cleanup_interval": 0})
    port = server.Server(HttpSettings(listen="127.0.0.1:0"), None, None)
    with socket.create_connection(("127.0.0.1", port.port), 10) as silent:
        for _ in range(3):
            port.asyncore.loop(0.05, use_poll=True, map=port._map, count=1)
        assert (silent.recv(1), port.active_channels) == (b"", {})
    port.close()


def unread(daemon, path, times=1):
    """A client whose answer has begun, and which reads no more of it."""
    client = socket.socket()
    client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
    client.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 536)  # which keeps the sender's buffer small
    client.settimeout(20)
    client.connect(("127.0.0.1", daemon.port))
    client.sendall(f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode() * times)
    assert client.recv(12) == b"HTTP/1.1 200"
    return client


def test_clients_that_do_not_read_hold_up_neither_the_page_nor_another_download(plant, model):
    daemon, client = plant.start(model=model)
    client.send(good(2000))
    client.verdicts(2000)
    wait_for(lambda: daemon.metric("unconfirmed_messages") == 0)  # a verdict leaves before it is stored
    download = "/download/spectra.csv?line=a"
    with ExitStack() as stack:
        for path in ("/uplot/uPlot.iife.min.js", "/metrics") * 3:
            stack.enter_context(unread(daemon, path, times=150))
        for _ in range(MOST_DOWNLOADS - 1):
            stack.enter_context(unread(daemon, download))
        assert len(daemon.get(download)[1].splitlines()) == 2001
        stack.enter_context(unread(daemon, download))
        assert daemon.get(download) == (503, "3 downloads are running. Try again when one has ended.\n")
        paths = ("/healthz", "/metrics", "/live.json", "/history/chart.json?line=a")
        assert [daemon.get(path)[0] for path in paths] == [200] * 4
    wait_for(lambda: daemon.get(download)[0] == 200)
    assert "Traceback" not in daemon.log
