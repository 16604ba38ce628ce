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
    assert "step baseline" in notes(spectra + rng.uniform(1, 5, (40, 1)) * peak(300, 1200, 500))


def test_a_steep_start_of_a_smooth_spectrum_is_no_line():
    rng, rise = np.random.default_rng(0), 1 / (1 + np.exp((1080 - axis(300)) / 18))
    emission = rise * peak(300, 1400, 300)
    assert "baseline" not in notes(rng.uniform(1, 2, (40, 1)) * emission + rng.normal(0, 0.002, (40, 300)))
