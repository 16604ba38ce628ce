"""The parts of the page that come from the history, in Chromium."""

import json
import time

import numpy as np
import pytest
from playwright.sync_api import expect

from made_up import batches, foreign, good, maturing, peak, spectrawatch
from plant import reading

DAY = 86_400
# Where the highest pixel in a reject's colour is, in the window.
HIGHEST_REJECT = """(box) => {
    const canvas = box.querySelector("canvas"), { width, height } = canvas;
    const { data } = canvas.getContext("2d").getImageData(0, 0, width, height);
    const isRed = (red, n) => n % 4 === 0 && red > 170 && data[n + 1] < 80 && data[n + 3] > 200;
    const at = data.findIndex(isRed) / 4;
    const { left, top } = canvas.getBoundingClientRect();
    return [left + (at % width), top + Math.floor(at / width)];
}"""


def share(page, x):
    plot = page.locator("#chart .u-over").bounding_box()
    return (x - plot["x"]) / plot["width"]


def test_a_week_outlasts_a_restart_with_its_one_bad_reading_on_a_true_time_axis(
    plant, model, other_model, look
):
    daemon, client = plant.start(model=model)
    # Most readings lie in the last day, so evenly spaced ones would put the bad one far to the left.
    times = time.time() - DAY * np.r_[np.linspace(8, 1.1, 400), np.linspace(1, 0.1, 2600)]
    spectra, bad = good(len(times), seed=7), int(np.abs(times - (time.time() - 3.5 * DAY)).argmin())
    spectra[bad] = foreign(1, height=0.3)[0]
    readings = [
        {"id": f"r{n}", "timestamp": at, "lot": "early" if n < 400 else "late", "spectrum": row}
        for n, (at, row) in enumerate(zip(times.tolist(), spectra.tolist(), strict=True))
    ]
    client.publish("plant/a", *(json.dumps(readings[n : n + 100]) for n in range(0, 3000, 100)))
    worst = max((v for batch in client.verdicts(30) for v in batch), key=lambda v: v["ratio"])
    assert worst["id"] == f"r{bad}"
    client.command("end_lot")
    spectrawatch("promote", daemon.config, "a", other_model, "--by", "Asha", "--why", "test", "--force")
    daemon.stop()
    page = look(daemon.start(), expected="getImageData")
    expect(page.locator("#chart")).to_contain_text("No readings in this time")
    page.click("#spans >> text=Week")
    expect(page.locator("#chart .lot")).to_have_text(["early", "late"])
    expect(page.locator("#chart-foot")).to_contain_text(f"{np.sum(times > time.time() - 7 * DAY):,} readings")
    assert page.locator("#chart .of-model").count() == 2
    assert page.locator("#chart .of-outage").get_attribute("data-text") == "monitor not running"

    page.locator("#chart").scroll_into_view_if_needed()
    x, y = page.locator("#chart").evaluate(HIGHEST_REJECT)
    assert share(page, x) == pytest.approx(0.5, abs=0.02)
    page.mouse.click(x, y)
    expect(page.locator("#spectrum-note")).to_contain_text(f"Rejected at {worst['ratio']:.2f} · r{bad}")
    # The model that judged it explains it, though another is live now.
    first, _, last = page.locator(".region-text").first.inner_text().split()[1:4]
    assert float(first) < 1370 < float(last)
    page.get_by_label("The reading after").click()
    expect(page.locator("#spectrum-note")).to_contain_text(f"r{bad + 1}")

    x, y = page.locator("#chart").evaluate(HIGHEST_REJECT)
    page.mouse.move(x - 20, y + 40)
    page.mouse.down()
    page.mouse.move(x + 20, y + 40, steps=4)
    page.mouse.up()
    expect(page.locator("#chart .lot")).to_have_text(["early"])


def test_a_lot_opens_its_record_and_its_spectra_and_its_alarm_is_marked(plant, model, look, typical):
    daemon, client = plant.start(model=model)
    start, lots = time.time() - 3000, {"A/1 & ü": typical(20), "B": foreign(20), "C": typical(40)}
    rows = [(lot, row) for lot, spectra in lots.items() for row in spectra.tolist()]
    client.publish(
        "plant/a", *(reading(row, lot=lot, timestamp=start + 37.5 * n) for n, (lot, row) in enumerate(rows))
    )
    page = look(daemon)
    expect(page.locator("#lots .chip")).to_have_text(["running", "does not conform", "conforms"])
    alarm, lot = (page.locator(f"#chart {kind}").bounding_box() for kind in (".of-alarm", ".lot.alarm"))
    assert lot["x"] < alarm["x"] < lot["x"] + lot["width"] < alarm["x"] + alarm["width"]

    with page.context.expect_page() as opened:
        page.click("#lots >> text=A/1")
    expect(opened.value.locator(".conclusion")).to_contain_text("Lot A/1 & ü conforms")
    assert opened.value.evaluate("document.styleSheets.length") == 1, "the policy allows its style"
    for link, choice in ((page.locator("#lots >> text=Spectra").last, ["--lot", "A/1 & ü"]),
                         (page.get_by_text("Download spectra"), [])):  # fmt: skip
        with page.expect_download() as download:
            link.click()
        printed = spectrawatch("history", daemon.config, "--spectra", *choice).stdout
        assert download.value.path().read_text().splitlines() == printed.splitlines()


def test_a_trajectory_and_an_end_point_show_where_a_line_has_them(plant, model, train, look):
    spectra, lots, ages = batches(12)
    plant.start_broker()
    client, lines = plant.client(), {"b": {"model": model, "end_point": True}}
    lines["a"] = {"model": train(spectra, "--trajectory", lot=lots, elapsed=ages)}
    daemon, ages = plant.daemon(lines).start(), np.arange(0, 500, 10)
    rows = zip(maturing(np.minimum(ages, 150)).tolist(), ages.tolist(), strict=True)
    client.publish("plant/a", *(reading(row, lot="A", elapsed=age) for row, age in rows))
    page = look(daemon)
    expect(page.locator("#tunnel-title")).to_have_text("Trajectory of lot A 50 readings")
    expect(page.locator("#regions .cause")).to_contain_text("behind")
    assert "End point" not in page.inner_text("#figures")

    uneven = 0.4 * 0.5 ** (np.arange(120) / 8) * np.random.default_rng(0).normal(size=120)
    blend = (good(120) + uneven[:, None] * peak(96, 1370, 25)).tolist()
    client.publish("plant/b", *(reading(row, lot="M") for row in blend[:20]))
    page.evaluate("location.hash = 'line=b'")
    expect(page.locator("#state h1")).to_have_text("Blending")
    assert page.locator("#tunnel-card").is_hidden()
    client.publish("plant/b", *(reading(row, lot="M") for row in blend[20:]))
    expect(page.locator("#figures dt + dd").last).to_have_text("Reached")
    expect(page.locator("#chart .of-end")).to_have_text("end point")
