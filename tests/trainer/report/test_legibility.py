"""What a reader sees of the reports, in Chromium: on a phone, on a desk and on A4."""

import hashlib
import re

import numpy as np
import pytest

from made_up import axis, batches, foreign, good, peak, write_csv
from spectrawatch.cli import main
from spectrawatch_trainer import Dataset, compare, train, transfer, update
from spectrawatch_trainer.training.maintenance import change

LONG = "Paracetamol tablets 500 mg, film coated, maker "
JARGON = r"(?i)held.out|foreign|alpha|interval|sensitivity|specificity|one-class|discriminant|reference"
# A4 less the page's margins, in CSS pixels.
SIZES = {"phone": (360, "screen"), "desk": (1280, "screen"), "paper": (680, "print")}
PAPER_HEIGHT = 1000
FAULTS = """(smallest) => {
  const faults = [], width = document.documentElement.clientWidth;
  for (const e of document.querySelectorAll("td, th, p, li, h1, h2, h3, h4, svg"))
    if (e.getBoundingClientRect().right > width + 1) faults.push(`off the screen: ${e.textContent}`);
  for (const svg of document.querySelectorAll("figure [role=img]")) {
    const clips = svg.tagName == "DIV", seen = [];
    const frame = (clips ? svg : document.body).getBoundingClientRect();
    for (const text of svg.querySelectorAll("text")) {
      const box = text.getBoundingClientRect(), name = `${text.textContent} in ${svg.ariaLabel}`;
      if (!box.width) continue;
      const {a, b} = text.getScreenCTM();
      const size = parseFloat(getComputedStyle(text).fontSize) * Math.hypot(a, b);
      if (size < smallest) faults.push(`${size} px: ${name}`);
      const beyond = [frame.left - box.left, box.right - frame.right,
        frame.top - box.top, box.bottom - frame.bottom];
      if (Math.max(...beyond) > 1) faults.push(`cut: ${name}`);
      const overlap = (b, from, to) => Math.min(b[to], box[to]) - Math.max(b[from], box[from]) > 1;
      if (seen.some(b => overlap(b, "left", "right") && overlap(b, "top", "bottom")))
        faults.push(`overprinted: ${name}`);
      seen.push(box);
    }
  }
  return faults;
}"""


def makers():
    """Six products with long names. East lies so near North that it is often taken for it."""
    shifts = [0 * peak(96, 1100), 0.012 * peak(96, 1100), *(0.3 * peak(96, 1300 + 150 * i) for i in range(4))]
    names = [LONG + name for name in ("North", "East", "South", "West", "Upper", "Lower")]
    spectra = np.vstack([good(30, seed=i) + shift for i, shift in enumerate(shifts)])
    return Dataset.of(spectra, axis(96), classes=np.repeat(names, 30))


def doubtful():
    """Rows 5 and 70 have a band of their own, row 40 is an empty belt, and row 90 has a spike."""
    spectra = np.vstack([good(120), foreign(30)])
    spectra[[5, 70]] += 0.08 * np.array([peak(96, 1900), peak(96, 1100)])
    spectra[40] = np.random.default_rng(0).uniform(0, 0.01, 96)
    spectra[90, 30] += 2
    ids = [f"sample-{i}" for i in range(150)]
    return Dataset.of(spectra, axis(96), ids=ids, classes=["good"] * 120 + ["wet"] * 30)


def variables():
    names = [f"Reactor feed temperature, zone {i}" for i in range(30)]
    return Dataset.of(1e-6 * good(40, 30), names)


@pytest.fixture(scope="module")
def each_class():
    training = train(makers(), "dd-simca", each_class=True, components=4, preprocess="none")
    return training, training.report()


def figure(page, title):
    return page.locator("figure", has=page.locator(f"h4:text-is('{title}')"))


def marks(chart, colour):
    return chart.locator(f".narrow use[style*='{colour}']").count()


def require_clean_layout(page):
    for name, (width, media) in SIZES.items():
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(media=media)
        assert page.evaluate(FAULTS, 9 if name == "paper" else 11) == [], name


