"""The overview of the plant, in Chromium."""

import re
import time

from playwright.sync_api import expect

from made_up import foreign

# How many rows each word of an element stands on.
ROWS_OF_WORDS = """(element) => [...element.childNodes].filter((node) => node.data).map((word) => {
    const range = new Range();
    range.selectNode(word);
    return new Set([...range.getClientRects()].filter((box) => box.width).map((box) => box.top)).size;
})"""


def start(plant, model, *names):
    plant.start_broker()
    return plant.client(), plant.daemon({name: {"model": model} for name in names}).start()


def tab_icon(page):
    return re.search(r"data-level%3D%22(\w+)", page.get_attribute("link[rel=icon]", "href"))[1]


def test_new_alarms_stand_first_and_can_be_told_through_an_outage(plant, model, look, typical):
    client, daemon = start(plant, model, "calm", "stopped", "seen", "new")
    page = look(daemon, None, expected="net::ERR_")
    names, titles = page.locator(".tile .head b"), page.locator(".tile .title")
    for line in ("calm", "stopped"):
        client.send(typical(3), line)
    client.command("suppress", "stopped", by="Ben", why="for good")
    client.send(foreign(10), "seen")
    client.command("acknowledge", "seen", by="Asha")
    expect(names).to_have_text(["seen", "new", "stopped", "calm"])
    assert (page.title().split(" · ")[1], tab_icon(page)) == ("seen", "acknowledged")

    page.locator(".tile", has_text="new").last.focus()
    client.send(foreign(10), "new")
    expect(titles).to_have_text(
        ["Quality alarm", "Quality alarm, acknowledged", "Alarms suppressed", "Normal"]
    )
    assert page.evaluate("document.activeElement.hash") == "#line=new", "the focus follows its line"
    assert (page.title(), tab_icon(page)) == ("Quality alarm · new · edge · SpectraWatch", "alarm")
    colours = page.locator(".tile .head").evaluate_all("all => all.map(e => getComputedStyle(e).background)")
    assert len(set(colours)) == 4
    expect(page.locator("#plant-events li").first).to_contain_text("Quality alarm raised · new")
    assert re.search("acknowledged by Asha.*suppressed by Ben", page.inner_text("#plant-events"), re.S)

    chips = ["Quality: new", "Quality: acknowledged", "All: suppressed with no end"]
    for outage, title in ((plant.broker, "No broker"), (daemon, "State unknown")):
        outage.kill()
        expect(titles).to_have_text([title] * 4)
        expect(page.locator(".tile .chip")).to_have_text(chips)
        assert names.all_inner_texts()[:2] == ["new", "seen"]
        assert page.locator(".total").all_inner_texts() == [
            "1 with a new alarm",
            "1 acknowledged",
            "2 unknown",
        ]
        expect(page.locator("#plant-events li").first).to_contain_text("Broker lost · 4 lines")
    assert tab_icon(page) == "unknown"
    plant.broker.start()
    daemon.start()
    expect(titles).to_have_text(["Quality alarm", "Quality alarm, acknowledged", *["No readings yet"] * 2])


def test_a_hundred_lines_fit_a_phone_in_any_script_with_none_hidden(plant, model, look):
    long, scripts = "granulation_north_hall_second_floor_blender_12", ["मिश्रण-एक", "เครื่องผสม"]
    client, daemon = start(plant, model, *map(str, range(96)), "w" * 64, *scripts, long)
    for line in (long, *scripts):
        client.send(foreign(10), line, id="i" * 200, lot="l" * 200)
    page = look(daemon, None, width=320)
    expect(page.locator(".total")).to_have_text(["3 with a new alarm", "97 unknown"])
    assert page.locator(".tile .head b").all_inner_texts()[:3] == [long, *scripts]
    assert set(page.locator(".tile .head bdi").first.evaluate(ROWS_OF_WORDS)) == {1}
    last, whole = page.locator(".tile").last.bounding_box(), page.locator("#lines").bounding_box()
    assert last["y"] + last["height"] <= whole["y"] + whole["height"] + 1, "no line hides in an inner scroll"
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    page.locator(".tile").first.click()
    expect(page.locator("#lots .chip")).to_have_text("running, does not conform")
    expect(page.locator("#state h1")).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") == 320


def test_a_hidden_tab_keeps_its_title_true_and_no_old_screen(plant, model, look, typical):
    client, daemon = start(plant, model, "a", "b")
    client.send(typical(), "a")
    client.send(typical(), "b")
    page = look(daemon)
    expect(page).to_have_title(re.compile("^All lines normal"))
    page.evaluate("Object.defineProperty(document, 'hidden', {value: true, configurable: true})")
    expect(page.locator("#state")).to_be_hidden()
    client.send(foreign(10), "b")
    expect(page).to_have_title(re.compile("^Quality alarm · b"))
    page.evaluate("delete document.hidden")
    expect(page.locator("#state h1")).to_have_text("Normal")


def test_a_shift_starts_at_its_hour_in_the_browser_s_zone(plant, model, look):
    _, daemon = start(plant, model, "a")
    page = look(daemon, None, timezone_id="Europe/Berlin")
    # The clocks went forward in this night, so the shift from 22:00 had lasted only six hours at 05:00.
    at_five = 1_774_753_200
    assert time.gmtime(at_five)[:4] == (2026, 3, 29, 3)
    script = "async (time) => (await import('./shifts.js')).shiftStarts(['6:00', '14:00', '22:00'], time)"
    assert page.evaluate(script, at_five)[:2] == [at_five - 6 * 3600, at_five - 14 * 3600]
