import os
import re
import subprocess
import time
from pathlib import Path

import numpy as np

from made_up import foreign, good
from plant import wait_for
from spectrawatch.web.metrics import HELP

GOLDEN = Path(__file__).with_name("metrics.prom")
# Times, and whatever follows from the trained model's exact numbers.
VARIES = (
    r"^(spectrawatch_(latency_seconds_(bucket|sum)|ratio_(bucket|sum)|last_|highest|lag_|broker_queue)\S*) .*"
)


def test_metrics_match_the_golden_file_and_pass_promtool(plant, program, model):
    daemon, client = plant.start(model=model, shadow=model)
    at_start = {(sample.name, str(sample.labels)) for sample in daemon.samples()}
    typical = good(400).reshape(4, 100, 96).mean(axis=1)
    client.send(np.vstack([typical, np.zeros((1, 96)), foreign(8)]), timestamp=time.time())
    client.verdicts(13)
    client.command("acknowledge")
    wait_for(lambda: daemon.metric("unconfirmed_messages") == 0)
    later = {name for name, labels in {(s.name, str(s.labels)) for s in daemon.samples()} - at_start}
    assert later == {
        f"spectrawatch_{name}"
        for name in ("last_ratio", "highest_ratio", "lag_seconds", "quality_cause_info")
    }
    assert daemon.metric("highest_ratio") == max(verdict.get("ratio") or 0 for verdict in client.verdicts())
    assert daemon.metric("ratio_bucket", le="1.0") == 4

    text = daemon.get("/metrics")[1]
    subprocess.run([program("promtool"), "check", "metrics"], input=text, text=True, check=True)
    ours = "".join(line for line in text.splitlines(True) if "process_" not in line)
    ours = re.sub(
        r'(model|version)="[^"]*"', r'\1="..."', re.sub(VARIES, r"\1 ...", ours, flags=re.MULTILINE)
    )
    if os.environ.get("SPECTRAWATCH_UPDATE_GOLDEN"):
        GOLDEN.write_text(ours)
    assert ours == GOLDEN.read_text()


def test_the_manual_lists_every_metric():
    manual = (Path(__file__).parents[3] / "docs/mqtt-and-metrics.md").read_text()
    assert [name for name in HELP if f"`{name}`" not in manual] == []
