"""The messages come from pysparkplug's encoder."""

import gzip
import zlib

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sparkplug_peer import Gateway
from spectrawatch.base.clock import Now
from spectrawatch.readings.decoder import Decoder
from spectrawatch.readings.settings import Fields, Presence, Source
from spectrawatch.readings.sparkplug_state import SparkplugState

SPECTRUM = ("Spectrum", [0.5, 0.25, 2.0])
HISTORICAL = {"is_historical": True}


class Host:
    """The decoder of a line that reads this gateway. In a restart its state goes through JSON."""

    def __init__(self, gateway, fields=None, **source):
        fields = Fields(**{"spectrum": "Spectrum", "lot": "Lot", **(fields or {})})
        topic = gateway.topic("DDATA" if gateway.device else "NDATA")
        self.source = Source(topic=topic, payload="sparkplug", fields=fields, **source)
        self.state = SparkplugState()
        self.decoder = Decoder(self.source, self.state)

    def restart(self, source=None):
        self.state = msgspec.json.decode(msgspec.json.encode(self.state), type=SparkplugState)
        self.decoder = Decoder(source or self.source, self.state)

    def hear(self, *messages):
        return [r for topic, payload in messages for r in self.decoder.decode(payload, topic=topic)[0]]

    def reasons(self, *messages):
        return [reading.fault and reading.fault.reason for reading in self.hear(*messages)]

    @property
    def waiting(self):
        return self.decoder.format.waiting


@pytest.fixture
def host(gateway):
    """It has heard the births."""
    host = Host(gateway)
    assert host.hear(gateway.node_birth(), gateway.birth(Spectrum=[9.0], Lot="B204")) == []
    return host


@pytest.mark.parametrize("device", ["nir", None])
@pytest.mark.parametrize(
    ("datatype", "values"),
    [
        ("FLOAT_ARRAY", np.array([1.23, 89.341], "f4").tolist()),
        ("DOUBLE_ARRAY", [12.354213, -1022.9123213]),
        *((f"INT{bits}_ARRAY", [-(2 ** (bits - 1)), 100]) for bits in (8, 16, 32, 64)),
        *((f"UINT{bits}_ARRAY", [2**bits - 1, 1]) for bits in (8, 16, 32, 64)),
    ],
)
def test_every_array_of_numbers_arrives_exactly_from_a_device_or_a_node(peer, device, datatype, values):
    gateway = Gateway(peer, device)
    gateway.metrics["Spectrum"] = (0, datatype)
    (reading,) = Host(gateway).hear(gateway.birth(), gateway.data(("Spectrum", values)))
    assert (reading.fault, reading.spectrum.tolist()) == (None, values)
    assert reading.time == gateway.time / 1000


def test_labels_hold_until_they_change_and_a_null_clears_them(gateway, host):
    readings = host.hear(
        gateway.data(SPECTRUM),
        gateway.data(("Lot", "B205")),
        gateway.data(("Dark", [0.0])),
        gateway.data(SPECTRUM),
        gateway.data(SPECTRUM, ("Lot", "B206", {"timestamp": gateway.time + 9})),
        gateway.data(SPECTRUM, ("Lot", None)),
    )
    assert [reading.lot for reading in readings] == ["B204", "B205", "B206", None]


def test_every_field_can_be_a_metric_and_a_time_or_number_serves_one_reading(gateway):
    kinds = {
        "axis": "DOUBLE_ARRAY",
        "id": "INT16",
        "product": "TEXT",
        "sequence": "UINT64",
        "elapsed": "FLOAT",
    }
    kinds |= {"timestamp": "UINT64", "Loaded": "BOOLEAN"}
    gateway.metrics |= {name: (alias, kind) for alias, (name, kind) in enumerate(kinds.items(), 10)}
    host = Host(gateway, presence=Presence(flag="Loaded"))
    host.hear(gateway.birth(axis=[900, 901, 902], id=-7, product="PET", sequence=4, elapsed=1.5, Loaded=True))
    host.restart()
    host.hear(gateway.data(("sequence", 5), ("timestamp", 1798884000000)))
    first, second = host.hear(gateway.data(SPECTRUM), gateway.data((*SPECTRUM, {"timestamp": 1798884009000})))
    assert (first.axis.values, first.id, first.product, first.elapsed) == ((900, 901, 902), "-7", "PET", 1.5)
    assert [(r.sequence, r.time) for r in (first, second)] == [(5, 1798884000), (None, 1798884009)]
    assert host.reasons(gateway.data(SPECTRUM, ("Loaded", False))) == ["no_sample"]


