"""The demo itself: train, start the plant, stream the run, and tell what the daemon publishes."""

import statistics
import tempfile
import textwrap
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event as Flag

import msgspec

from spectrawatch.errors import UserError
from spectrawatch.events import Event
from spectrawatch.model.verdict import ACCEPT, INVALID, REJECT, Verdict
from spectrawatch.mqtt.settings import BrokerSettings
from spectrawatch.mqtt.short_session import ShortSession
from spectrawatch_trainer.api.training import train
from spectrawatch_trainer.data.dataset import Dataset
from spectrawatch_trainer.demo import plant
from spectrawatch_trainer.demo.example import LINE, TOPIC, fermentation, write_config
from spectrawatch_trainer.streams.publisher import replay

ROW = 50


def show(seconds: float) -> None:
    """Run the whole demo, streaming the readings over this many seconds."""
    reference, run = fermentation()
    _say(f"Training on the first {len(reference)} spectra of a real fermentation, {run.axis.span()}.")
    training = train(reference, report=False)
    _say(f"Good spectra rejected, held out: {training.classes[0].false_rejects}.")
    with tempfile.TemporaryDirectory() as folder, plant.broker() as port:
        training.save(Path(folder) / "model")
        http_port = plant.free_port()
        config, address = (
            write_config(Path(folder), port, http_port, "3.1.1"),
            f"http://127.0.0.1:{http_port}/",
        )
        with plant.daemon(config, address):
            _say(f"Live page: {address}  (--seconds 300 leaves more time to look)")
            _say(f"Streaming the other {len(run)} spectra through MQTT.")
            _say("\n      . accepted   x rejected   ? invalid")
            verdicts, alarms = _stream(run, BrokerSettings(f"mqtt://127.0.0.1:{port}", "3.1.1"), seconds)
    counts = Counter(verdict.verdict for verdict in verdicts)
    _say(
        f"\n{len(verdicts)} verdicts for {len(run)} readings: {counts[ACCEPT]} accepted, "
        f"{counts[REJECT]} rejected, {counts[INVALID]} invalid."
    )
    for detail, count in Counter(v.detail for v in verdicts if v.verdict == INVALID).items():
        _say(f"{count} invalid: {detail}.")
    _say(f"The quality alarm rose at reading {', '.join(map(str, alarms))}." if alarms else "No alarm rose.")
    _say("Next: `spectrawatch demo --save example` writes these spectra as files to try the commands on.")


def _stream(run: Dataset, broker: BrokerSettings, seconds: float) -> tuple[list[Verdict], list[int]]:
    stop = Flag()

    def instrument() -> None:
        for _ in replay(run, broker, TOPIC, len(run) / seconds):
            if stop.is_set():
                return

    with ShortSession(broker) as session, ThreadPoolExecutor(1) as pool:
        for leaf in ("verdict", "event"):
            session.subscribe(f"spectrawatch/{LINE}/{leaf}")
        sending = pool.submit(instrument)
        try:
            verdicts, alarms = _watch(session, len(run), seconds + plant.PATIENCE_SECONDS)
        finally:
            stop.set()
        sending.result()
    if len(verdicts) < len(run):
        raise UserError(f"only {len(verdicts)} of {len(run)} verdicts arrived in time")
    return verdicts, alarms


def _watch(session: ShortSession, expected: int, seconds: float) -> tuple[list[Verdict], list[int]]:
    """Print a row of marks for each stretch of verdicts, and the alarms after the row that they fell in."""
    verdicts: list[Verdict] = []
    alarms, news = [], []
    for message in session.messages(seconds):
        if message.retain:  # amqtt sends every client the retained messages that any client asked for
            continue
        if message.topic.endswith("/event"):
            event = msgspec.json.decode(message.payload, type=Event)
            if event.type == "alarm":
                news.append(f"{event.kind} alarm {event.change}".upper() + f": {event.message}")
                alarms += [len(verdicts)] * (event.kind == "quality" and event.change == "raised")
            continue
        if len(verdicts) % ROW == 0:
            _say(f"{len(verdicts) + 1:>5} ", end="")
        verdicts.append(msgspec.json.decode(message.payload, type=Verdict))
        _say({ACCEPT: ".", REJECT: "x"}.get(verdicts[-1].verdict, "?"), end="")
        if len(verdicts) % ROW == 0 or len(verdicts) == expected:
            row = verdicts[-(len(verdicts) % ROW or ROW) :]
            _say(f"{' ' * (ROW - len(row))}  ratio {statistics.median(v.ratio or 0 for v in row):.2f}")
            while news:
                _say(textwrap.indent(textwrap.fill(news.pop(0), 72), "    ! "))
        if len(verdicts) == expected:
            break
    return verdicts, alarms


def _say(text: str, end: str = "\n") -> None:
    print(text, end=end, flush=True)
