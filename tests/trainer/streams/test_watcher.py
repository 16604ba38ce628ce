"""`spectrawatch watch`, with a real broker and daemon."""

import signal
import subprocess
import sys

import pytest

from made_up import axis, good, spectrawatch, write_csv
from plant import Plant, Process, free_port, wait_for

SPECTRA = good(9, seed=5)


def save(folder, number):
    lines = "".join(f"{x},{y}\n" for x, y in zip(axis(96), SPECTRA[number], strict=True))
    (folder / f"scan{number}.csv").write_text(f"nm,absorbance\n{lines}")


def test_files_get_their_verdicts_in_order_across_a_kill_and_an_outage(program, tmp_path):
    reference, model, scans = write_csv(tmp_path / "r.csv", good(60)), tmp_path / "model", tmp_path / "scans"
    spectrawatch("train", reference, "--out", model, "--method", "dd-simca", "--no-report")
    scans.mkdir()
    save(scans, 8)
    with Plant(program("mosquitto"), tmp_path) as plant:
        _, client = plant.start(model=model)
        words = ["watch", scans, "--broker", plant.broker.url, "--topic", "plant/a", "--settle", 0.2]
        command = [sys.executable, "-m", "spectrawatch", *words, "--state-dir", tmp_path / "place"]
        watcher = Process(command, tmp_path / "watch.log")
        plant.callback(watcher.kill)
        watcher.spawn()
        wait_for(lambda: "connected" in watcher.log)
        save(scans, 0)
        client.verdicts(1)
        watcher.kill()
        save(scans, 1)
        plant.broker.stop()
        watcher.spawn()
        (scans / "scan2.spa").write_bytes(bytes(range(256)))
        # What was read during the outage is kept, even if the instrument then removes its files.
        wait_for(lambda: "cannot read a file" in watcher.log and "cannot publish" in watcher.log)
        (scans / "scan1.csv").unlink()
        plant.broker.start()
        save(scans, 3)
        wait_for(lambda: client.verdicts()[-1]["id"] == "scan3.csv")
        # A reading that was in flight at the kill comes again under its number.
        verdicts = list({verdict["sequence"]: verdict for verdict in client.verdicts()}.values())
        assert [verdict["id"] for verdict in verdicts] == ["scan0.csv", "scan1.csv", "scan2.spa", "scan3.csv"]
        assert [verdict.get("reason") for verdict in verdicts] == [None, None, "source_error", None]
        assert watcher.stop(signal.SIGTERM) == 0


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["missing", "--state-dir", "place"], "no such folder"),
        ([".", "--state-dir", "place"], "outside it"),
        (["scans", "--settle", "-1", "--state-dir", "place"], "settle"),
    ],
)
def test_a_wrong_argument_is_refused_at_once(tmp_path, words, message):
    (tmp_path / "scans").mkdir()
    done = spectrawatch(
        "watch", *words, "--broker", f"mqtt://127.0.0.1:{free_port()}", "--topic", "a", cwd=tmp_path, status=1
    )
    assert message in done.stderr


def test_watching_loads_no_training_library():
    script = (
        "import sys; from spectrawatch_trainer import watch\n"
        "assert not {'sklearn', 'scipy', 'pandas', 'matplotlib', 'onnx', 'onnxruntime'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
