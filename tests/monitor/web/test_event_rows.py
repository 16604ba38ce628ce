from spectrawatch.events import Event
from spectrawatch.web.event_rows import rows


def event(type, change, second=0, line="a", **fields):
    time = f"2027-01-04T10:00:{second:02}Z"
    return Event(type=type, change=change, message="", time=time, line=line, **fields)


def test_a_repeated_or_refused_command_keeps_a_row_of_its_own():
    signed = {"command_id": "c1", "by": "Asha"}
    found = rows(
        [
            event("alarm", "acknowledged", kind="data", **signed),
            event("command", "obeyed", **signed),
            event("command", "repeated", **signed),
            event("command", "refused", line="b", **signed),
        ]
    )
    assert [row.title for row in found] == ["Command refused", "Command repeated", "Data alarm acknowledged"]
    assert {row.by for row in found} == {"Asha"}


def test_one_outage_of_all_lines_is_one_row_and_the_next_is_another():
    found = rows([event("outage", "broker_lost", second, line) for second in (0, 3, 30) for line in "ab"])
    assert [row.lines for row in found] == [["a", "b"]] * 3
