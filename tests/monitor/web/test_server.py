import select
import socket
from contextlib import ExitStack

from made_up import good
from plant import wait_for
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


def test_downloads_that_nobody_reads_hold_up_neither_health_nor_the_page(plant, model):
    daemon, client = plant.start(model=model)
    client.send(good(2000))
    client.verdicts(2000)
    wait_for(lambda: daemon.metric("unconfirmed_messages") == 0)  # a verdict leaves before it is stored
    with ExitStack() as stack:
        for _ in range(10):
            stalled = stack.enter_context(socket.create_connection(("127.0.0.1", daemon.port), 10))
            stalled.send(b"GET /download/spectra.csv?line=a HTTP/1.1\r\n\r\n" * 10)
        paths = ("/healthz", "/metrics", "/live.json", "/history/chart.json?line=a")
        assert [daemon.get(path)[0] for path in paths] == [200] * 4
    assert len(daemon.get("/download/spectra.csv?line=a")[1].splitlines()) == 2001
    assert "Traceback" not in daemon.log
