"""The regions named for a reject: from the exported graph, through the monitor's own code."""

import numpy as np
import pytest

from made_up import axis, good, peak
from spectrawatch_trainer import Dataset, train


@pytest.mark.parametrize("method", ["consensus", "dd-simca"])
@pytest.mark.parametrize(("points", "width"), [(128, 5), (128, 15), (256, 6), (1024, 15)])
def test_the_first_region_holds_a_new_band_with_its_sign_even_on_a_known_one(method, points, width):
    model = train(Dataset.of(good(200, points), axis(points)), method, report=False).model
    rng, right = np.random.default_rng(0), []
    for spectrum in good(200, points, seed=7):
        place, height = rng.integers(points), rng.choice([-1, -0.04, 0.04, 1])
        first = model.explain(spectrum[None] + height * peak(points, axis(points)[place], width))[0]
        right.append(first.first <= place <= first.last and (first.direction == "higher") == (height > 0))
    assert np.mean(right) >= 0.95
