"""A line's present on the live page, in Chromium, against the running daemon."""

import re
import shutil
import signal
import time
from datetime import datetime, timedelta, timezone

import numpy as np
from playwright.sync_api import expect

from made_up import foreign, good, spectrawatch
from plant import reading, wait_for

MARKUP = '"><img src=x onerror=alert(1)><b>&amp;</b>'
DASH = "\N{EN DASH}"
# The left edge of each given text's first character, within an element.
PLACES = """(element, texts) => texts.map((text) => {
    const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT), range = new Range();
    while (!walker.nextNode().data.includes(text));
    const at = walker.currentNode.data.indexOf(text);
    range.setStart(walker.currentNode, at);
    range.setEnd(walker.currentNode, at + 1);
    return range.getBoundingClientRect().left;
})"""


def state(page, title):
    expect(page.locator("#state h1")).to_have_text(title)
    return page.locator("#state .icon").inner_html()


def figures(page):
    return page.locator("#figures dt + dd").all_inner_texts()


def test_it_follows_a_line_from_its_first_reading_through_an_alarm(plant, model, look, typical):
    daemon, client = plant.start(model=model)
    page = look(daemon)
    signs = [state(page, "No readings yet")]

    client.send(typical(6), lot="L7")
    last = client.verdicts(6)[-1]
    expect(page.locator("#model")).to_contain_text("6 accepted")
    signs.append(state(page, "Normal"))
    assert figures(page)[:3] == ["Accepted", f"{last['ratio']:.2f}", "0%"]
    assert {last["model"], "dd-simca", "steady"} <= set(page.locator("#model dd").all_inner_texts())
    assert page.locator("#spectrum .region").count() == 0

    client.send(foreign(10), lot="L8")
    expect(page.locator("#chart-foot")).to_contain_text("16 readings, 10 rejected")
    signs.append(state(page, "Quality alarm"))
    # The card's regions are those of the alarm's rise, and the plot's those of one reading.
    assert re.search(r"When it rose, at \d\d:\d\d:\d\d: .*differs most at", page.inner_text("#alarms"))
    assert re.search("Likely cause.*This reading differs most at", page.inner_text("#regions"), re.S)
    # The foreign peak is at 1370 on an axis from 1000 to 2000.
    plot, region = (page.locator(f"#scaled .{kind}").first.bounding_box() for kind in ("u-over", "region"))
    assert region["x"] < plot["x"] + 0.37 * plot["width"] < region["x"] + region["width"]
    assert region["width"] < 0.15 * plot["width"]

    client.command("acknowledge")
    signs.append(state(page, "Quality alarm, acknowledged"))
    client.command("shelve", kind="quality", seconds=60)
    signs.append(state(page, "Alarm shelved"))
    assert len(set(signs)) == 5, "each level has a sign of its own"
    client.command("unshelve")
    client.send(typical(30), lot="L9")
    state(page, "Alarm cleared")
    expect(page.locator("#events li", has_text="Quality alarm cleared").locator(".lot")).to_have_text(
        "Lot L8"
    )
    assert client.command("acknowledge")["change"] == "obeyed"
    assert {event["lot"] for event in client.events(type="alarm")} == {"L8"}


def test_a_run_of_rejects_is_a_caution_that_does_not_hide_a_cleared_alarm(plant, model, look, typical):
    daemon, client = plant.start(model=model, quality={"rejects": 50, "of_last": 100})
    client.send(np.vstack([typical(6), foreign(4)]))
    page = look(daemon)
    expect(page.locator("#model")).to_contain_text("4 rejected")
    state(page, "Normal")
    client.send(foreign(1, seed=2))
    state(page, "Many rejects")
    client.publish("plant/a", *[b"no JSON"] * 20)
    client.alarm("data", active=True)
    client.send(np.vstack([typical(60), foreign(6, seed=3)]))
    expect(page.locator("#model")).to_contain_text("11 rejected")
    state(page, "Alarm cleared")
    assert "no alarm" not in page.inner_text("#state").lower()


