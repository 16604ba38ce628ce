import json
import os
from contextlib import closing
from http.client import HTTPConnection

from made_up import good, spectrawatch
from plant import wait_for
from spectrawatch.web.logins import FREE_GUESSES

LOGIN = {"name": "asha", "password": "correct horse"}


def ask(daemon, method, path, body=None, **headers):
    headers = {"Content-Type": "application/json"} | {k.replace("_", "-"): v for k, v in headers.items()}
    with closing(HTTPConnection("127.0.0.1", daemon.port, timeout=20)) as connection:
        connection.request(method, path, json.dumps(body) if isinstance(body, dict) else body, headers)
        answer = connection.getresponse()
        return answer.status, answer.read().decode(), answer.headers


def test_the_port_answers_only_to_local_names_and_refuses_what_makes_no_sense(plant, model):
    daemon, client = plant.start(model=model)
    client.send(good(3))
    client.verdicts(3)
    wait_for(lambda: daemon.metric("unconfirmed_messages") == 0)  # a verdict leaves before it is stored
    methods = ("GET", "HEAD", "POST", "DELETE")
    assert [ask(daemon, method, "/")[0] for method in methods] == [200, 200, 405, 405]
    assert "default-src 'none'" in ask(daemon, "GET", "/")[2]["Content-Security-Policy"]
    assert json.loads(daemon.get("/live.json?line=absent")[1])["line"] is None
    for host in ("localhost", "LOCALHOST:80", "127.0.0.1:9464", "[::1]:9464"):
        assert ask(daemon, "GET", "/live.json", Host=host)[0] == 200
    for host in ("example.org", "localhost.example.org", "127.0.0.1.example.org:9464"):
        assert {ask(daemon, "GET", path, Host=host)[0] for path in ("/live.json", "/metrics")} == {403}
    expected = {
        "/../routes.py": 404,
        "/uplot/../page.js": 404,
        "/absent.js": 404,
        "/history/chart.json?line=absent": 404,
        "/history/chart.json?line=%ff": 400,
        f"/{'a' * 300}.js": 404,
        "/download/spectra.csv?line=a&lot=%ff": 400,
        "/history/chart.json?line=a&since=nan": 400,
        "/history/chart.json?line=a&since=9&until=1": 200,
        "/history/events.json?since=x": 400,
        "/history/reading.json?line=a&number=2": 200,
        "/history/reading.json?line=a&number=3": 409,
        "/history/reading.json?line=a&number=-1": 409,
        "/history/reading.json?line=a&number=1e30": 400,
        "/history/record.html?line=a&lot=absent": 404,
        "/download/spectra.csv?line=a&lot=absent": 409,
    }
    assert {path: ask(daemon, "GET", path)[0] for path in expected} == expected
    assert ask(daemon, "POST", "/login", LOGIN)[0] == 403
    assert '"error"' not in daemon.log


def test_a_command_needs_a_private_path_and_a_session_whose_user_it_names(staffed):
    daemon, client = staffed()
    command = "/command?line=a", {"command": "set_lot", "lot": "A", "by": "someone else"}
    for headers in (
        {"Origin": "http://plant.example"},
        {"Sec_Fetch_Site": "cross-site"},
        {"Content_Type": "text/plain"},
    ):
        assert ask(daemon, "POST", "/login", LOGIN, **headers)[0] == 403
    assert [ask(daemon, "POST", "/login", body)[0] for body in ("", "[" * 9000, b"\xff")] == [400] * 3
    assert ask(daemon, "POST", *command)[0] == ask(daemon, "POST", *command, X_Session="guess")[0] == 401
    token, device = json.loads(
        ask(daemon, "POST", "/login", LOGIN, Origin="https://plant.example")[1]
    ).values()
    assert ask(daemon, "POST", *command, X_Session=token)[0] == 200
    assert client.event(type="command")["by"] == "asha"
    assert ask(daemon, "POST", command[0], {"command": "explode"}, X_Session=token)[0] == 409

    guesses = [ask(daemon, "POST", "/login", LOGIN | {"password": "x"})[0] for _ in range(FREE_GUESSES + 1)]
    assert guesses == [401] * FREE_GUESSES + [429]
    assert ask(daemon, "POST", "/login", LOGIN | {"device": device})[0] == 200
    hashed = daemon.settings["http"]["users"]["asha"]
    for name in ("ben", "asha"):
        daemon.settings["http"]["users"] = {name: hashed}
        daemon.save()
        spectrawatch("reload", daemon.config)
    assert ask(daemon, "POST", *command, X_Session=token)[0] == 401


def test_a_stalled_loop_shows_on_the_page_long_before_the_health_check_fails(plant, model):
    daemon, client = plant.start(model=model)
    client.send(good(1))
    client.verdicts(1)
    # The loop waits in reading this request until something is written to it.
    os.mkfifo(request := plant.folder / "edge-state" / "stuck.request")

    def shown():
        return json.loads(daemon.get("/live.json")[1])["line"]

    wait_for(lambda: shown()["title"] == "Monitor stalled")
    assert (shown()["current"], daemon.metric("last_ratio"), daemon.get("/healthz")[0]) == (False, None, 200)
    request.write_bytes(b"")
    wait_for(lambda: shown()["title"] != "Monitor stalled")
