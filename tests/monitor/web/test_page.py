"""The live page in Chromium, against the running daemon."""

import re
import shutil
import signal

import numpy as np
import pytest
from playwright.sync_api import expect

from made_up import foreign, good, spectrawatch
from plant import reading

expect.set_options(timeout=20_000)
# Means of many good spectra lie well inside the limit.
TYPICAL = good(600).reshape(6, 100, 96).mean(axis=1)
MARKUP = '"><img src=x onerror=alert(1)><b>&amp;</b>'


@pytest.fixture
def look(browser):
    """Opens a daemon's page. It fails on any console message, script error, dialog or outside request."""
    page, troubles = browser.new_page(), []
    for event in ("pageerror", "dialog"):
        page.on(event, lambda trouble: troubles.append(trouble))

    def look(daemon, will_lose_it=False, width=1280):
        address = f"http://127.0.0.1:{daemon.port}/"
        page.on("request", lambda request: request.url.startswith(address) or troubles.append(request.url))
        page.on("console", lambda said: (will_lose_it and "net::ERR_" in said.text) or troubles.append(said))
        page.set_viewport_size({"width": width, "height": 800})
        page.goto(address)
        return page

    yield look
    page.close()
    assert not troubles


def state(page, title):
    expect(page.locator("#state h1")).to_have_text(title)
    return page.locator("#state use").get_attribute("href")


def figures(page):
    return page.locator("#figures dt + dd").all_inner_texts()


def marks(page, verdict):
    return page.locator(f"#chart path.{verdict}").get_attribute("d").count("M")


def test_it_follows_a_line_from_its_first_reading_through_an_alarm(plant, model, look):
    daemon, client = plant.start(model=model)
    page = look(daemon)
    shapes = [state(page, "No readings yet")]

    client.send(TYPICAL, lot="L7")
    last = client.verdicts(6)[-1]
    expect(page.locator("#model")).to_contain_text("6 accepted")
    shapes.append(state(page, "Normal"))
    assert figures(page)[:3] == ["Accepted", f"{last['ratio']:.2f}", "0%"]
    assert {last["model"], "dd-simca", "L7"} <= set(page.locator("#model dd").all_inner_texts())
    assert page.locator("#spectrum .region").count() == 0

    client.send(foreign(10))
    expect(page.locator("#model")).to_contain_text("10 rejected")
    shapes.append(state(page, "Quality alarm"))
    assert (marks(page, "accept"), marks(page, "reject"), figures(page)[2]) == (6, 10, "62.5%")
    assert "not acknowledged" in page.inner_text("#alarms")
    assert "Quality alarm raised" in page.inner_text("#events li")
    # The foreign peak is at 1370 on an axis from 1000 to 2000.
    band, region = (page.locator(f"#spectrum .{kind}").first.bounding_box() for kind in ("band", "region"))
    assert region["x"] < band["x"] + 0.37 * band["width"] < region["x"] + region["width"]
    assert region["width"] < 0.15 * band["width"]

    client.command("shelve", kind="quality", seconds=60)
    shapes.append(state(page, "Alarm shelved"))
    assert len(set(shapes)) == 4, "each level has a shape of its own, besides its colour"
    client.command("unshelve")
    client.send(np.tile(TYPICAL, (5, 1)))
    state(page, "Alarm cleared")
    client.command("acknowledge")
    state(page, "Normal")


def test_a_run_of_rejects_does_not_look_normal_before_the_alarm(plant, model, look):
    daemon, client = plant.start(model=model, quality={"rejects": 50, "of_last": 100})
    client.send(np.vstack([TYPICAL, foreign(4)]))
    client.verdicts(10)
    page = look(daemon)
    state(page, "Normal")
    client.send(foreign(1, seed=2))
    state(page, "Many rejects")


def test_markup_in_ids_lots_classes_and_commands_stays_text(plant, train, look):
    daemon, client = plant.start(model=train(good(60), **{"class": [f"class{MARKUP}"] * 60}))
    client.send(foreign(10), id=f"id{MARKUP}", lot=f"lot{MARKUP}")
    client.command("acknowledge", by=f"by{MARKUP}", why=f"why{MARKUP}")
    page = look(daemon)
    state(page, "Quality alarm")
    text = page.inner_text("main")
    assert [name for name in ("class", "id", "lot", "by", "why") if name + MARKUP not in text] == []
    assert page.locator("main img").count() == 0