def require_legible(page):
    require_clean_layout(page)
    assert page.locator("nav").bounding_box()["y"] + page.evaluate("scrollY") < PAPER_HEIGHT
    links = [page.inner_text(link.get_attribute("href")) for link in page.locator("nav a").all()]
    assert links == page.locator("h2:not(.conclusion h2)").all_inner_texts()
    assert not re.findall(JARGON, page.inner_text("main").split("Contents.")[0])


@pytest.mark.parametrize(
    "make",
    [
        lambda: train(doubtful(), reference="good"),
        lambda: train(doubtful(), "som", reference="good"),
        lambda: train(variables(), "pls-dm", alpha=0.01),
        lambda: compare(makers(), ["uneq", "dd-simca", "lda"], 2, reference=LONG + "North"),
    ],
    ids=["default", "map", "variables", "comparison"],
)
def test_a_report_is_legible_at_every_size_and_opens_with_a_plain_page_and_contents(show, make):
    require_legible(show(make().report()))


def test_the_report_of_many_long_names_is_legible_and_keeps_them_apart(show, each_class):
    page = show(each_class[1])
    rows = figure(page, "Distance of each class").first.locator(".narrow text").all_text_contents()
    assert {f"…maker {name}" for name in ("North", "East", "South", "West", "Upper", "Lower")} <= set(rows)
    assert page.locator(".axis.y").first.inner_text().endswith(LONG + "East")
    require_legible(page)


def test_the_summary_of_several_classes_shows_each_ones_worst_confusion(show, each_class):
    training, html = each_class
    north = training.classes[0]
    confusion = north.misses[LONG + "East"]
    assert north.pooled_misses.value < 0.2 < confusion.value
    assert f"{LONG}East: {confusion.value:.1%}" in show(html).inner_text(".products")


@pytest.mark.parametrize("settings", [{}, {"drop_outliers": True}])
def test_suspect_and_left_out_spectra_are_named_drawn_and_marked(show, settings):
    training = train(doubtful(), "dd-simca", reference="good", **settings)
    (trained,), page = training.classes, show(training.report())
    names = set(page.locator(".flagged tbody th").all_inner_texts())
    assert names == {*trained.suspects, *trained.bundle.file.settings["excluded"]}
    assert names >= {f"sample-{row}" for row in (5, 40, 70, 90)}
    assert names <= set(figure(page, "Suspect and left-out spectra").locator("bdi").all_inner_texts())
    distances = figure(page, "Held-out distances against the limit")
    assert marks(distances, "#6b2fb3") == len(trained.suspects)
    assert marks(distances, "#1c2733") == len(names) - len(trained.suspects)
    assert "outlier" not in distances.inner_text()


def test_the_spectra_that_the_default_model_leaves_out_of_its_fit_are_named(show):
    training = train(doubtful(), reference="good")
    (trained,), page = training.classes, show(training.report())
    unfitted = set(trained.reference.ids[~trained.estimator.kept_])
    table = page.locator(".flagged", has_text="out of the fit")
    assert set(table.locator("tbody th").all_inner_texts()) == unfitted >= {"sample-5", "sample-70"}


def test_every_left_out_spectrum_is_named_however_many(show):
    data = Dataset.of(np.vstack([good(150)] * 2), ids=[f"s{i}." for i in range(300)])
    shown = show(train(data, "uneq").report()).inner_text("main")
    assert all(f"s{i}." in shown for i in range(150, 300))


@pytest.mark.parametrize("calibrate", [None, good(80, seed=7)], ids=["held out", "calibrated"])
@pytest.mark.parametrize("method", ["dd-simca", "simca"])
def test_the_acceptance_plot_marks_as_many_rejects_as_the_first_page_states(show, method, calibrate):
    training = train(good(100, memory=0.9), method, alpha=0.15, calibrate=calibrate)
    page, rejects = show(training.report()), training.classes[0].false_rejects
    assert f"{rejects.count} of {rejects.total} spectra" in page.inner_text(".conclusion")
    assert marks(figure(page, "Acceptance plot"), "#c0262d") == rejects.count > 0


def test_a_successor_that_is_much_blunter_is_not_offered_for_approval(show):
    noisy = good(60, seed=3) + np.random.default_rng(0).normal(0, 0.012, (60, 96))
    successor = update(train(good(100), report=False), noisy, force=True)
    page = show(successor.report())
    assert "much blunter" in successor.objections[-1]
    assert page.inner_text(".conclusion").startswith("Not fit to replace the old model")
    require_legible(page)