def test_who_shelved_and_why_stays_and_each_command_is_one_row_with_a_name(plant, model, look):
    daemon, client = plant.start(model=model)
    client.send(foreign(10))
    client.command("shelve", kind="quality", seconds=3600, by="Asha", why="window is cleaned")
    for number in range(21):
        client.command("set_lot", lot=f"L{number}")
    client.command("suppress", kind="silence", by="Ben", why="night stop")
    daemon.stop()
    page = look(daemon.start())
    told = ["Shelved by Asha: window is cleaned", "Suppressed by Ben: night stop"]
    expect(page.locator("#alarms .signature")).to_have_text(told)
    listed = spectrawatch("alarms", "list", daemon.config).stdout
    assert ("By Asha: window is cleaned." in listed, "By Ben: night stop." in listed) == (True, True)

    client.command("suppress", by="Carla")
    client.command("set_lot", lot="last", by="Dan")
    rows = page.locator("#events li").filter(has_not_text="is incomplete")
    expect(rows.first).to_contain_text(re.compile("The lot is now last.*By Dan"))
    expect(rows.nth(1)).to_contain_text(re.compile("Quality, data and silence alarms suppressed.*by Carla"))
    assert "Carla" not in rows.nth(2).inner_text()
    for blank in ({"by": " "}, {"by": "\N{ZERO WIDTH SPACE}"}, {"why": "\t "}):
        assert "must not be blank" in client.command("suppress", **blank)["message"]


def test_users_text_stays_text_and_arabic_does_not_reorder_a_lot_s_number(plant, train, look):
    daemon, client = plant.start(model=train(good(60), **{"class": [f"class{MARKUP}"] * 60}))
    client.send(foreign(10), id=f"id{MARKUP}", lot=f"lot{MARKUP}")
    client.command("acknowledge", by=f"by{MARKUP}", why=f"why{MARKUP}")
    page = look(daemon)
    expect(page.locator("#lots")).to_contain_text(f"lot{MARKUP}")
    text = page.inner_text("#line")
    assert [name for name in ("class", "id", "lot", "by", "why") if name + MARKUP not in text] == []
    assert page.locator("main img").count() == 0

    client.command("set_lot", lot="دفعة 7711-88-99", by="أحمد", why="تنظيف المسبار")
    row = page.locator("#events li", has_text="The lot is now")
    for element in (row.locator(".message"), page.locator("#state .name small")):
        expect(element).to_contain_text("7711-88-99")
        places = element.evaluate(PLACES, ["7711", "88-", "99"])
        assert places == sorted(places)


def test_all_times_stand_in_the_browser_s_zone(plant, model, look):
    daemon, client = plant.start(model=model)
    client.send(foreign(10), timestamp=(measured := int(time.time()) - 5))
    client.command("shelve", kind="quality", seconds=60)
    page = look(daemon, timezone_id="Asia/Kathmandu")
    local = datetime.fromtimestamp(measured, timezone(timedelta(hours=5, minutes=45)))
    expect(page.locator("#alarms")).to_contain_text(re.compile(f"class since [\\w ]*{local:%H:%M:%S}"))
    assert "UTC" not in page.inner_text("body")


def test_a_stopped_instrument_shows_long_before_its_silence_alarm(plant, model, look, typical):
    daemon, client = plant.start(model=model, silence_seconds=3600)
    page = look(daemon)
    for spectrum in typical(10):
        client.ask(reading(spectrum.tolist()))
        time.sleep(0.4)
    state(page, "Readings overdue")
    assert figures(page) == ["Out of date", DASH, DASH, DASH]
    client.send(typical())
    state(page, "Normal")


def test_a_hung_broker_shows_long_before_its_keep_alive_fails(plant, model, look, typical):
    plant.start_broker()
    client = plant.client()
    daemon = plant.daemon({"a": {"model": model}}, broker={"keepalive_seconds": 600}).start()
    client.send(typical())
    page = look(daemon)
    state(page, "Normal")
    plant.broker.process.send_signal(signal.SIGSTOP)
    state(page, "Broker not answering")
    assert figures(page)[0] == "Out of date"
    plant.broker.process.send_signal(signal.SIGCONT)
    state(page, "Normal")


