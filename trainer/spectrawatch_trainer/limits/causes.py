"""What a bundle keeps so that the monitor can name a cause: the reference's signal, and foreign classes."""

import numpy as np
from scipy.ndimage import maximum_filter1d

from spectrawatch.base.arrays import Array
from spectrawatch.model.bundle import Bundle
from spectrawatch.model.foreign import LEAST_LIKENESS, ForeignClass, signatures
from spectrawatch.model.signal_faults import Signal, bends, noise_levels, noisiness, plateau
from spectrawatch_trainer.data.dataset import Dataset
from spectrawatch_trainer.data.sampling import by_chunks, chunks, evenly
from spectrawatch_trainer.data.values import rounded

MOST_ROWS = 500
# The chance that rounding alone gives a good spectrum a top that counts as clipped.
CHANCE_PLATEAU, SHORTEST_PLATEAU = 1e-6, 4
# Another product is often a little rougher than the reference, by its own fine structure.
LEAST_NOISE_FACTOR = 1.5
MOST_CLASSES, MOST_EXAMPLES = 50, 20
# The cosine between signatures that is always a match. A class's own scatter may allow less.
MOST_LIKENESS = 0.97
# A model may explain a weak fault otherwise than a strong one, so a class is also kept at these strengths.
STRENGTHS, MIXED_ROWS = (0.15, 0.3, 0.55, 3), 20


def usual_bends(spectra: Array) -> Array:
    """For each inner point, a bound on the reference's `bends` that its own spikes do not raise."""
    typical = np.quantile(maximum_filter1d(bends(spectra), 5, axis=1), 0.75, axis=0)
    bound: Array = np.maximum(1.5 * typical, max(np.median(typical), 1e-6 * np.abs(spectra).mean()))
    return bound


def clipped_from(spectra: Array) -> int:
    """The fewest points of a level top that count as clipped, where most of these spectra are not."""
    tops = np.array([plateau(spectrum) for spectrum in spectra])
    tops = tops[tops <= 3 * np.median(tops) + 3]
    # Taken as geometric: each further point shares the top with this chance.
    chance = (tops.sum() - len(tops) + 0.5) / (tops.sum() + 1)
    return max(SHORTEST_PLATEAU, int(np.ceil(1 + np.log(CHANCE_PLATEAU) / np.log(chance))))


def noise_factors(spectra: Array) -> tuple[Array, Array]:
    """The usual noise in each segment of the axis, and how many times that each spectrum has."""
    levels = by_chunks(noise_levels, spectra)
    size = sum(np.abs(chunk).sum() for chunk in chunks(spectra)) / spectra.size
    usual = np.maximum(np.median(levels, axis=0), 1e-9 * size)
    return usual, noisiness(levels, usual)


def signal_limits(reference: Array, used: Array, spikes: bool) -> Signal:
    """From raw spectra. `used` marks the points that the model sees; `spikes` is false if it removes them."""
    spectra = reference[evenly(len(reference), MOST_ROWS)][:, used]
    usual, factors = noise_factors(spectra)
    middle, high = np.quantile(factors, [0.5, 0.9])
    ends = np.flatnonzero(np.diff(used, prepend=False, append=False)).tolist()
    return Signal(
        ranges=list(zip(ends[::2], ends[1::2], strict=True)),
        bends=[rounded(bound, 3) for bound in usual_bends(spectra)] if spikes else [],
        plateau=clipped_from(spectra),
        noise=[rounded(level, 3) for level in usual],
        most_noise=round(max(LEAST_NOISE_FACTOR, float(middle + 3 * (high - middle))), 3),
    )


def foreign_classes(
    bundle: Bundle, good: Array, foreign: Dataset, ages: Array | None = None
) -> list[ForeignClass]:
    """Each class of `foreign` of which the bundle rejects any spectrum. A trajectory needs their `ages`."""

    def explained(spectra: Array, at: Array | None = None) -> Array:
        out = bundle.distances(spectra, at) > bundle.file.limits.accept
        contributions = bundle.contributions(spectra, at)
        # A spectrum of absurd size overflows the graph.
        usable: Array = contributions[out & np.isfinite(contributions).all(axis=1)]
        return usable

    known, base = [], good[evenly(len(good), MIXED_ROWS)]
    for name in list(dict.fromkeys(foreign.classes))[:MOST_CLASSES]:
        rows = foreign.classes == name
        if len(own := explained(foreign.spectra[rows], None if ages is None else ages[rows])):
            step = foreign.spectra[rows].mean(axis=0) - good.mean(axis=0)
            mixed = [explained(base + strength * step) for strength in STRENGTHS if ages is None]
            # Where few are rejected, chance is the cause and not the class.
            known.append(_foreign_class(name, own, [each for each in mixed if 2 * len(each) > len(base)]))
    return known


def _foreign_class(name: str, contributions: Array, mixed: list[Array]) -> ForeignClass:
    own = signatures(contributions)
    examples = own[evenly(len(own), MOST_EXAMPLES)]
    likeness = own @ examples.T
    nearest = np.where(likeness < 1 - 1e-9, likeness, 0).max(axis=1)
    least = float(np.clip(1 - 1.5 * (1 - np.quantile(nearest, 0.2)), LEAST_LIKENESS, MOST_LIKENESS))
    examples = np.vstack([examples, own.mean(axis=0), *(signatures(rows).mean(axis=0) for rows in mixed)])
    scaled = 127 * examples / np.maximum(np.abs(examples).max(axis=1, keepdims=True), 1e-300)
    size = rounded(np.median(np.abs(contributions).sum(axis=1)), 3)
    return ForeignClass(name, round(least, 3), size, scaled.round().astype(np.int8).tobytes())