def test_a_successor_that_grew_blunter_step_by_step_is_not_offered_for_approval(monkeypatch):
    monkeypatch.setattr(change, "MOST_BLUNTER_SINCE_FIRST", 1.1)
    noisy = good(60, seed=3) + np.random.default_rng(0).normal(0, 0.005, (60, 96))
    successor = update(train(good(100)), noisy)
    assert successor.objections[0].startswith("Step by step")
    assert "Not fit to replace the old model" in successor.report()


def test_an_updates_report_tells_of_all_that_it_left_out_and_of_unchanged_classes(show):
    spectra = np.vstack([good(40), foreign(40, height=0.5)])
    model = train(Dataset.of(spectra, classes=np.repeat(["dry", "wet"], 40)), each_class=True)
    new = Dataset.of(np.vstack([good(20, seed=3), np.zeros(96)]), classes=["dry"] * 21)
    text = show(update(model, new, exclude=["2", "3"]).report()).inner_text("main")
    assert "3 of the spectra given" in text
    assert "Excluded as asked: 2, 3" in text
    assert "Of the new spectra, 1 did not enter the reference" in text
    assert "also judges wet, as before" in text


def test_a_transfers_first_page_says_that_its_test_is_simulated(show):
    page = show(transfer(train(good(60)), 1.1 * good(10, seed=3) + 0.2).report())
    assert "of 9 simulated spectra in the test" in page.inner_text(".conclusion")
    require_legible(page)


def test_the_acceptance_plot_has_a_limit_for_each_kind_of_the_product(show):
    rare = good(25, seed=1) + 0.3 * peak(96, 1900, 40) + np.random.default_rng(0).normal(0, 0.004, (25, 96))
    page = show(train(np.vstack([good(60), rare]), "dd-simca", components=5, keep_all=True).report())
    assert figure(page, "Acceptance plot").locator("path[style*='stroke: #1c2733']").count() == 2


def test_a_trajectorys_report_gives_the_steps_and_digests_of_the_model_that_is_saved(show):
    spectra, lots, ages = batches(8, 0)
    training = train(Dataset.of(spectra, axis(96), lot=lots, elapsed=ages), trajectory=True, preprocess="snv")
    page, (files,) = show(training.report()), training.bundles.values()
    assert hashlib.sha256(files["model.onnx"]).hexdigest() in page.inner_text("main")
    assert "before the path is taken off\tSNV" in page.inner_text("main")
    assert "As measured" not in page.inner_text("main")
    require_legible(page)


def test_the_record_of_a_run_is_legible_at_every_size(show, tmp_path):
    train(good(60), report=False).save(tmp_path / "model")
    times = [f"2026-03-{1 + i // 10:02}T{i % 10:02}:00:00Z" for i in range(60)]
    lots = [f"2026-PARACETAMOL-LINE3-{i // 20}" for i in range(60)]
    run = write_csv(
        tmp_path / "run.csv", np.vstack([good(40, seed=2), foreign(20)]), timestamp=times, lot=lots
    )
    assert main(["score", str(tmp_path / "model"), str(run), "--report", str(tmp_path / "run.html")]) == 0
    require_clean_layout(show((tmp_path / "run.html").read_text(encoding="utf-8")))


def test_a_large_map_has_a_scale(show):
    training = train(good(200), "som", parameters={"grid": 10})
    page, hits = show(training.report()), training.classes[0].estimator.diagnostics().map.hits
    for title, top in (("Hits", hits.max()), ("U-matrix", 100)):
        scale = figure(page, title).locator("bdi").all_inner_texts()
        assert (scale[0], scale[-1]) == ("0", f"{top:.0f}")


def test_a_comparison_opens_with_the_class_that_its_first_method_misses(show):
    data = Dataset.of(np.vstack([good(48), foreign(60)]), classes=["good"] * 40 + ["twin"] * 8 + ["wet"] * 60)
    page = show(compare(data, ["dd-simca", "lda"], 3, reference="good", alpha=0.1).report())
    assert "does not detect twin" in page.inner_text(".conclusion h2")
    assert "groups kept whole" not in page.inner_text("main")
