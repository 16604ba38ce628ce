import re
import subprocess
import sys

import numpy as np
import pytest
from sklearn.ensemble import IsolationForest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from made_up import axis, foreign, good, peak, write_csv
from spectrawatch.errors import UserError
from spectrawatch.model import Model
from spectrawatch_trainer import Dataset, compare, train
from spectrawatch_trainer.api.training import Training
from spectrawatch_trainer.methods import METHODS

NAMES = ["<b>A</b>&amp;", r"_$\x$ {{7*7}}", "咖啡 قهوة", '"><script>alert(1)</script>']
ODD_ID = "<img src=x>$a^$"
EVERY_REPORT = {
    "As measured",
    "Held-out distances against the limit",
    "Extreme plot",
    "Distance of each class",
    "Why fake is rejected",
    "Scores",
    "Loadings",
}
OWN = {
    "consensus": {"After centring"},
    "som": {"Training curve", "Hits", "U-matrix"},
} | {name: {"Acceptance plot", "Choosing the components"} for name in ("dd-simca", "simca", "uneq", "pls-dm")}


def labelled(own, others, **labels):
    classes = ["good"] * len(own) + ["fake"] * len(others)
    return Dataset.of(np.vstack([own, others]), axis(own.shape[1]), classes=classes, **labels)


def oddly_named():
    spectra = np.vstack([good(20, seed=i) + 0.2 * peak(96, 1100 + 150 * i) for i in range(4)])
    spectra[0] += peak(96, 1900)
    return Dataset.of(spectra, axis(96), ids=[ODD_ID, *range(79)], classes=np.repeat(NAMES, 20))


def titles(html):
    return set(re.findall("<h4>(.*?)</h4>", html))


@pytest.mark.parametrize("method", METHODS)
def test_every_method_opens_with_its_rates_and_has_its_charts(show, method):
    training = train(labelled(good(30), foreign(12, height=0.5)), method, reference="good")
    (trained,), page = training.classes, show(training.report())
    opening = page.locator("main > :first-child").inner_text()
    assert opening.startswith("Fit for use")
    assert f"{trained.false_rejects.count} of 30 spectra in the test" in opening
    assert f"{trained.misses['fake'].count} of 12" in opening
    assert titles(page.content()) >= EVERY_REPORT | OWN.get(method, {"After preprocessing"})
    assert all(svg.bounding_box()["height"] > 80 for svg in page.locator("figure svg:visible").all())
    assert training.model.id in page.inner_text("header")


