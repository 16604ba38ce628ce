import numpy as np
import pytest
from sklearn.decomposition import PCA

from made_up import good
from spectrawatch_trainer.learners import pca


@pytest.mark.parametrize(("rows", "points"), [(30, 96), (200, 40), (500, 600), (600, 450)])
@pytest.mark.parametrize("left_out", [0, 10])
def test_a_fold_s_components_equal_those_of_a_fresh_fit_at_every_size(rows, points, left_out):
    spectra, held = 1e-4 * good(rows, points), np.arange(rows) < left_out
    ours, theirs = next(pca.fit_pcas(spectra, 6, ~held[None])), PCA(6, svd_solver="full").fit(spectra[~held])
    np.testing.assert_allclose(ours.variances, theirs.explained_variance_, rtol=1e-8)
    np.testing.assert_allclose(abs(theirs.components_ @ ours.loadings), np.eye(6), atol=1e-6)
    np.testing.assert_allclose(ours.mean, theirs.mean_)


@pytest.mark.parametrize(("rows", "points"), [(200, 300), (400, 150), (40, 9)])
@pytest.mark.parametrize(("unit", "contrast"), [(1, 0), (1e-25, 0), (1e20, 300)])
def test_iterating_on_a_large_table_finds_each_fold_s_own_components(
    monkeypatch, rows, points, unit, contrast
):
    monkeypatch.setattr(pca, "MOST_MULTIPLIED", 0)
    strong = np.outer(np.random.default_rng(1).normal(size=rows), np.linspace(0, 1, points))
    spectra = unit * (good(rows, points) + contrast * strong / 10)
    kept = np.arange(rows) % 3 != np.arange(4)[:, None]
    for mask, ours in zip(kept, pca.fit_pcas(spectra, 8, kept), strict=True):
        theirs = PCA(8, svd_solver="full").fit(spectra[mask])
        # With the contrast, the last variance is a billionth of the first.
        np.testing.assert_allclose(
            ours.variances, theirs.explained_variance_, rtol=1e-3 if contrast else 1e-5
        )
        np.testing.assert_allclose(abs(theirs.components_ @ ours.loadings), np.eye(8), atol=5e-3)
        np.testing.assert_allclose(ours.loadings.T @ ours.loadings, np.eye(8), atol=1e-10)
        np.testing.assert_allclose(ours.mean, theirs.mean_)


@pytest.mark.parametrize("rank", [0, 1, 3])
@pytest.mark.parametrize("most_multiplied", [0, 1000])
def test_there_are_no_more_components_than_ways_in_which_the_rows_vary(monkeypatch, rank, most_multiplied):
    monkeypatch.setattr(pca, "MOST_MULTIPLIED", most_multiplied)
    rng = np.random.default_rng(0)
    assert len(pca.fit_pca(rng.normal(size=(80, rank)) @ rng.normal(size=(rank, 60)) + 1, 6)) == rank


@pytest.mark.parametrize("most_multiplied", [0, 1000])
def test_held_out_rows_leave_no_trace_in_their_fold_s_components(monkeypatch, most_multiplied):
    monkeypatch.setattr(pca, "MOST_MULTIPLIED", most_multiplied)
    spectra, kept = np.random.default_rng(0).normal(size=(300, 200)), np.arange(300) // 30 != np.c_[-1:10]
    changed = np.vstack([spectra[:30] + 5 * spectra[0], spectra[30:]])
    before, after = (list(pca.fit_pcas(rows, 7, kept, rough=1))[1].first(6) for rows in (spectra, changed))
    np.testing.assert_allclose(after.distances(changed[:30]), before.distances(changed[:30]), rtol=2e-3)


@pytest.mark.parametrize("outlier", [0, 1e9])
def test_one_pass_gives_each_fold_the_distances_of_its_own_projection(outlier):
    spectra = good(90, 64)
    spectra[0, 5] += outlier
    pcas = [pca.fit_pca(rows, count) for rows, count in ((spectra, 1), (spectra[30:], 5), (spectra[1:60], 3))]
    for each, found in zip(pcas, pca.distances_by_components(pcas, spectra[1:]), strict=True):
        expected = np.stack([each.first(a + 1).distances(spectra[1:]) for a in range(len(each))], axis=1)
        np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-5 * bool(outlier))
