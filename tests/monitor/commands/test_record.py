import sys

import numpy as np

from made_up import axis, good, spectrawatch, write_csv
from plant import Process, reading, wait_for
from spectrawatch.journal.running_state import running_state
from spectrawatch_trainer.readers import read
from spectrawatch_trainer.readers.options import ReadOptions


def start_recording(plant, *options):
    table = plant.folder / "recorded.csv"
    command = [sys.executable, "-m", "spectrawatch", "record", "--out", table, *options]
    recorder = Process(command, plant.folder / "record.log")
    plant.callback(recorder.kill)
    recorder.spawn()
    wait_for(lambda: "Recording" in recorder.log)
    return recorder, table


def test_what_replay_sends_is_what_record_saves(plant):
    where = ["--broker", plant.start_broker().url, "--topic", "plant/a"]
    columns = {"lot": ["-b1", "批2"] * 15, "product": ["A", "B"] * 15, "sequence": range(100, 130)}
    columns |= {"timestamp": [f"2027-01-02T10:00:{s:02}Z" for s in range(30)], "elapsed": np.arange(0.5, 30)}
    source = write_csv(plant.folder / "source.csv", good(30), **columns)
    recorder, table = start_recording(plant, *where, "--count", 30)
    assert "Published 30" in spectrawatch("replay", source, *where, "--rate", 0).stdout
    assert recorder.process.wait(30) == 0
    sent, saved = (read([path], ReadOptions()) for path in (source, table))
    assert saved.axis == sent.axis
    for part in ("spectra", "ids", "groups"):
        np.testing.assert_array_equal(getattr(saved, part), getattr(sent, part))
    for name, cells in columns.items():
        assert saved.column(name).tolist() == [str(cell) for cell in cells]
    assert "exists" in spectrawatch("record", *where, "--out", table, status=1).stderr


def test_it_uses_a_line_s_settings_skips_what_is_unsound_and_keeps_its_rows_when_stopped(plant):
    plant.start_broker()
    client, spectra = plant.client(), good(3)
    line = {"model": "not-trained-yet", "fields": {"id": "n"}, "presence": {"min_mean": 0.1}}
    client.publish("plant/a", reading(spectra[0], n="old"), retain=True)
    config = plant.daemon({"a": line}).config
    recorder, table = start_recording(plant, "--config", config, "--line", "a", "--axis", 1000, 2000)
    sent = [[0] * 5, spectra[0], spectra[1][1:], spectra[1] / 100, spectra[2]]
    client.publish("plant/a", b"junk", *(reading(row, n=i) for i, row in enumerate(sent)))
    wait_for(lambda: table.read_text().count("\n") == 3)
    assert recorder.stop() == 0
    saved = read([table], ReadOptions())
    assert saved.ids.tolist() == ["1", "4"]
    np.testing.assert_allclose(saved.axis.values, axis(96), atol=1e-3)
    assert all(f"1 as {why}" in recorder.log for why in ("malformed", "flat", "wrong_length", "no_sample"))


def test_replay_loops_with_a_rising_sequence_and_says_when_the_broker_is_gone(plant, model):
    daemon, client = plant.start(model=model)
    table = write_csv(
        plant.folder / "s.csv",
        good(3),
        sequence=[0, 1, 2],
        timestamp=[1_798_884_060, 1_798_884_070, 1_798_884_080],
    )
    words = ["replay", table, "--broker", plant.broker.url]
    words += ["--topic", "plant/a", "--loop", "--rate", 100]
    instrument = Process([sys.executable, "-m", "spectrawatch", *words], plant.folder / "replay.log")
    plant.callback(instrument.kill)
    instrument.spawn()
    assert [(v["id"], v["sequence"]) for v in client.verdicts(7)[:7]] == [(f"s{i % 3}", i) for i in range(7)]
    assert client.verdicts(7)[6]["timestamp"] == "2027-01-02T10:02:00Z"
    assert daemon.metric("missing_readings_total") == 0
    plant.broker.stop()
    assert (instrument.process.wait(30), "closed the connection" in instrument.log) == (1, True)


def test_it_records_sparkplug_and_asks_for_a_birth_when_told_to(plant, gateway):
    where = [
        "--broker",
        plant.start_broker().url,
        "--topic",
        gateway.topic("DDATA"),
        "--payload",
        "sparkplug",
    ]
    client, spectra = plant.client(), good(2).astype("f4")
    client.mqtt.subscribe(gateway.topic("NCMD"))
    assert (
        "Waiting for a"
        in spectrawatch("record", *where, "--out", plant.folder / "x.csv", "--seconds", 0.1, status=1).stderr
    )
    assert not client.received
    fields = ["--field", "spectrum=Spectrum", "--field", "lot=Lot"]
    recorder, table = start_recording(plant, *where, *fields, "--rebirth", "--count", 2)
    wait_for(lambda: client.received[gateway.topic("NCMD")])
    births = gateway.node_birth(), gateway.birth(Spectrum=spectra[1], Lot="B204")
    data = [("Spectrum", spectra[0]), ("Lot", "B205"), ("Spectrum", spectra[1])]
    for message in (*births, *map(gateway.data, data)):
        client.publish(*message)
    assert recorder.process.wait(30) == 0
    saved = read([table], ReadOptions())
    np.testing.assert_array_equal(saved.spectra.astype("f4"), spectra)
    assert saved.column("lot").tolist() == ["B204", "B205"]


def test_it_takes_the_birth_that_the_running_daemon_has_heard(plant, model, gateway):
    fields = {"spectrum": "Spectrum", "lot": "Lot"}
    daemon, client = plant.start(
        model=model, topic=gateway.topic("DDATA"), payload="sparkplug", fields=fields
    )
    for message in (gateway.birth(Lot="B204"), gateway.data(("Lot", "B205"), ("Spectrum", good(1)[0]))):
        client.publish(*message)
    client.verdicts(1)
    wait_for(lambda: running_state(plant.folder / "edge-state", "a").sparkplug.seq == gateway.seq)
    recorder, table = start_recording(plant, "--config", daemon.config, "--line", "a", "--count", 1)
    client.publish(*gateway.data(("Spectrum", good(1)[0])))
    assert recorder.process.wait(30) == 0
    assert read([table], ReadOptions()).column("lot").tolist() == ["B205"]


def test_it_takes_the_lot_from_the_topic(plant):
    where = ["--broker", plant.start_broker().url, "--topic", "plant/{lot}/nir"]
    recorder, table = start_recording(plant, *where, "--count", 1)
    plant.client().publish("plant/B204/nir", reading(good(1)[0]))
    assert recorder.process.wait(30) == 0
    assert read([table], ReadOptions()).column("lot").tolist() == ["B204"]
