import base64
import hashlib
import json
import time

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spectrawatch.readings.decoder import Decoder
from spectrawatch.readings.settings import Fields, Presence, Source


def decode(message, points=None, **source):
    payload = message if isinstance(message, bytes) else json.dumps(message).encode()
    return Decoder(Source(topic="t", **source)).decode(payload, points)


def one(message, **source):
    (reading,), batch = decode(message, **source)
    assert not batch
    return reading


@given(st.lists(st.floats(allow_nan=False) | st.integers(-(2**53), 2**53), min_size=1))
def test_numbers_arrive_exactly(values):
    assert one({"spectrum": values}).spectrum.tolist() == values


def test_base64_and_bare_float32_give_the_same_values():
    values = np.array([0.1, -2.5, 3e7], "<f4")
    text = base64.b64encode(values.tobytes()).decode()
    assert one({"spectrum": text}).spectrum.tolist() == values.tolist()
    assert one(values.tobytes(), payload="float32").spectrum.tolist() == values.tolist()


def test_fields_are_found_by_their_paths():
    fields = Fields(spectrum="data.values", id="meta.n", lot="a.b", product="meta.n.deeper")
    reading = one({"data": {"values": [1, 2]}, "meta": {"n": 17}, "a.b": "L1"}, fields=fields)
    assert (reading.spectrum.tolist(), reading.id, reading.lot, reading.product) == ([1, 2], "17", "L1", None)


@pytest.mark.parametrize(
    "stamp",
    ["2027-01-02T10:00:00Z", "2027-01-02 11:00:00+01:00", "1798884000", 1798884000.0]
    + [1798884000 * 1000**power for power in range(4)],
)
def test_iso_and_epoch_timestamps_mean_the_same_moment(stamp):
    reading = one({"spectrum": [1], "timestamp": stamp})
    assert reading.time == 1798884000
    assert reading.timestamp in (stamp if "-" in str(stamp) else None, "2027-01-02T10:00:00Z")


@pytest.mark.parametrize(
    "stamp",
    [
        *(20270103154800, "20270103154800", 202701031548, 20270103154800123, 20270103, 46390.6, 0, -1, 1e300),
        *("01/02/2027", "2027-01-03", "2027-01-03T15:15:30-05:00Z", "1970-01-01T00:02:00Z", "", True, [1]),
    ],
)
def test_an_odd_timestamp_counts_as_absent_and_spoils_no_reading(stamp):
    reading = one({"spectrum": [1], "timestamp": stamp})
    assert (reading.time, reading.timestamp, reading.fault, reading.odd_timestamp) == (None, None, None, True)


def test_a_local_time_that_daylight_saving_repeats_counts_as_absent(monkeypatch):
    with monkeypatch.context() as zone:
        zone.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        times = [one({"spectrum": [1], "timestamp": f"2026-10-25T0{hour}:30"}).time for hour in (1, 2, 3)]
    time.tzset()
    assert (times[1], times[2] - times[0]) == (None, 3 * 3600)


def test_a_reading_with_no_id_gets_a_digest_of_its_message():
    payload = b'[{"spectrum": [1]}, {"id": "x", "spectrum": [1]}, {"spectrum": [1]}]'
    digest = hashlib.sha256(payload).hexdigest()[:16]
    assert [reading.id for reading in decode(payload)[0]] == [f"{digest}-0", "x", f"{digest}-2"]


def test_one_bad_reading_does_not_spoil_its_batch():
    readings, batch = decode([{"id": "a", "spectrum": [float("nan")]}, {"id": "b"}, {"spectrum": [1]}])
    assert batch
    assert [reading.fault and reading.fault.reason for reading in readings] == [None, "no_spectrum", None]
    assert (readings[0].id, np.isnan(readings[0].spectrum).all()) == ("a", True)


def test_a_float32_batch_is_split_only_if_the_line_expects_one():
    payload = np.arange(6, dtype="<f4").tobytes()
    readings, batch = decode(payload, 3, payload="float32", spectra_per_message=2)
    assert ([reading.spectrum.tolist() for reading in readings], batch) == ([[0, 1, 2], [3, 4, 5]], True)
    assert one(payload, points=3, payload="float32").fault.reason == "wrong_length"


@pytest.mark.parametrize(
    ("message", "reason"),
    [
        (b"", "malformed"),
        (b"\xff\xfe\x00", "malformed"),
        pytest.param(b"[" * 5000 + b"]" * 5000, "malformed", id="deep"),
        ([], "malformed"),
        ([{"spectrum": [1]}, 2], "malformed"),
        ([{}] * 10_001, "oversize"),
        pytest.param(b" " * 8_000_001, "oversize", id="large"),
        ({"spectrum": None}, "no_spectrum"),
        ({"spectrum": [[1, 2], [3, 4]]}, "not_numeric"),
        ({"spectrum": [1, "two"]}, "not_numeric"),
        ({"spectrum": ["1", True]}, "not_numeric"),
        ({"spectrum": ["1", None]}, "not_numeric"),
        ({"spectrum": ["1,234", "987", "12,345"]}, "not_numeric"),
        ({"spectrum": ["1,5", "2.5"]}, "not_numeric"),
        (b'{"spectrum": [1, 2\0, 3]}', "malformed"),
        pytest.param(b'"\\' * 400_000, "malformed", id="open strings"),
        ({"error": {"code": 5}}, "no_spectrum"),
        ({"spectrum": [1, True]}, "not_numeric"),
        ({"spectrum": [1, 10**400]}, "not_numeric"),
        ({"spectrum": "12345"}, "not_numeric"),
        ({"spectrum": [1, 2], "axis": [1]}, "wrong_axis"),
        ({"spectrum": [1], "id": {}}, "bad_field"),
        ({"spectrum": [1], "id": "\ud800"}, "bad_field"),
        ({"spectrum": [1], "lot": "x" * 257}, "bad_field"),
        ({"spectrum": [1], "sequence": -1}, "bad_field"),
    ],
)
def test_each_fault_has_its_reason(message, reason):
    assert one(message).fault.reason == reason


