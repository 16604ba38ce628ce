import pytest
from scipy.stats import betabinom

from spectrawatch.lots.conclusion import conclude, explained_rejects
from spectrawatch.lots.rows import Gap
from spectrawatch.lots.tally import Tally


def tally(readings=200, rejected=0, alpha=0.01, **more):
    usual = {"expected": alpha * readings, "reference": 199, "budget": 100_000}
    return Tally(accepted=readings - rejected, rejected=rejected, **usual | more)


@pytest.mark.parametrize("alpha", [0.01, 0.05])
@pytest.mark.parametrize("readings", [1, 3, 60, 200, 5000])
def test_the_explained_rejects_are_the_beta_binomial_quantile_at_the_budget(readings, alpha):
    most = betabinom.isf(min(readings / 100_000, 0.01), readings, 200 * alpha, 200 * (1 - alpha))
    assert explained_rejects(tally(readings, alpha=alpha)) == most
    explained = "incomplete" if 2 * most > readings else "conforms"
    assert conclude(tally(readings, int(most), alpha)).conclusion == explained
    if most < readings:
        assert conclude(tally(readings, int(most) + 1, alpha)).conclusion == "does_not_conform"


def test_a_long_lot_conforms_at_a_rate_that_the_limit_s_own_uncertainty_explains():
    assert conclude(tally(10**7, 150_000)).conclusion == "conforms"
    assert conclude(tally(10**7, 500_000)).conclusion == "does_not_conform"


@pytest.mark.parametrize(
    ("more", "conclusion"),
    [
        ({"decisive": 1, "missing": 5}, "does_not_conform"),
        ({"under_alarm": 40, "at_peak": 25}, "does_not_conform"),
        ({"under_alarm": 1, "rejected_under_alarm": 1}, "does_not_conform"),
        ({"under_alarm": 9, "rejected_under_alarm": 1, "at_peak": 2}, "conforms"),
        ({"missing": 1}, "incomplete"),
        ({"data_alarm": True}, "incomplete"),
        ({"gaps": [Gap("silence", 0, 1)]}, "incomplete"),
        ({"invalid": 1, "reasons": {"no_model": 1}}, "incomplete"),
        ({"invalid": 1, "reasons": {"flat": 1}}, "conforms"),
        ({"invalid": 100, "reasons": {"clipped": 100}}, "incomplete"),
        ({"invalid": 100, "reasons": {"no_sample": 100}}, "conforms"),
    ],
)
def test_a_fault_comes_first_and_then_anything_unwatched(more, conclusion):
    assert conclude(tally(200, 1, **more)).conclusion == conclusion


def test_a_lot_of_which_nothing_was_judged_never_conforms():
    assert conclude(Tally(invalid=3, reasons={"no_sample": 3})).conclusion == "incomplete"
