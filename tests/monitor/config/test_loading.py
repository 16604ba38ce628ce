import pytest

from spectrawatch.config.loading import load_config
from spectrawatch.errors import UserError

WHOLE = """\
name: edge-1
broker:
  url: mqtt://127.0.0.1:1883
state_dir: state
lines:
  line1:
    topic: plant/line1/nir
    model: models/tablets
"""


@pytest.fixture
def load(tmp_path):
    def loaded(text, encoding="utf-8"):
        (tmp_path / "c.yaml").write_bytes(text.encode(encoding))
        return load_config(tmp_path / "c.yaml")

    return loaded


def test_defaults_are_safe_and_paths_start_at_the_file(load, tmp_path):
    config = load(WHOLE)
    line = config.lines["line1"]
    assert (config.state_dir, line.model) == (tmp_path / "state", tmp_path / "models/tablets")
    assert config.http.address == ("127.0.0.1", 9464)
    assert (config.broker.mqtt5, config.broker.session_days, config.journal.keep_days) == (True, 7, 365)
    assert (line.silence_seconds, line.data.invalid, line.data.of_last, line.max_megabytes) == (60, 5, 10, 8)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_gives_the_same_settings(load, encoding):
    assert load(WHOLE.replace("\n", "\r\n"), encoding) == load(WHOLE)


@pytest.mark.parametrize("text", ["007", "no", "1e5", "12:30", "2027-01-02"])
def test_text_that_yaml_would_take_for_something_else_stays_text(load, text):
    line = load(f"{WHOLE}    product: {text}\n    pin: {text}\n").lines["line1"]
    assert line.product == line.pin == text


def test_lines_can_share_settings_by_a_merge_key(load):
    text = WHOLE.replace("line1:", "line1: &usual") + "  2:\n    <<: *usual\n    topic: plant/2\n"
    first, second = load(text).lines.values()
    assert (second.topic, second.model) == ("plant/2", first.model)


def test_filters_that_share_no_topic_may_stand_side_by_side(load):
    text = WHOLE.replace("line1/nir", "line1/{lot}/nir") + "  b: {topic: plant/+/+/raman/#, model: m}\n"
    filters = [line.filters for line in load(text).lines.values()]
    assert filters == [("plant/line1/+/nir",), ("plant/+/+/raman/#",)]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("topic:", "topik:", "lines.line1: unknown key `topik`; the keys here are topic"),
        ("name: ", "name:\u00a0", "Line 1 holds a no-break space"),
        ("  url", "\u00a0\u00a0url", "Line 3 holds a no-break space"),
        ("state_dir: state", "", "`state_dir` is missing"),
        ("state_dir: state", "state_dir: a\nstate_dir: b", "line 5: `state_dir` is given twice"),
        ("tablets", "tablets\n  line1: {topic: t, model: m}", "`line1` is given twice"),
        ("tablets", "tablets\n  b: {topic: plant/line1/nir, model: m}", "both read"),
        ("tablets", "tablets\n    payload: xml", "lines.line1.payload: must be one of float32, json"),
        ("tablets", "tablets\n    payload: sparkplug", "must be spBv1.0/GROUP/DDATA/NODE/DEVICE"),
        ("plant/line1/nir", "spBv1.0/g/DDATA/n/{id}\n    payload: sparkplug", "with no wildcard"),
        ("tablets", "tablets\n    rebirth: true", "is for `payload: sparkplug`"),
        ("tablets", "tablets\n    silence_seconds: soon", "silence_seconds: expected a number"),
        ("tablets", "tablets\n    silence_seconds: nan", "silence_seconds: expected a number"),
        ("tablets", "tablets\n    quality: {rejects: 3}", "needs both"),
        ("tablets", "tablets\n    data: {invalid: 11}", "at most `of_last`"),
        ("tablets", "tablets\n    spectra_per_message: 4", "for `payload: float32`"),
        ("line1:", "a/b:", "goes into topics"),
        ("line1:", "'#':", "goes into topics"),
        ("plant/line1/nir", "plant/line+/nir", "must be a whole level"),
        ("plant/line1/nir", "plant/#/nir", "the whole last level"),
        ("plant/line1/nir", "$share/g/plant", "leading `$`"),
        ("plant/line1/nir", "plant/{lot}/{lot}", "may stand once"),
        ("plant/line1/nir", "plant/lot-{lot}", "as a whole level"),
        ("plant/line1/nir", "'#'", "own topics"),
        ("plant/line1/nir", "+/line1/{id}", "own topics"),
        ("plant/line1/nir", "+/+/alarm/data", "own topics"),
        ("tablets", "tablets\n  b: {topic: plant/#, model: m}", "match plant/line1/nir and plant/#"),
        ("lines:", "lines:\n  b: {topic: 'plant/{lot}/nir', model: m}", "lines b and line1 both read"),
        ("plant/line1/nir", "spectrawatch/line1/verdict", "own topics"),
        ("mqtt://", "http://", "must look like"),
        (":1883", ":port", "must look like"),
        (":1883", ":1883\n  tls: {ca: ca.pem}", "mqtts://"),
        ("  url", "\turl", "spaces, not tabs"),
        ("state_dir", "http: {listen: 9464}\nstate_dir", "a host and a port"),
        (WHOLE, "", "`name` is missing"),
        (WHOLE, "some text", "must hold settings"),
        pytest.param(WHOLE, "[" * 50_000, "nested too deeply", id="deep"),
        pytest.param(WHOLE, "#" * 2_000_000, "at most", id="huge"),
    ],
)
def test_a_mistake_is_named_with_its_place(load, old, new, message):
    with pytest.raises(UserError) as error:
        load(WHOLE.replace(old, new))
    assert message in str(error.value)


@pytest.mark.parametrize(
    "broker", ["url: mqtt://me:hunter2@host", "url: mqtt://h\n  password: hunter2", "password: 'hunter2"]
)
def test_a_password_written_into_the_file_is_refused_and_not_repeated(load, broker):
    with pytest.raises(UserError) as error:
        load(WHOLE.replace("url: mqtt://127.0.0.1:1883", broker))
    assert "hunter2" not in str(error.value)
