import numpy as np
import pytest
from chemotools.baseline import AirPls, PolynomialCorrection
from chemotools.derivative import SavitzkyGolay
from chemotools.feature_selection import IndexSelector
from chemotools.scatter import MultiplicativeScatterCorrection, StandardNormalVariate
from chemotools.smooth import SavitzkyGolayFilter
from hypothesis import given, settings
from hypothesis import strategies as st
from skl2onnx import to_onnx
from sklearn.pipeline import make_pipeline

from made_up import axis, good, peak
from spectrawatch.axis import Axis
from spectrawatch.errors import UserError
from spectrawatch.model.runtime import Graph
from spectrawatch_trainer import Dataset, DDSimca, train
from spectrawatch_trainer.export.converters import register, to_graph
from spectrawatch_trainer.preprocessing.formulas import FORMULAS
from spectrawatch_trainer.preprocessing.steps import make_steps

AXIS = Axis(tuple(axis(96)))


@pytest.mark.parametrize(
    "step",
    [
        *["cut:1200:1800", "absorbance", "snv", "msc", "emsc", "emsc:0", "smooth", "smooth:21:3"],
        *["derivative", "derivative2:9", "detrend", "detrend:0", "normalise", "normalise:1", "autoscale"],
        *["cut:1100:1300:1900:1500", "despike", "baseline", "baseline:2"],
        IndexSelector(features=np.array([3, 4, 50])),
        MultiplicativeScatterCorrection(weights=np.linspace(1, 2, 96)),
        PolynomialCorrection(1, [0, 1, 95]),
        SavitzkyGolayFilter(7, 2, mode="interp"),
    ],
    ids=str,
)
def test_the_graph_of_a_step_gives_the_library_s_result(step):
    (fitted,) = (made.fit(good(20)) for made in make_steps([step], AXIS))
    register(DDSimca)
    new = good(7, seed=3)
    (result,) = Graph(to_graph(fitted, 96, np.float64))(new)
    np.testing.assert_allclose(result, fitted.transform(new), atol=1e-10)


@settings(max_examples=60)
@given(
    st.integers(1, 20),
    st.integers(0, 200),
    st.sampled_from(["nearest", "mirror", "wrap", "interp", "constant"]),
)
def test_the_block_filter_equals_scipy_for_any_size_and_edge(half, more, mode):
    x = np.random.default_rng(0).normal(size=(3, 2 * half + 1 + more))
    step = SavitzkyGolay(2 * half + 1, 2, 1, mode=mode).fit(x)
    np.testing.assert_allclose(FORMULAS[SavitzkyGolay](step, x), step.transform(x), atol=1e-10)


def test_skl2onnx_converts_a_pipeline_of_steps_and_a_method():
    pipeline = make_pipeline(StandardNormalVariate(), DDSimca(components=2)).fit(good(30))
    register(DDSimca)
    graph = Graph(to_onnx(pipeline, good(1), target_opset=18).SerializeToString())
    assert graph(good(5, seed=2))[0] == pytest.approx(-pipeline.score_samples(good(5, seed=2)))


def test_autoscale_gives_unit_sample_variance():
    (step,) = make_steps("autoscale", AXIS)
    assert step.fit_transform(good(10)).std(axis=0, ddof=1) == pytest.approx(1)


def test_a_cut_of_several_ranges_leaves_out_what_lies_between():
    (step,) = make_steps("cut:1000:1350:1450:2000", AXIS)
    assert axis(96)[step.features].tolist() == [x for x in axis(96) if not 1350 < x < 1450]


def test_a_second_cut_counts_on_the_axis_that_the_first_left():
    first, second = make_steps("cut:1800:1200,cut:1500:1900", AXIS)
    kept = axis(96)[first.features][second.features]
    assert kept.tolist() == [x for x in axis(96) if 1500 <= x <= 1800]


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ("airpls", "no preprocessing step 'airpls'"),
        ("cut:5", "cut:START:END"),
        ("cut:1100:1200:1300", "cut:START:END"),
        ("cut:1:2", "leaves 0 points"),
        ("smooth:4", "must be odd"),
        ("detrend:nan", "whole number"),
    ],
)
def test_a_wrong_step_is_refused_by_name(steps, message):
    with pytest.raises(UserError, match=message):
        make_steps(steps, AXIS)


def test_a_step_with_no_converter_is_refused_before_any_fitting(monkeypatch):
    monkeypatch.setattr(AirPls, "fit", lambda *_: pytest.fail("it was fitted"))
    with pytest.raises(UserError, match="AirPls has no ONNX converter"):
        train(good(30), make_pipeline(AirPls(), DDSimca()))


def test_a_fitted_step_is_fitted_again_without_the_held_out_row():
    spectra = good(20)
    whole = DDSimca(components=2, preprocess="msc,autoscale").fit(spectra)
    rest = DDSimca(components=2, preprocess="msc,autoscale").fit(spectra[1:])
    assert whole.held_out_statistics_[0] == pytest.approx(rest.statistics(spectra[:1])[0])


@pytest.mark.parametrize(
    "steps", ["none", "snv", "derivative", "derivative2:7", "cut:1100:1900,absorbance,derivative,autoscale"]
)
@pytest.mark.parametrize(("sign", "direction"), [(1, "higher"), (-1, "lower")])
def test_a_new_band_is_named_with_its_raw_sign_whatever_the_steps(steps, sign, direction):
    model = train(
        Dataset.of(good(80), axis(96)), "dd-simca", preprocess=steps, components=4, report=False
    ).model
    first = model.explain(good(1, seed=9) + sign * 0.08 * peak(96, 1620))[0]
    assert axis(96)[first.first] <= 1620 <= axis(96)[first.last]
    assert first.direction == direction
