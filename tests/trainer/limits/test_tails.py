import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import yeojohnson_llf

from spectrawatch_trainer.limits.tails import POWERS, Limit, _power, covering, fitted_tail, thin_data_warnings


def limit(distances, alpha=0.05, units=None):
    return fitted_tail(distances, np.arange(len(distances)) if units is None else units)(np.array([alpha]))[0]


@pytest.mark.parametrize("alpha", [0.2, 0.05, 0.01])
@pytest.mark.parametrize(
    "draw",
    [
        lambda rng, size: rng.lognormal(0, 0.5, size),
        lambda rng, size: rng.chisquare(6, size),
        lambda rng, size: 1 / rng.chisquare(12, size),
    ],
    ids=["no skew", "short tail", "long tail"],
)
def test_the_limit_follows_alpha_whatever_the_skew(draw, alpha):
    rng = np.random.default_rng(0)
    new = draw(rng, 50_000)
    rate = np.mean([(new > limit(draw(rng, 400), alpha)).mean() for _ in range(30)])
    assert rate == pytest.approx(alpha, rel=0.45)


def test_many_rows_from_few_batches_count_as_little_evidence():
    rng, units = np.random.default_rng(0), np.repeat(np.arange(5), 40)
    new = np.exp(rng.normal(size=20_000) + rng.normal(0, 0.5, 20_000))
    samples = np.exp(rng.normal(size=(200, 5))[:, units] + rng.normal(0, 0.5, (200, 200)))
    as_rows, as_batches = (
        np.mean([(new > limit(sample, units=known)).mean() for sample in samples]) for known in (None, units)
    )
    assert as_batches < 1.5 * 0.05 < as_rows


def test_a_blunder_does_not_move_the_limit():
    distances = np.random.default_rng(0).lognormal(0, 0.3, 40)
    assert limit(np.r_[distances, 1e3, 1e9]) == pytest.approx(limit(distances))


@given(st.lists(st.floats(1e-20, 1e20), min_size=5, max_size=40), st.integers(1, 5))
def test_any_distances_give_a_rising_table(distances, size):
    tail = fitted_tail(np.array(distances), np.arange(len(distances)) // size)
    table = Limit.from_tail(tail, 0.05, len(distances))
    assert 0 < table.accept <= table.outlier < np.inf
    assert (np.diff(table.distance) > 0).all()
    assert (np.diff(table.z) >= 0).all()


def test_thin_data_is_told_how_much_more_is_needed():
    (few_rows,) = thin_data_warnings(0.01, np.arange(40))
    (few_groups,) = thin_data_warnings(0.05, np.arange(60) // 20)
    assert "add at least 59 more" in few_rows
    assert few_groups.startswith("3 groups")
    assert "at least 2 more" in few_groups
    assert thin_data_warnings(0.05, np.arange(19)) == []


def test_a_limit_covers_an_unusual_week_of_known_good_product():
    logs = np.random.default_rng(0).normal(size=100)
    usual, mixed = np.exp(logs), np.exp(logs + 6 * (np.arange(100) < 14))
    shares = np.array([0.5, 0.05, 0.001])
    tail = fitted_tail(usual, np.arange(100))
    assert covering(tail, usual, 0.05)(shares).tolist() == tail(shares).tolist()
    middle, accept, far = covering(tail, mixed, 0.05)(shares)
    # Of 100 rows, a right limit leaves at most 7 beyond it four times in five.
    assert (mixed > accept * (1 + 1e-9)).sum() == 7
    assert middle == pytest.approx(tail(shares)[0])
    assert far > accept


@pytest.mark.parametrize("skew", [-0.4, -0.1, 0.01, 0.2, 0.6])
def test_the_power_that_removes_skew_is_the_likeliest_by_scipy(skew):
    values = np.expm1(skew * np.random.default_rng(0).normal(size=200)) / skew
    best = max(POWERS, key=lambda power: yeojohnson_llf(power, values))
    assert _power(values) == pytest.approx((1 + best) / 2)
