import json

import numpy as np
import pytest

from made_up import axis, foreign, good
from spectrawatch.line.scoring import score
from spectrawatch.line.settings import LineSettings
from spectrawatch.model import Model
from spectrawatch.readings.decoder import Decoder
from spectrawatch.readings.settings import Presence


def verdicts(path, readings, line_product=None, **settings):
    line = LineSettings(topic="t", model=path, **settings)
    decoded, _ = Decoder(line).decode(json.dumps(readings, default=np.ndarray.tolist).encode())
    return [verdict for verdict, _, _ in score(decoded, Model.open(path), line, line_product)]


def test_a_reversed_or_finer_axis_gives_the_same_verdict_and_a_short_one_is_invalid(model):
    row, own = good(1)[0], axis(96)
    finer = np.sort(np.concatenate([own, own[:-1] + 3, [990]]))
    *same, short = verdicts(
        model,
        [
            {"spectrum": row},
            {"spectrum": row, "axis": own},
            {"spectrum": row[::-1], "axis": own[::-1]},
            {"spectrum": np.interp(finer, own, row), "axis": finer},
            {"spectrum": row[5:], "axis": own[5:]},
        ],
    )
    assert [verdict.ratio for verdict in same] == pytest.approx([same[0].ratio] * 4, 1e-4)
    assert short.reason == "wrong_axis"


def test_no_reading_changes_the_verdict_of_another(model):
    first, second = ({"spectrum": row} for row in good(2))
    mixed = verdicts(model, [first, {"spectrum": [np.nan] * 96}, {}, {"spectrum": [1, 2]}, second])
    assert [verdict.reason for verdict in mixed] == [None, "non_finite", "no_spectrum", "wrong_length", None]
    alone = [verdicts(model, [reading])[0].ratio for reading in (first, second)]
    assert [mixed[0].ratio, mixed[-1].ratio] == pytest.approx(alone, 1e-4)


def test_reflectance_is_never_accepted_by_a_model_of_absorbance(model):
    assert {v.verdict for v in verdicts(model, [{"spectrum": 10**-row} for row in good(20)])} == {"reject"}


def test_a_weak_spectrum_is_an_empty_belt_but_a_dark_one_is_a_fault(model):
    readings = [{"spectrum": good(1)[0] * gain} for gain in (1, 0.01, 0)]
    found = verdicts(model, readings, presence=Presence(min_mean=0.1))
    assert [verdict.reason for verdict in found] == [None, "no_sample", "flat"]


@pytest.mark.parametrize(
    ("named", "of_line", "identify", "expected"),
    [
        ("spiked", "plain", False, "accept"),
        ("plain", "spiked", False, "reject"),
        (None, "plain", False, "reject"),
        (None, None, False, "invalid"),
        ("unheard of", "spiked", False, "invalid"),
        (None, None, True, "accept"),
        ("unheard of", None, True, "accept"),
        ("plain", None, True, "reject"),
    ],
)
def test_the_product_names_the_class_that_must_accept(two_classes, named, of_line, identify, expected):
    reading = {"spectrum": foreign(50).mean(axis=0), "product": named}
    (verdict,) = verdicts(two_classes, [reading], of_line, identify=identify)
    assert (verdict.verdict, verdict.classes) == (expected, None if expected == "invalid" else ["spiked"])
