"""The demo itself: train, start the plant, stream the lots, and tell what the daemon publishes."""

import tempfile
import textwrap
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import msgspec

from spectrawatch.errors import UserError
from spectrawatch.events import Command, Event
from spectrawatch.model.verdict import ACCEPT, REJECT, Verdict
from spectrawatch.mqtt.settings import BrokerSettings
from spectrawatch.mqtt.short_session import ShortSession
from spectrawatch_trainer.api.training import Training, train
from spectrawatch_trainer.data.dataset import Dataset
from spectrawatch_trainer.demo import plant
from spectrawatch_trainer.demo.example import LINE, TOPIC, fermentation, write_config
from spectrawatch_trainer.demo.lots import FOREIGN, GOOD, Lot, lots, training_data
from spectrawatch_trainer.streams.publisher import replay
from spectrawatch_trainer.training.conclusion import conclude

WIDTH = 78
# Shares of the demo's time: to open the page, to read what became of each lot, and for the readings.
OPENING, AFTER_LOTS, READINGS = 0.1, 0.3, 0.6
MARKS = {ACCEPT: ".", REJECT: "x"}


def show(seconds: float) -> None:
    """Run the whole demo. The plant runs for about this many seconds."""
    run = fermentation()
    training = _trained(run)
    with tempfile.TemporaryDirectory() as folder, plant.broker() as port:
        training.save(Path(folder) / "model")
        http_port = plant.free_port()
        config = write_config(Path(folder), port, http_port, "3.1.1")
        address, broker = (
            f"http://127.0.0.1:{http_port}/",
            BrokerSettings(f"mqtt://127.0.0.1:{port}", "3.1.1"),
        )
        with plant.daemon(config, address), ShortSession(broker) as session:
            _say(f"\nLive page: {address}")
            _say(f"Open it now: it is there for about {seconds:g} s (--seconds 300 leaves more time).")
            _say("Five lots go through MQTT, a mark a reading:  . accepted  x rejected")
            line = _Line(session, broker)
            line.stream(lots(run), seconds)
    counts = Counter(verdict.verdict for verdict in line.verdicts)
    _say(f"\n{len(line.verdicts)} readings: {counts[ACCEPT]} accepted, {counts[REJECT]} rejected.")
    causes = [f"in lot {event.lot} (cause: {event.cause})" for event in line.alarms]
    _say(f"The quality alarm rose {' and '.join(causes)}." if causes else "No alarm rose.")
    _say("Next: `spectrawatch demo --save example` writes these spectra as files.")


def _trained(run: Dataset) -> Training:
    data = training_data(run)
    _say(f"Learning {GOOD} broth from {sum(data.classes == GOOD)} infrared spectra of a real fermentation.")
    training = train(data, reference=GOOD, report=False)
    (trained,) = training.classes
    for what, rate in (
        (f"{GOOD} broth rejected", trained.false_rejects),
        (f"{FOREIGN} accepted", trained.misses[FOREIGN]),
    ):
        _say(f"  In its test, {what}: {rate.count} of {rate.total}.")
    _say(f"  Conclusion: {conclude(trained).grade.headline.lower()}.")
    return training


class _Line:
    """Stands in for the instrument and the operator, and prints the daemon's answers."""

    def __init__(self, session: ShortSession, broker: BrokerSettings) -> None:
        self._session, self._broker = session, broker
        self.verdicts: list[Verdict] = []
        self.alarms: list[Event] = []
        self._column = 0
        for leaf in ("verdict", "event"):
            session.subscribe(f"spectrawatch/{LINE}/{leaf}")

    def stream(self, planned: list[Lot], seconds: float) -> None:
        """Stream the lots, spread over `seconds`."""
        rate = sum(len(lot.readings) for lot in planned) / (READINGS * seconds)
        self._session.pause(OPENING * seconds)
        for lot in planned:
            _say(f"\nLot {lot.name}: {lot.description}")
            for _ in replay(lot.readings, self._broker, TOPIC, rate):
                next(answer for answer in self._answers() if isinstance(answer, Verdict))
            end = Command(id=f"end-{lot.name}", command="end_lot", by="demo")
            self._session.publish(f"spectrawatch/{LINE}/command", msgspec.json.encode(end))
            next(answer for answer in self._answers() if isinstance(answer, Event) and answer.conclusion)
            time.sleep(AFTER_LOTS * seconds / len(planned))

    def _answers(self) -> Iterator[Verdict | Event]:
        """Each message of the daemon, once it is printed."""
        for message in self._session.messages(plant.TIMEOUT_SECONDS):
            if message.retain:  # amqtt sends every client the retained messages that any client asked for
                continue
            if message.topic.endswith("/verdict"):
                yield self._print_mark(msgspec.json.decode(message.payload, type=Verdict))
            else:
                yield self._print_event(msgspec.json.decode(message.payload, type=Event))
        raise UserError(f"the demo's daemon gave no answer in {plant.TIMEOUT_SECONDS} s")

    def _print_mark(self, verdict: Verdict) -> Verdict:
        self.verdicts.append(verdict)
        print("  " * (not self._column) + MARKS.get(verdict.verdict, "?"), end="", flush=True)
        self._column += 1
        return verdict

    def _print_event(self, event: Event) -> Event:
        if event.kind == "quality" and event.change == "raised":
            self.alarms.append(event)
        if event.type == "alarm" or event.conclusion:
            if self._column:
                print()
            self._column = 0
            heading = "" if event.conclusion else f"{event.kind} alarm {event.change}. ".upper()
            _say(heading + event.message, "  = " if event.conclusion else "  ! ")
        return event


def _say(text: str, margin: str = "") -> None:
    lines = (
        textwrap.fill(line, WIDTH, initial_indent=margin, subsequent_indent=" " * len(margin))
        for line in text.split("\n")
    )
    print("\n".join(lines), flush=True)
