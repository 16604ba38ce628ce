import msgspec
from hypothesis import given
from hypothesis import strategies as st

from spectrawatch.alarms.states import Alarm

ACTIONS = {
    "rise": lambda alarm: alarm.follow(True, 1.0),
    "fall": lambda alarm: alarm.follow(False, 2.0),
    "acknowledge": Alarm.acknowledge,
    "shelve": lambda alarm: alarm.shelve(100.0),
    "unshelve": Alarm.unshelve,
    "suppress": lambda alarm: alarm.suppress(None),
    "resume": Alarm.resume,
}
# The state diagram of an alarm that is in plain view; any other action leaves its state as it is.
DIAGRAM = {
    ("normal", "rise"): "unacknowledged",
    ("unacknowledged", "acknowledge"): "acknowledged",
    ("unacknowledged", "fall"): "returned_unacknowledged",
    ("acknowledged", "fall"): "normal",
    ("returned_unacknowledged", "acknowledge"): "normal",
    ("returned_unacknowledged", "rise"): "unacknowledged",
}


@given(st.lists(st.sampled_from(list(ACTIONS)), min_size=10, max_size=60))
def test_any_history_follows_the_state_diagram_and_survives_storage(actions):
    alarm, plain, hidden_by, active = Alarm(), "normal", set(), False
    for action in actions:
        before = msgspec.json.encode(alarm)
        changed = ACTIONS[action](alarm)
        assert changed or msgspec.json.encode(alarm) == before
        active = {"rise": True, "fall": False}.get(action, active)
        if action in ("shelve", "suppress"):
            hidden_by.add(action)
        elif hidden_by:
            hidden_by.discard({"unshelve": "shelve", "resume": "suppress"}.get(action))
            plain = "unacknowledged" if active else "normal"
        else:
            plain = DIAGRAM.get((plain, action), plain)
        alarm = msgspec.json.decode(msgspec.json.encode(alarm), type=Alarm)
        expected = "suppressed" if "suppress" in hidden_by else "shelved" if hidden_by else plain
        assert (alarm.state, alarm.active) == (expected, active)
        assert alarm.state != "shelved" or alarm.until