def test_a_compliant_report_shows_the_front_and_prints_and_fits_a_phone(show):
    data = labelled(good(40), foreign(20))
    page = show(train(data, "uneq", reference="good", approach="compliant", components=3).report())
    assert "Pareto front" in titles(page.content())
    assert "of 12 spectra in the test" in page.inner_text(".conclusion")
    assert 3 <= len(re.findall(rb"/Type /Page\b", page.pdf(format="A4"))) <= 8
    page.set_viewport_size({"width": 380, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


def test_markup_and_any_script_in_names_show_as_text_also_inside_plots(show):
    page = show(train(oddly_named(), each_class=True).report())
    drawn = page.locator("svg text").all_text_contents()
    assert page.locator("script, img, :text-is('A')").count() == 0
    assert all(name in page.inner_text("main") for name in [*NAMES, ODD_ID])
    assert {NAMES[0], NAMES[2]} <= set(drawn)
    assert any(text.startswith('"><script>') for text in drawn)
    assert page.locator("h4:text('Coomans plot')").count() == 6
    assert "Interclass distance" in page.inner_text("main")


def test_several_classes_get_a_table_of_what_each_model_accepts_that_fits_a_phone(show):
    # The wide class encloses the narrow one, so the table is not symmetric.
    narrow = (good(30, seed=5) + 2 * good(30).mean(axis=0)) / 3
    data = Dataset.of(np.vstack([good(30), narrow]), classes=["wide"] * 30 + ["narrow"] * 30)
    training = train(data, "dd-simca", each_class=True)
    page, (wide, _) = show(training.report()), training.classes
    accepted = np.array(["narrow" in v.classes for v in training.model.score(good(30))]).mean()
    assert accepted < 0.2
    assert page.locator(".matrix tbody tr > *").all_inner_texts()[:5] == [
        *("1. wide", f"{1 - wide.false_rejects.value:.1%}", f"{accepted:.1%}"),
        *("2. narrow", "100.0%"),
    ]
    assert page.locator("h4:text-is('Modelling power')").count() == 2
    page.set_viewport_size({"width": 380, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


def test_the_comparison_shows_every_method_and_keeps_names_as_text(show):
    page = show(compare(oddly_named(), ["uneq", "lda"], 2, reference=NAMES[0]).report())
    assert page.inner_text("h1") == f"Method comparison: {NAMES[0]}"
    assert page.locator("script, img, b:text-is('A')").count() == 0
    assert set(NAMES[1:]) <= set(page.locator("th").all_inner_texts())
    assert page.locator("svg text:text-is('lda')").count() == 4


def test_the_report_names_the_band_that_makes_a_class_foreign():
    html = train(labelled(good(60), foreign(12)), reference="good").report()
    start, end = map(float, re.search(r">([\d.]+) to ([\d.]+) higher", html).groups())
    assert 1300 < start < 1370 < end < 1440


def broken_foreign():
    others = foreign(6)
    others[0, 3], others[1], others[2], others[3] = np.nan, 0, others[2] * 1e30, -others[3]
    return labelled(good(20), others)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("data", "method", "settings"),
    [
        (broken_foreign(), "consensus", {}),
        (broken_foreign(), "dd-simca", {"preprocess": "cut:1100:1900,absorbance,snv"}),
        (labelled(good(20), np.full((2, 96), np.nan)), "consensus", {}),
        (labelled(good(12), foreign(0)), "simca", {"limits": "training", "drop_outliers": True}),
        (Dataset.of(good(20, 3), ["<t>", "$p$", "flow\x00"]), "consensus", {}),
        (
            labelled(good(20), foreign(3)),
            make_pipeline(StandardScaler(), IsolationForest(n_estimators=5, random_state=0)),
            {},
        ),
    ],
)
def test_odd_data_still_gets_a_clean_report(data, method, settings):
    html = train(data, method, reference="good", **settings).report()
    assert "Held-out distances against the limit" in titles(html)
    assert not re.search(r"\b(nan|inf|None)\b|\x00", html)


def test_a_calibration_run_is_what_the_report_counts_and_no_folder_is_named(tmp_path):
    run = write_csv(tmp_path / "run.csv", good(45, seed=4))
    html = train(labelled(good(20), foreign(3)), reference="good", calibrate=[str(run)]).report()
    assert "of 45 spectra in the test" in html
    assert "run.csv" in html
    assert str(tmp_path) not in html


def test_the_size_does_not_grow_with_the_data():
    assert len(train(labelled(good(2000, 1500), foreign(2000, 1500)), reference="good").report()) < 700_000


@pytest.mark.parametrize(
    ("failure", "raised"), [(ValueError, UserError), (KeyboardInterrupt, KeyboardInterrupt)]
)
def test_a_failed_report_leaves_the_new_model_whole_and_no_old_report(tmp_path, monkeypatch, failure, raised):
    def fail(self):
        raise failure

    train(good(20)).save(tmp_path)
    assert (tmp_path / "report.html").exists()
    training = train(good(21))
    monkeypatch.setattr(Training, "report", fail)
    with pytest.raises(raised):
        training.save(tmp_path)
    assert Model.open(tmp_path).id == training.model.id
    assert not (tmp_path / "report.html").exists()


def test_no_report_does_not_load_the_plotting_library(tmp_path):
    code = "import sys, spectrawatch.cli as c; sys.exit(c.main() or 'matplotlib' in sys.modules)"
    words = ["train", write_csv(tmp_path / "a.csv", good(20)), "--out", tmp_path / "model", "--no-report"]
    subprocess.run([sys.executable, "-c", code, *words], check=True)
    assert sorted(path.suffix for path in (tmp_path / "model").iterdir()) == [
        ".json",
        ".npz",
        ".onnx",
        ".onnx",
    ]
