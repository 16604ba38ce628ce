"""The daemon's memory while operators use every part of the page, with one line that keeps sending."""

import json
import re
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

from made_up import foreign, good
from measure import heading, show
from plant import reading, wait_for
from rig import Rig
from spectrawatch.config.passwords import hash_password
from spectrawatch.web.backend import MOST_DOWNLOADS

POINTS, STORED, READINGS_A_LOT, VIEWERS = 1024, 6000, 2500, 4
LOGIN = {"name": "asha", "password": "correct horse"}


def run(folder):
    with Rig(folder) as rig, ThreadPoolExecutor(VIEWERS + MOST_DOWNLOADS) as pool:
        daemon = rig.daemon({"a": {"model": rig.model(good(200, POINTS))}})
        daemon.settings["http"]["users"] = {LOGIN["name"]: hash_password(LOGIN["password"])}
        daemon.save()
        daemon.start()
        heading("Resident", "Highest so far")
        spectra = good(STORED, POINTS, 1).round(6).tolist()
        for start in range(0, STORED, 100):
            lot = f"L{start // READINGS_A_LOT}"
            rig.instrument.publish(
                "plant/a", *(reading(row, lot=lot) for row in spectra[start : start + 100])
            )
            wait_for(lambda n=start: len(rig.instrument.received["spectrawatch/a/verdict"]) >= n + 100)
        rig.instrument.send(foreign(10, POINTS))
        rig.instrument.alarm("quality", active=True)
        show_memory(daemon, "Before the first visit")
        use(rig, daemon, [pool.submit(operate, daemon) for _ in range(VIEWERS)])
        show_memory(daemon, f"{VIEWERS} operators log in and open everything; metrics are scraped")
        tasks = [pool.submit(download, daemon) for _ in range(MOST_DOWNLOADS)]
        use(rig, daemon, tasks + [pool.submit(operate, daemon) for _ in range(VIEWERS)])
        show_memory(daemon, f"The same, with {MOST_DOWNLOADS} downloads at once")


def use(rig, daemon, tasks):
    while not all(task.done() for task in tasks):
        rig.instrument.send(good(1, POINTS, time.time_ns()))
        daemon.get("/metrics")
        time.sleep(0.1)
    for task in tasks:
        task.result()


def operate(daemon):
    token = json.loads(ask(daemon, "/login", LOGIN))["token"]
    for number in range(3):
        for path in ("", "uplot/uPlot.iife.min.js", "live.json?overview", "live.json?line=a"):
            ask(daemon, f"/{path}")
        ask(daemon, "/history/events.json")
        for path in (
            "chart.json?since=0",
            f"reading.json?number={2000 * number + 2001}",
            "record.html?lot=L1",
        ):
            ask(daemon, f"/history/{path}&line=a")
        ask(daemon, "/command?line=a", {"command": "set_lot", "lot": f"M{number}"}, token)


def download(daemon):
    assert ask(daemon, "/download/spectra.csv?line=a&lot=L0").count(b"\n") == READINGS_A_LOT + 1


def ask(daemon, path, body=None, token=""):
    headers = {"Content-Type": "application/json", "X-Session": token}
    with closing(HTTPConnection("127.0.0.1", daemon.port, timeout=300)) as connection:
        connection.request("POST" if body else "GET", path, body and json.dumps(body), headers)
        answer = connection.getresponse()
        assert answer.status == 200, (path, answer.read())
        return answer.read()


def show_memory(daemon, when):
    status = Path(f"/proc/{daemon.process.pid}/status").read_text()
    sizes = (int(re.search(rf"{name}:\s*(\d+)", status)[1]) * 1024 for name in ("VmRSS", "VmHWM"))
    show(when, *(f"{size / 1e6:.0f} MB" for size in sizes))
