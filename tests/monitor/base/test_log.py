import io
from pathlib import Path

import pytest

from plant import log_entries
from spectrawatch.base import log


def test_a_repeated_message_is_held_back_and_counted(monkeypatch):
    stream, now = io.StringIO(), [0]
    logger = log.Log(stream)
    monkeypatch.setattr(log.time, "monotonic", lambda: now[0])
    for now[0], subject in [(0, "a"), (1, "a"), (2, "b"), (59, "a"), (60, "a")]:
        logger.throttled("warning", "trouble", subject, line=subject)
    seen = [(entry["line"], entry.get("held_back")) for entry in log_entries(stream.getvalue())]
    assert seen == [("a", None), ("b", None), ("a", 2)]


def test_an_entry_is_one_line_of_json_with_its_traceback():
    log.Log(stream := io.StringIO()).write("error", "fault", file=Path("a"), exc_info=KeyError("b\n"))
    (entry,) = log_entries(stream.getvalue())
    assert entry.pop("timestamp").endswith("Z")
    assert entry == {
        "event": "fault",
        "level": "error",
        "file": repr(Path("a")),
        "exception": "KeyError: 'b\\n'",
    }


def test_a_log_on_a_full_disk_does_not_raise():
    if not Path("/dev/full").exists():
        pytest.skip("needs /dev/full")
    with io.TextIOWrapper(Path("/dev/full").open("wb", 0), write_through=True) as full:
        with pytest.raises(OSError, match="No space"):
            full.write("x")
        log.Log(full).info("lost")


def test_a_label_cannot_steer_the_terminal():
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    log.Log(terminal := Terminal()).info("invalid reading", id="\x1b[2Jx")
    assert r"\x1b[2Jx" in terminal.getvalue()
