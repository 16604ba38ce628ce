import pytest

from spectrawatch.alarms.quality_rule import ChartState, Cusum
from spectrawatch.lots.blame import blamed_lot


@pytest.mark.parametrize(
    ("levels", "blamed"),
    [
        ([("A", 0.9), ("B", 1)], "A"),
        ([(None, 0.9), ("B", 1)], ""),
        ([("A", 0.5), ("B", 1)], None),
        ([("A", 0.9), ("B", 0.1), ("B", 1)], None),
        ([("A", 0.9), ("B", 0), ("B", 0.9), ("B", 1)], None),
        ([("A", 0.3), ("B", 0.25), ("A", 0.6), ("B", 0.5), ("A", 0.95), ("B", 1)], "A"),
    ],
)
def test_an_alarm_counts_against_the_lot_that_gave_most_of_its_evidence(levels, blamed):
    shares = {}
    found = [blamed_lot(shares, ChartState(level >= 1, level), False, None, lot) for lot, level in levels]
    assert found == [None] * (len(levels) - 1) + [blamed]


def test_another_product_s_evidence_takes_no_blame_from_a_lot():
    shares, sums = {}, {"plain": Cusum(0.9)}
    blamed_lot(shares, ChartState(False, 0.9, sums=sums), False, "plain", "A")
    sums["spiked"] = Cusum(1, True)
    assert blamed_lot(shares, ChartState(True, 1, sums=sums), False, "spiked", "B") is None