def test_a_lost_daemon_is_plain_and_the_page_recovers(plant, model, look):
    daemon, client = plant.start(model=model)
    client.send(TYPICAL)
    page = look(daemon, will_lose_it=True)
    state(page, "Normal")
    daemon.process.send_signal(signal.SIGSTOP)
    state(page, "State unknown")
    assert "Connection to the monitor lost" in page.inner_text("#banner")
    assert figures(page) == ["Out of date", "\N{EN DASH}", "\N{EN DASH}", "\N{EN DASH}"]
    assert page.title().startswith("State unknown")
    daemon.process.send_signal(signal.SIGCONT)
    state(page, "Normal")
    daemon.kill()
    daemon.start()
    state(page, "No readings yet")
    assert page.locator("#banner").is_hidden()


def test_old_values_are_never_shown_as_current(plant, model, look):
    plant.start_broker()
    client = plant.client()
    daemon = plant.daemon({"a": {"model": model}, "b": {"model": model, "silence_seconds": 1}}).start()
    client.send(TYPICAL, "b")
    client.alarm("silence", "b", active=True)
    client.command("acknowledge", "b")
    page = look(daemon)
    state(page, "Silence alarm")
    assert figures(page)[0] == "Out of date"
    assert "out of date" in page.inner_text("#chart-note")
    client.command("suppress", "b")
    state(page, "No readings")

    page.click("#lines a:has(b:text-is('a'))")
    client.send(TYPICAL, timestamp="2020-01-01T00:00:00Z")
    expect(page.locator("#figures")).to_contain_text(re.compile(r"but stamped \d+ days ago"))
    client.publish("plant/a", b"no JSON")
    state(page, "Invalid reading")
    assert (figures(page)[:2], marks(page, "invalid")) == (["Invalid", "\N{EN DASH}"], 1)
    assert "out of date" in page.inner_text("#spectrum-note")

    client.send(TYPICAL)
    state(page, "Normal")
    assert daemon.metric("last_ratio", line="a")
    plant.broker.kill()
    state(page, "No broker")
    assert (figures(page)[0], daemon.metric("last_ratio")) == ("Out of date", None)
    assert "Broker lost" in page.inner_text("#banner")


def test_a_hidden_tab_asks_nothing_and_keeps_no_state_on_show(plant, model, look):
    daemon, client = plant.start(model=model)
    client.send(TYPICAL)
    page = look(daemon)
    state(page, "Normal")
    page.evaluate("Object.defineProperty(document, 'hidden', {value: true, configurable: true})")
    expect(page.locator("#state")).to_be_hidden()
    asked = []
    page.on("request", lambda request: asked.append(request))
    page.wait_for_timeout(1200)
    assert (asked, page.title()) == ([], "SpectraWatch")
    page.evaluate("delete document.hidden")
    expect(page.locator("#state")).to_be_visible()


def test_a_hundred_lines_fit_a_phone_with_the_urgent_first(plant, model, look):
    plant.start_broker()
    client, longest = plant.client(), "w" * 64
    daemon = plant.daemon({name: {"model": model} for name in [*map(str, range(99)), longest]}).start()
    client.send(foreign(10), longest, id="i" * 200, lot="l" * 200)
    client.alarm("quality", longest, active=True)
    page = look(daemon, width=320)
    state(page, "Quality alarm")
    assert page.locator("#totals span").all_inner_texts() == ["1 in alarm", "99 unknown"]
    assert page.locator("#lines b").first.inner_text() == longest
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    expect(page.locator("#state h1")).to_be_in_viewport()


def test_extreme_readings_draw_cleanly_and_a_refused_model_shows(plant, model, look, tmp_path):
    copy = shutil.copytree(model, tmp_path / "copy")
    daemon, client = plant.start(model=copy, data={"invalid": 10})
    page = look(daemon)
    for name, spectrum in (("huge", TYPICAL[0] * 1e30), ("tiny", TYPICAL[0] * 1e-300), ("flat", np.ones(96))):
        client.ask(reading(spectrum.tolist(), id=name))
        expect(page.locator("#figures")).to_contain_text(name)
        assert not re.search("NaN|Infinity|undefined|null", page.inner_html("main"))
    client.command("suppress")
    client.command("resume")
    client.send(TYPICAL)
    (copy / "model.onnx").write_bytes(b"half")
    state(page, "New model refused")


def test_process_variables_are_drawn_by_name(plant, look, tmp_path):
    names, values = ["pH", "<i>rpm</i>", "feed", "heat"], np.random.default_rng(0).normal(50, 1, (80, 4))
    np.savetxt(tmp_path / "t.csv", values, delimiter=",", header=",".join(names), comments="")
    options = ["--method", "dd-simca", "--no-report"]
    spectrawatch("train", tmp_path / "t.csv", "--out", tmp_path / "model", *options)
    daemon, client = plant.start(model=tmp_path / "model")
    client.ask(reading([50, 90, 50, 50]))
    page = look(daemon)
    expect(page.locator("#regions span").first).to_contain_text("<i>rpm</i>")
    assert set(names) <= set(page.locator("#spectrum text").all_text_contents())
