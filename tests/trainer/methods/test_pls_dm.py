import numpy as np
import pytest
from scipy import stats
from sklearn.cross_decomposition import PLSRegression
from sklearn.neighbors import KernelDensity, NearestNeighbors

from made_up import foreign, good
from spectrawatch_trainer import PlsDm, train

TRAIN, NEW = good(40), np.vstack([good(30, seed=3), foreign(10, height=0.05)])


def potential_and_q(train, rows, components, neighbours, smoothing):
    """The same steps, each by scikit-learn."""
    response = NearestNeighbors(n_neighbors=neighbours).fit(train).kneighbors()[0].sum(axis=1)
    pls = PLSRegression(components, scale=False).fit(train, response)
    spread, scores = pls.x_scores_.std(axis=0, ddof=1), pls.transform(rows)
    density = KernelDensity(bandwidth=smoothing).fit(pls.x_scores_ / spread)
    q = ((rows - pls.inverse_transform(scores)) ** 2).sum(axis=1)
    return np.exp(density.score_samples(scores / spread)), q


@pytest.mark.parametrize("critical", ["determinant", "percentile"])
@pytest.mark.parametrize(("a", "neighbours", "smoothing"), [(1, 1, 0.3), (3, 3, 0.6), (6, 5, 0.8)])
def test_it_equals_scikit_learn_s_pls_and_kernel_density(a, neighbours, smoothing, critical):
    (own, own_q), (potential, q) = (potential_and_q(TRAIN, x, a, neighbours, smoothing) for x in (TRAIN, NEW))
    method = PlsDm(components=a, neighbours=neighbours, smoothing=smoothing, critical=critical)
    verdicts = train(TRAIN, method, limits="training").model.score(NEW)
    highest = (2 * np.pi * smoothing**2) ** (-a / 2)
    sparsity = -2 * np.log(potential / highest)
    assert [v.outputs["sparsity"] for v in verdicts] == pytest.approx(sparsity, rel=1e-3)
    assert [v.outputs["q"] for v in verdicts] == pytest.approx(q, rel=1e-3)

    level, degrees = 1 - np.sqrt(0.95), 2 * own_q.mean() ** 2 / own_q.var(ddof=1)
    least = {
        "determinant": 2 ** (a / 2) * own.mean() * np.exp(-stats.chi2.isf(level, a) / 2),
        "percentile": np.exp(np.quantile(np.log(own), level)),
    }[critical]
    parts = (
        sparsity / (-2 * np.log(least / highest)),
        q * degrees / own_q.mean() / stats.chi2.isf(level, degrees),
    )
    assert [v.ratio for v in verdicts] == pytest.approx(np.maximum(*parts), rel=1e-3)


def test_the_published_choice_is_the_sensitivity_nearest_the_promise():
    model = PlsDm(limits="training").fit(TRAIN)
    assert model.chosen_["components"] == abs(model.by_components_ - 0.95).argmin() + 1


@pytest.mark.parametrize("memory", [0, 0.95])
def test_no_main_source_is_left_in_the_residual_to_hide_a_new_band(memory):
    for seed in range(4):
        model = PlsDm().fit(good(200, seed=seed, memory=memory))
        assert (model.predict(foreign(100, height=0.03)) == -1).mean() > 0.95


def test_held_out_rows_had_no_part_in_their_own_potential_whatever_the_components():
    model = PlsDm(preprocess="none").fit(TRAIN)
    a = model.chosen_["components"]
    (potential,), (q,) = potential_and_q(TRAIN[1:], TRAIN[:1], a, 3, 0.6)
    sparsity = -2 * np.log(potential * (2 * np.pi * 0.6**2) ** (a / 2))
    assert model.held_out_statistics_[0] == pytest.approx([sparsity, q])
