import numpy as np
import pytest
from scipy import stats
from sklearn.decomposition import PCA

from made_up import foreign, good
from spectrawatch_trainer import Simca, train

TRAIN, NEW = good(40), np.vstack([good(60, seed=3), foreign(20, height=0.02), 1.1 * good(5, seed=4)])
N, A = len(TRAIN), 3


def scores_and_q(rows):
    pca = PCA(A, svd_solver="full").fit(TRAIN)
    scores = pca.transform(rows)
    return scores, ((rows - pca.inverse_transform(scores)) ** 2).sum(axis=1)


def q_limit(kind, level):
    q = scores_and_q(TRAIN)[1]
    if kind == "box":
        degrees = 2 * q.mean() ** 2 / q.var(ddof=1)
        return q.mean() * stats.chi2.isf(level, degrees) / degrees
    first, second, third = ((PCA().fit(TRAIN).explained_variance_[A:] ** i).sum() for i in (1, 2, 3))
    g, z = 1 - 2 * first * third / (3 * second**2), stats.norm.isf(level)
    return first * (1 + z * g * np.sqrt(2 * second) / first + second * g * (g - 1) / first**2) ** (1 / g)


def test_the_f_test_equals_the_textbook_calculation():
    (own, own_q), (scores, q) = scores_and_q(TRAIN), scores_and_q(NEW)
    free, spread = N - 1 - A, own.std(axis=0, ddof=1)
    class_variance = own_q.sum() / (free * (N - A - 1))
    outside = (scores - scores.clip(own.min(axis=0) - spread / 2, own.max(axis=0) + spread / 2)) / spread
    assert outside.any()
    model = Simca(components=A, rule="f-test", limits="training").fit(TRAIN)
    assert model.distance(NEW) == pytest.approx(q / free / class_variance + (outside**2).sum(axis=1))
    assert model.limit_.accept == pytest.approx(stats.f.ppf(0.95, free, free * (N - A - 1)))


@pytest.mark.parametrize("kind", ["box", "jackson-mudholkar"])
@pytest.mark.parametrize("rule", ["rectangle", "combined"])
def test_the_rules_on_t2_and_q_equal_the_textbook_calculation(rule, kind):
    level = 1 - np.sqrt(0.95) if rule == "rectangle" else 0.05
    scores, q = scores_and_q(NEW)
    t2 = (scores**2 / scores_and_q(TRAIN)[0].var(axis=0, ddof=1)).sum(axis=1)
    parts = t2 / (A * (N**2 - 1) / (N * (N - A)) * stats.f.isf(level, A, N - A)), q / q_limit(kind, level)
    expected = np.maximum(*parts) if rule == "rectangle" else np.hypot(*parts) / np.sqrt(2)
    model = train(TRAIN, Simca(components=A, rule=rule, q_limit=kind, limits="training")).model
    assert [v.ratio for v in model.score(NEW)] == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(
    ("rule", "kind"), [("f-test", "box"), ("rectangle", "box"), ("combined", "jackson-mudholkar")]
)
def test_each_rule_keeps_alpha_and_names_a_new_band(rule, kind):
    model = train(good(300), Simca(rule=rule, q_limit=kind)).model
    assert 0.025 < np.mean([v.verdict == "reject" for v in model.score(good(3000, seed=9))]) < 0.075
    assert all(v.outlier for v in model.score(foreign(10, height=0.3)))
    first, *_ = model.explain(foreign(4))
    assert first.first <= 35 <= first.last


def test_press_equals_leaving_out_one_row_at_a_time():
    press = np.zeros(10)
    for row in range(N):
        pca = PCA(10, svd_solver="full").fit(np.delete(TRAIN, row, axis=0))
        for a in range(10):
            loadings, x = pca.components_[: a + 1], TRAIN[row] - pca.mean_
            press[a] += (((x - loadings.T @ loadings @ x) / (1 - (loadings**2).sum(axis=0))) ** 2).sum()
    model = Simca(preprocess="none").fit(TRAIN)
    assert model.by_components_ == pytest.approx(press)
    # The made-up spectra vary in three peaks and an offset.
    assert model.chosen_["components"] == 4