def test_named_variables_come_as_a_string_array(gateway):
    gateway.metrics["axis"] = (5, "STRING_ARRAY")
    (reading,) = Host(gateway).hear(gateway.birth(axis=["fat", "water", "ash"]), gateway.data(SPECTRUM))
    assert reading.axis.names == ("fat", "water", "ash")


def test_aliases_outlast_a_restart_until_the_next_birth_replaces_them(gateway, host):
    host.restart()
    assert (host.waiting, host.hear(gateway.data(SPECTRUM))[0].lot) == (None, "B204")
    gateway.metrics = {"Spectrum": (2, "DOUBLE_ARRAY"), "Dark": (0, "FLOAT_ARRAY")}
    (reading,) = host.hear(gateway.birth(), gateway.data(("Dark", [0.0])), gateway.data(("Spectrum", [0.1])))
    assert (reading.spectrum.tolist(), reading.lot) == ([0.1], None)


def test_aliases_are_not_kept_for_other_metrics(gateway, host):
    host.restart(msgspec.structs.replace(host.source, fields=Fields(spectrum="Dark")))
    assert host.reasons(gateway.data(SPECTRUM)) == ["no_birth"]


def test_before_a_birth_only_a_metric_with_its_name_and_datatype_can_be_read(gateway):
    host, named = Host(gateway), (*SPECTRUM, {"name": "Spectrum", "alias": None})
    assert host.waiting == "Waiting for a Sparkplug birth on spBv1.0/plant/DBIRTH/gateway/nir."
    messages = gateway.data(("Lot", "B1")), gateway.data(SPECTRUM), gateway.data(named)
    assert host.reasons(*messages, gateway.data(named, datatypes=True)) == ["no_birth", "no_birth", None]
    assert host.reasons(gateway.birth(), gateway.data(named)) == [None]
    assert [event.change for event in host.decoder.format.events] == ["waiting", "online"]


@pytest.mark.parametrize("alias", [1, 9])
def test_data_that_do_not_fit_the_known_aliases_show_a_missed_birth(gateway, host, alias):
    gateway.metrics["Spectrum"] = (alias, "FLOAT_ARRAY")
    gateway.birth()
    assert host.reasons(gateway.data(SPECTRUM)) == ["no_birth"]
    assert "Waiting" in host.waiting


def test_a_birth_without_the_spectrum_names_the_arrays_that_it_has(gateway):
    host = Host(gateway, {"spectrum": "spectrum"})
    assert host.hear(gateway.birth(), gateway.data(SPECTRUM)) == []
    assert "no metric `spectrum`" in host.waiting
    assert "'Spectrum', 'Dark'" in host.waiting


def test_a_death_ends_the_aliases_unless_it_is_of_another_device_or_connection(gateway, host):
    assert host.reasons(gateway.death("other"), gateway.node_death(255), gateway.data(SPECTRUM)) == [None]
    for death, who in ((gateway.death, "device"), (gateway.node_death, "node")):
        host.hear(gateway.birth(), death())
        host.restart()
        assert f"{who} is offline" in host.waiting
        assert host.reasons(gateway.data(SPECTRUM)) == ["no_birth"]


@given(st.lists(st.tuples(st.sampled_from(["nir", "other"]), st.integers(0, 254)), max_size=8))
def test_gaps_in_seq_are_counted_over_all_devices_of_the_node(peer, sent):
    gateway = Gateway(peer)
    host = Host(gateway)
    readings = host.hear(gateway.node_birth(), gateway.birth())
    for device, lost in [*sent, ("nir", 0)]:
        gateway.seq += lost
        readings += host.hear(gateway.data(SPECTRUM, device=device), (gateway.topic("NCMD"), b"\x18\x07"))
        host.restart()
    assert len(readings) == 1 + sum(device == "nir" for device, _ in sent)
    assert sum(reading.missing for reading in readings) == sum(lost for _, lost in sent)


def test_repeated_messages_and_a_rebirth_are_no_gap(gateway, host):
    messages = [gateway.data(SPECTRUM) for _ in range(300)]
    again = [gateway.data(SPECTRUM), gateway.node_birth(1), gateway.birth(), gateway.data(SPECTRUM)]
    assert {reading.missing for reading in host.hear(*messages, *messages[-200:], *again)} == {0}


