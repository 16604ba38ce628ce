import numpy as np

from made_up import axis, foreign, good
from spectrawatch.axis import Axis
from spectrawatch_trainer.training.thinning import varied


def test_a_rare_kind_outlasts_years_of_thinning():
    spectra, rare = np.vstack([foreign(20), good(180)]), np.arange(200) < 20
    for week in range(50):
        spectra, rare = np.vstack([spectra, good(100, seed=week + 5)]), np.r_[rare, np.zeros(100, bool)]
        kept = varied(spectra, Axis(tuple(axis(96))), 200)
        spectra, rare = spectra[kept], rare[kept]
    assert len(spectra) == 200
    assert rare.sum() >= 15