CLEAN = '{"lot": "B204 \u00b5, ] nan", "spectrum": [0.5, -1250, 0.03], "axis": [900, 902.5, 905]}'


@pytest.mark.parametrize(
    "payload",
    [
        CLEAN.encode() + b"\0",
        CLEAN.encode() + b"\r\n\0\0\xffleft in the buffer}",
        CLEAN.encode("utf-8-sig") + b"\0\0",
        CLEAN.encode().replace(b"]}", '], "unit": "\u00b0C"}'.encode("cp1252")),
        json.dumps(CLEAN).encode(),
        CLEAN.replace("]}", ', ], "dark": -nan, "gain": inf, "note": "a\tb",}').encode(),
        CLEAN.replace("[900, 902.5, 905]", '["900", "902.5", "905"]').encode(),
        *(
            CLEAN.replace("[0.5, -1250, 0.03]", spectrum).encode()
            for spectrum in [
                '["0.5", " -1250", "3E-2"]',
                '[0.5, "-1250", "+.03"]',
                '["0,500", "-1250", "0,030"]',
                '"0.5,-1250,0.03"',
                '"[0.5, -1250, 0.03]"',
                '"0,5;-1250;0,03;"',
                '"0.5 -1250\\t0.03"',
            ]
        ),
    ],
)
def test_a_sloppy_message_gives_the_same_reading_as_a_clean_one(payload):
    reading = one(payload)
    assert (reading.fault, reading.lot) == (None, "B204 \u00b5, ] nan")
    assert (reading.spectrum.tolist(), reading.axis.values) == ([0.5, -1250, 0.03], (900, 902.5, 905))


@pytest.mark.parametrize(("encoding", "reason"), [("cp1252", "bad_field"), ("utf-16", "malformed")])
def test_a_label_in_another_encoding_is_refused_and_never_garbled(encoding, reason):
    reading = one(CLEAN.encode(encoding))
    assert (reading.lot, reading.fault.reason) == (None, reason)
    assert "UTF-8" in reading.fault.detail


@given(st.lists(st.floats(allow_nan=False), min_size=1))
def test_numbers_as_strings_arrive_exactly(values):
    assert one({"spectrum": list(map(repr, values))}).spectrum.tolist() == values


def test_a_senders_error_is_the_verdict_only_where_there_is_no_spectrum():
    reading = one({"id": "scan7.spc", "lot": "B204", "error": "scan7.spc: cut\nshort"})
    assert (reading.id, reading.lot) == ("scan7.spc", "B204")
    assert (reading.fault.reason, reading.fault.detail) == ("source_error", "scan7.spc: cut short")
    assert one({"spectrum": [1, 2], "error": "none"}).fault is None


def test_levels_of_the_topic_label_readings_that_have_no_such_label():
    decoder = Decoder(Source(topic="plant/{product}/+/{lot}/{id}/#"))
    payload = json.dumps([{"spectrum": [1]}, {"spectrum": [1], "lot": "own"}]).encode()
    first, second = decoder.decode(payload, topic="plant/PET/x/B204/SN7/raw")[0]
    assert (first.product, first.lot, first.id, second.lot) == ("PET", "B204", "SN7", "own")
    (broken,), _ = decoder.decode(b"{", topic="plant//x/B205/SN8")
    assert (broken.product, broken.lot, broken.topic) == (None, "B205", "plant//x/B205/SN8")
    assert decoder.decode(payload, topic=f"plant/PET/x/{'9' * 257}/SN7")[0][0].fault.reason == "bad_field"


def test_a_presence_flag_marks_an_empty_belt_even_with_no_spectrum():
    presence = Presence(flag="belt.loaded")
    assert one({"belt": {"loaded": False}}, presence=presence).fault.reason == "no_sample"
    assert one({"belt": {"loaded": 1}, "spectrum": [1]}, presence=presence).fault is None


KEYS = st.sampled_from(Fields.__struct_fields__)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner),
)


@given(st.lists(st.binary() | VALUES.map(lambda value: json.dumps(value).encode()), max_size=4))
def test_any_message_gives_readings_whose_labels_can_be_published(payloads):
    decoder = Decoder(Source(topic="t"))
    for payload in payloads:
        readings, batch = decoder.decode(payload)
        assert batch or len(readings) == 1
        for reading in readings:
            assert reading.id
            msgspec.json.encode([reading.id, reading.lot, reading.timestamp, reading.sequence, reading.fault])
