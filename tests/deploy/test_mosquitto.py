import numpy as np
import pytest

from made_up import spectrawatch
from plant import reading, wait_for

LINE, TOPIC = "fermenter", "plant/fermenter/ftir"


@pytest.mark.parametrize("qos", [1, 0])
def test_readings_wait_for_an_absent_monitor_across_a_restart_of_the_broker(stack, qos):
    daemon, instrument, operator = stack.monitor(), stack.login("instrument"), stack.login("operator")
    daemon.stop()
    # More than the 1,000 that Mosquitto keeps by default.
    readings = [reading(np.linspace(0, 1, 594).round(2).tolist(), id=n) for n in range(1500)]
    for payload in readings[:-1]:
        instrument.mqtt.publish(TOPIC, payload, qos)
    instrument.publish(TOPIC, readings[-1])
    stack.broker.stop()
    stack.broker.start()
    daemon.start(env=stack.environment)
    assert [int(verdict["id"]) for verdict in operator.verdicts(1500, LINE)] == list(range(1500))
    assert daemon.metric("broker_refusals_total") == 0


def test_each_login_can_do_its_own_work_and_no_more(stack):
    daemon, operator = stack.monitor(), stack.login("operator")

    def run(user, *words, status=0):
        login = ["--username", user, "--password-env", f"{user.upper()}_PASSWORD"] if user else []
        return spectrawatch(
            *words, "--broker", stack.broker.url, *login, status=status, env=stack.environment
        )

    suppress = ["alarms", "suppress", daemon.config, LINE, "--why", "cleaning", "--wait", 5]
    for user in (None, "instrument", "monitor"):
        assert "Not authorized" in run(user, *suppress, status=1).stderr
    run("operator", *suppress)
    operator.alarm("quality", LINE, state="suppressed")

    instrument = stack.login("instrument")
    for client in (instrument, operator):
        client.publish(f"spectrawatch/{LINE}/verdict", b'{"id": "not the monitor"}')
    operator.publish(TOPIC, reading([1], id="not the instrument"))
    instrument.publish(TOPIC, reading([1], id="r1"))
    assert [verdict["id"] for verdict in operator.verdicts(1, LINE)] == ["r1"]
    assert not instrument.received
    wait_for(lambda: operator.received["spectrawatch/edge-1/status"] == [b"online"])