def test_historical_spectra_get_the_time_and_the_lot_of_their_measurement(gateway, host):
    def then(seconds):
        return HISTORICAL | {"timestamp": died + 1000 * seconds}

    died = gateway.time
    gateway.time += 60_000
    host.hear(gateway.node_death(), gateway.node_birth(1), gateway.birth(Lot="B206"))
    readings = host.hear(
        gateway.data((*SPECTRUM, then(3)), ("Lot", "B205", then(2)), (*SPECTRUM, then(1))),
        gateway.data(SPECTRUM),
        gateway.data((*SPECTRUM, then(4))),
        gateway.data((*SPECTRUM, then(-3600))),
    )
    found = [(round(reading.time - died / 1000), reading.lot) for reading in readings]
    assert found == [(1, "B204"), (3, "B205"), (60, "B206"), (4, "B205"), (-3600, None)]


def test_a_spectrum_that_is_null_or_of_bad_quality_is_invalid(gateway, host):
    more = [{"is_null": True}, {"quality": 0}, {"quality": 500}, {"quality": 192}]
    assert host.reasons(*(gateway.data((*SPECTRUM, each)) for each in more)) == [*["no_spectrum"] * 3, None]


def test_a_spectrum_of_another_datatype_is_refused_by_its_number(gateway):
    gateway.metrics["Spectrum"] = (0, "BOOLEAN_ARRAY")
    (reading,) = Host(gateway).hear(gateway.birth(), gateway.data(("Spectrum", [True] * 32)))
    assert (reading.fault.reason, reading.fault.detail[-18:]) == ("not_numeric", "its datatype is 32")


@pytest.mark.parametrize("compress", [gzip.compress, zlib.compress])
def test_a_compressed_payload_is_unpacked_up_to_the_limit(gateway, compress):
    def wrapped(topic, payload):
        body = compress(payload)
        assert len(body) < 128
        return topic, b"\x22\x12SPBV1.0_COMPRESSED\x2a" + bytes([len(body)]) + body

    host = Host(gateway, max_megabytes=0.001)
    messages = gateway.birth(), gateway.data(SPECTRUM), gateway.data(("Spectrum", [0.0] * 300))
    assert host.reasons(*(wrapped(*message) for message in messages)) == [None, "oversize"]


def test_a_message_of_too_many_metrics_or_spectra_is_oversize(gateway, host):
    empty_metrics = gateway.topic("DDATA"), b"\x12\x00" * 200_001
    assert host.reasons(empty_metrics, gateway.data(*[SPECTRUM] * 10_001)) == ["oversize"] * 2


def test_only_a_broken_message_of_the_lines_own_data_is_a_reading(gateway, host):
    topics = [gateway.topic("DDATA", "other"), gateway.topic("DCMD"), gateway.topic("DDATA")]
    assert host.reasons(*((topic, b'{"spectrum": [1]}') for topic in topics)) == ["malformed"]
    host.hear((gateway.topic("DBIRTH"), b"\xff"))
    assert "could not be read" in host.waiting


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 200), st.integers(0, 255)), max_size=12))
def test_damaged_messages_never_raise_and_leave_a_state_that_can_be_stored(peer, damage):
    gateway = Gateway(peer)
    gateway.metrics |= {"axis": (3, "STRING_ARRAY"), "error": (4, "FLOAT_ARRAY"), "elapsed": (5, "DOUBLE")}
    birth = gateway.birth(Lot="B1", axis=["a", "b", "c"], error=[1, 2], elapsed=float("nan"))
    data = gateway.data(SPECTRUM, ("Lot", "B2", HISTORICAL), ("Spectrum", None), datatypes=True)
    messages, host = [gateway.node_birth(), birth, data, data, gateway.node_death()], Host(gateway)
    for number, place, byte in damage:
        topic, payload = messages[number]
        place %= len(payload)
        messages[number] = topic, payload[:place] + bytes([byte]) + payload[place + 1 :]
    for message in messages:
        msgspec.json.encode([(r.id, r.lot, r.timestamp, r.fault) for r in host.hear(message)])
        host.restart()


def test_a_rebirth_is_asked_for_only_if_allowed_and_ever_more_rarely(gateway, peer):
    def asked(host, seconds):
        return [second for second in seconds if host.decoder.format.request(Now(1798884000, second))]

    assert asked(Host(gateway), range(100)) == []
    host = Host(gateway, rebirth=True)
    topic, payload = host.decoder.format.request(Now(1798884000, 0))
    assert topic == "spBv1.0/plant/NCMD/gateway"
    assert peer.ask(kind="NCmd", decode=payload.hex()) == [["Node Control/Rebirth", "BOOLEAN", True]]
    assert asked(host, range(300)) == [30, 90, 210]
    host.hear(gateway.birth())
    assert asked(host, [10_000]) == []
    gateway.seq += 1
    host.hear(gateway.data(SPECTRUM))
    assert asked(host, range(10_000, 10_040)) == [10_000, 10_030]
    host.hear(gateway.node_death())
    assert asked(host, [20_000]) == []
