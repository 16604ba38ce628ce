import numpy as np
import pytest
from minisom import MiniSom
from scipy.spatial.distance import cdist

from made_up import foreign, good
from spectrawatch.errors import UserError
from spectrawatch_trainer import Som, train
from spectrawatch_trainer.learners.kohonen import grid_distances, train_map

TRAIN, NEW = good(60), np.vstack([good(60, seed=3), foreign(20, height=0.05)])


def units_of(model):
    return model.fit_.units.offsets + model.fit_.units.mean


def minisom(rows, starts, rates):
    """MiniSom's own row-by-row rule and Gaussian neighbourhood, on our schedule."""
    side, rng = round(np.sqrt(len(starts))), np.random.default_rng(0)
    som = MiniSom(side, side, rows.shape[1])
    som.get_weights()[:] = starts.reshape(side, side, -1)
    radii = np.quantile(grid_distances(side), 2 / 3) * (1 - np.arange(len(rates)) / len(rates))
    for som._learning_rate, som._sigma in zip(rates, np.where(radii < 1, 0.5, radii), strict=True):
        for row in rng.permutation(rows):
            som.update(row, som.winner(row), 0, 1)
    return som


def test_at_a_small_rate_the_batch_rule_moves_the_units_as_minisom_does():
    starts, rates = TRAIN[:25], np.full(3, 1e-5)
    theirs = minisom(TRAIN, starts, rates).get_weights().reshape(25, -1) - starts
    assert train_map(TRAIN, starts, rates)[0] - starts == pytest.approx(theirs, abs=2e-3 * abs(theirs).max())


def test_at_the_defaults_the_map_is_as_good_as_minisom_s_and_ranks_spectra_alike():
    """The units differ, as they do between two runs of MiniSom."""
    model = Som(preprocess="none").fit(TRAIN)
    som = minisom(TRAIN, TRAIN[:36], np.linspace(0.05, 0.01, 100))
    assert model.chosen_["grid"] == 6
    assert model.training_.mean() == pytest.approx(som.quantization_error(TRAIN), rel=0.05)
    theirs = np.linalg.norm(NEW - som.quantization(NEW), axis=1)
    assert np.corrcoef(model.distance(NEW), theirs)[0, 1] > 0.9


@pytest.mark.parametrize("percentile", [0, 10, 50, 100])
def test_the_index_is_a_percentile_of_the_distances_to_all_units(percentile):
    (one,) = train(TRAIN, Som(percentile=percentile, epochs=20), preprocess="none").classes
    expected = np.percentile(cdist(NEW, units_of(one.estimator)), percentile, axis=1)
    assert one.estimator.distance(NEW) == pytest.approx(expected)
    assert one.bundle.graph(NEW)[0] == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(("rows", "side"), [(8, 2), (15, 3), (20, 4), (100, 7), (1000, 12)])
def test_the_grid_follows_from_the_number_of_rows(rows, side):
    assert Som(epochs=1).fit(good(rows)).hits_.shape == (side, side)


def test_a_grid_with_more_units_than_rows_is_refused():
    with pytest.raises(UserError, match="at most 4 by 4"):
        Som(grid=5).fit(good(20))


@pytest.mark.parametrize("alpha", [0.05, 0.2])
def test_the_limits_come_from_leaving_out_each_row(alpha):
    rows, settings = TRAIN[:24], {"preprocess": "none", "epochs": 10, "alpha": alpha}
    model = Som(limits="percentile", **settings).fit(rows)
    without_first = Som(**settings).fit(rows[1:])
    assert model.held_out_[0] == pytest.approx(without_first.distance(rows[:1])[0])
    assert model.limit_.accept == np.sort(model.held_out_)[{0.05: 23, 0.2: 19}[alpha]]
    pairs = [(a + b) / 2 for i, a in enumerate(model.held_out_) for b in model.held_out_[i:]]
    published = Som(limits="training", **settings).fit(rows)
    assert published.limit_.accept == pytest.approx(np.quantile(pairs, 1 - alpha, method="higher"))


def test_the_training_charts_describe_the_map():
    model = Som(preprocess="none", grid=3).fit(TRAIN)
    units = units_of(model)
    assert (
        model.hits_.ravel().tolist() == np.bincount(cdist(TRAIN, units).argmin(axis=1), minlength=9).tolist()
    )
    assert model.u_matrix_[0, 1] == pytest.approx(cdist(units[[1]], units[[0, 2, 4]]).sum())
    assert len(model.training_curve_) == 100
    assert model.training_curve_[-1] == pytest.approx(model.training_.mean(), rel=0.02)
