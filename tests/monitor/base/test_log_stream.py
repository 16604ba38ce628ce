import json
import os
import subprocess

from made_up import good
from plant import wait_for
from spectrawatch.base.log import Log
from spectrawatch.base.log_stream import MOST_WAITING_BYTES, BackgroundStream


def test_an_unread_log_drops_whole_entries_and_later_says_how_many():
    reader, writer = os.pipe()
    total = 2 * MOST_WAITING_BYTES // 1000
    with os.fdopen(reader) as pipe, BackgroundStream(writer) as stream:
        log = Log(stream)
        for number in range(total):
            log.info("entry", number=number, text="x" * 1000)
        entries = [json.loads(pipe.readline()) for _ in range(200)]
        log.info("last")
        while entries[-1]["event"] != "last":
            entries.append(json.loads(pipe.readline()))
    os.close(writer)
    dropped = sum(entry.get("entries_dropped", 0) for entry in entries)
    assert 0 < dropped == total - len(entries[:-1])


def test_the_daemon_scores_and_stops_while_nobody_reads_its_log(plant, model):
    plant.start_broker()
    client, daemon = plant.client(), plant.daemon({"a": {"model": model}})
    with subprocess.Popen(daemon.command, stderr=subprocess.PIPE) as daemon.process:
        try:
            wait_for(lambda: daemon.get("/readyz")[0] == 200)
            order = {"command": "suppress", "by": "x" * 250, "why": "cleaning"}
            client.publish(
                "spectrawatch/a/command", *(json.dumps(order | {"id": f"c{n}"}) for n in range(60))
            )
            client.send(good(1))
            client.verdicts(1)
            assert daemon.stop() == 0
        finally:
            daemon.kill()
