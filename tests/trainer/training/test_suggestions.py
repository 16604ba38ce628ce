import numpy as np

from made_up import axis, good, peak
from spectrawatch_trainer import Dataset, train


def notes(spectra, **settings):
    data = Dataset.of(spectra, axis(spectra.shape[1]))
    return " ".join(train(data, "dd-simca", report=False, **settings).classes[0].notes)


def test_routine_spikes_call_for_despike_unless_it_is_in_use():
    spectra = good(60)
    assert "despike" not in notes(spectra)
    spectra[np.arange(0, 60, 10), np.arange(10, 70, 10)] += 2
    assert "10% of the reference spectra have a spike" in notes(spectra)
    assert "despike" not in notes(spectra, preprocess="despike")


def test_lines_on_a_varying_background_call_for_a_baseline_step():
    rng, lines = np.random.default_rng(0), peak(300, 1300, 8) + peak(300, 1700, 6)
    spectra = lines + rng.normal(0, 0.01, (40, 300))
    assert "baseline" not in notes(spectra)
    assert "`baseline`" in notes(spectra + rng.uniform(1, 5, (40, 1)) * peak(300, 1200, 500))