def test_a_lost_daemon_is_plain_and_the_page_recovers(plant, model, look, typical):
    daemon, client = plant.start(model=model)
    client.send(typical(6))
    page = look(daemon, expected="net::ERR_")
    state(page, "Normal")
    daemon.process.send_signal(signal.SIGSTOP)
    state(page, "State unknown")
    assert "Connection to the monitor lost" in page.inner_text("#banner")
    assert figures(page) == ["Out of date", DASH, DASH, DASH]
    assert page.title().startswith("State unknown")
    daemon.process.send_signal(signal.SIGCONT)
    state(page, "Normal")
    daemon.kill()
    daemon.start()
    state(page, "No readings yet")
    assert page.locator("#banner").is_hidden()


def test_old_late_and_frozen_values_are_never_shown_as_current(plant, model, look, typical):
    plant.start_broker()
    client = plant.client()
    daemon = plant.daemon({"a": {"model": model}, "b": {"model": model, "silence_seconds": 1}}).start()
    client.send(typical(), "b")
    page = look(daemon, "b")
    state(page, "Silence alarm")
    assert figures(page)[0] == "Out of date"
    assert "out of date" in page.inner_text("#chart-note")
    client.command("suppress", "b")
    state(page, "No readings")

    page.click("#totals a")
    page.click(".tile:has(b:text-is('a')), .tile:has(bdi:text-is('a'))")
    client.send(typical(), timestamp=time.time() - 7300)
    state(page, "Late readings")
    assert re.search(r"Late\n.*but stamped 2\sh ago", page.inner_text("#figures"))
    client.publish("plant/a", b"no JSON")
    state(page, "Invalid reading")
    assert figures(page)[:2] == ["Invalid", DASH]
    assert "stamped" not in page.inner_text("#figures")
    assert "out of date" in page.inner_text("#spectrum-note")

    client.send(np.tile(typical(), (40, 1)))
    state(page, "Data alarm")
    assert figures(page)[:2] == ["Frozen", DASH]
    client.command("shelve", kind="data", seconds=600)
    expect(page.locator("#state")).to_have_class("state unknown")


def test_a_link_to_an_unknown_line_shows_no_other(plant, model, look, typical):
    daemon, client = plant.start(model=model)
    client.send(typical())
    page = look(daemon, "absent")
    expect(page.locator("main:visible h1")).to_have_text("No such line")
    assert "absent" in page.inner_text("main:visible")


def test_extreme_readings_draw_cleanly_and_a_refused_model_shows_until_mended(
    plant, model, look, typical, tmp_path
):
    copy = shutil.copytree(model, tmp_path / "copy")
    daemon, client = plant.start(model=copy, data={"invalid": 10}, quality={"rejects": 50, "of_last": 100})
    page, (spectrum,) = look(daemon), typical()
    for name, values in (("huge", spectrum * 1e30), ("tiny", spectrum * 1e-300), ("flat", np.ones(96))):
        client.ask(reading(values.tolist(), id=name))
        expect(page.locator("#figures")).to_contain_text(name)
        assert not re.search("NaN|Infinity|undefined|null", page.inner_html("#line"))
    whole = (copy / "model.onnx").read_bytes()
    (copy / "model.onnx").write_bytes(b"half")
    client.event(type="model", change="refused")
    wait_for(lambda: client.send(typical()) or page.inner_text("#state h1") == "New model refused")
    (copy / "model.onnx").write_bytes(whole)
    expect(page.locator("#events li").first).to_contain_text("Model mended")
    assert "Refused" not in page.inner_text("#model")


def test_process_variables_are_explained_by_name(plant, look, tmp_path):
    names, values = ["pH", "<i>rpm</i>", "feed", "heat"], np.random.default_rng(0).normal(50, 1, (80, 4))
    np.savetxt(tmp_path / "t.csv", values, delimiter=",", header=",".join(names), comments="")
    options = ["--method", "dd-simca", "--no-report"]
    spectrawatch("train", tmp_path / "t.csv", "--out", tmp_path / "model", *options)
    daemon, client = plant.start(model=tmp_path / "model")
    client.ask(reading([50, 90, 50, 50]))
    page = look(daemon)
    expect(page.locator(".region-text").first).to_contain_text("<i>rpm</i>")
    assert page.locator("#measured").is_hidden()
