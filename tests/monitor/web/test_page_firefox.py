"""One walk through the page in Debian's Firefox, by WebDriver BiDi, since Playwright cannot drive it."""

import json
import os
from itertools import count

import pytest
from websockets.sync.client import connect

from made_up import foreign
from plant import Process, free_port, wait_for

# With no name resolution, it can reach nothing but the daemon's address.
OFFLINE = {"network.dns.disabled": True, "network.proxy.type": 0, "network.trr.mode": 5}


class Firefox:
    def __init__(self, socket):
        self.socket, self.ids, self.logged = socket, count(), []
        self.send("session.new", capabilities={})
        self.send("session.subscribe", events=["log.entryAdded"])
        self.tab = self.send("browsingContext.create", type="tab")["context"]

    def send(self, method, **params):
        self.socket.send(json.dumps({"id": next(self.ids), "method": method, "params": params}))
        while (answer := json.loads(self.socket.recv(60)))["type"] == "event":
            self.logged.append(answer["params"])
        assert answer["type"] == "success", answer
        return answer["result"]

    def use(self, selector, code="innerText"):
        """Run `element.<code>` once the element is there, and give the result."""
        script = f"JSON.stringify([document.querySelector({selector!r}).{code}])"
        call = {"expression": script, "target": {"context": self.tab}, "awaitPromise": False}
        answer = wait_for(lambda: self.send("script.evaluate", **call).get("result"))
        return json.loads(answer["value"])[0]


@pytest.fixture
def firefox(program, tmp_path):
    (profile := tmp_path / "profile").mkdir()
    (profile / "user.js").write_text(
        "".join(f'user_pref("{k}", {json.dumps(v)});\n' for k, v in OFFLINE.items())
    )
    options = [
        "--headless",
        "--no-remote",
        "--profile",
        profile,
        "--remote-debugging-port",
        port := free_port(),
    ]
    process = Process([program("firefox-esr"), *options], tmp_path / "firefox.log")
    process.spawn(env=os.environ | {"HOME": str(tmp_path)})
    try:
        with wait_for(lambda: connect(f"ws://127.0.0.1:{port}/session", proxy=None), 90) as socket:
            yield Firefox(socket)
    finally:
        process.stop()


def test_an_alarm_can_be_seen_and_acknowledged_in_firefox(staffed, firefox, typical):
    daemon, client = staffed()
    client.send(typical(10), lot="A")
    client.send(foreign(10), lot="B")
    address = f"http://127.0.0.1:{daemon.port}/"
    firefox.send("browsingContext.navigate", context=firefox.tab, url=address, wait="complete")
    firefox.use(".tile.alarm", "click()")
    assert firefox.use("#lots li:nth-child(2) .chip") == "conforms"
    firefox.use("[data-action=worst]", "click()")
    wait_for(lambda: "Rejected at" in firefox.use("#spectrum-note"))
    assert all(
        firefox.use(f"#{plot} canvas", "clientHeight") > 50 for plot in ("chart", "measured", "scaled")
    )
    firefox.use("#alarms .main", "click()")
    firefox.use("[name=name]", "value = 'asha'")
    firefox.use("[name=password]", "value = 'correct horse'")
    firefox.use("dialog .main", "click()")
    assert firefox.use("#state.acknowledged h1") == "Quality alarm, acknowledged"
    assert [entry["text"] for entry in firefox.logged if entry["level"] == "error"] == []
