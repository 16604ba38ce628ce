"""Spectra whose broad shape is not that of the product. The rows are `binned` to `SHAPE_POINTS`."""

import numpy as np

from spectrawatch.base.arrays import Array
from spectrawatch_trainer.data.sampling import sample_rows
from spectrawatch_trainer.learners.majority import concentrated, majority, nearer_half
from spectrawatch_trainer.learners.pca import MOST_AUTOMATIC, Pca, fit_pca
from spectrawatch_trainer.limits.outliers import most_outliers
from spectrawatch_trainer.limits.strays import MOST_SAMPLED, Strays, far_above

SHAPE_POINTS = 64
# The mean of centred spectra is under this share of the usual spectrum. Empty rows leave it at least a half.
CENTRED = 0.3
# Distances between shapes of length 1. The first is a correlation of 0.9, the second one of 0.7.
# Kinds of one good tablet were found 0.31 apart, and 17 times as far as their own spectra lie apart.
OTHER_KIND, OTHER_MATERIAL = 0.45, 0.77
# Such a row is also this many times as far out as the median of the majority.
APART = 9
# In multiples of the usual strength of the bands.
DIM, STRONG = 0.75, 4
# The shape of a dimmed spectrum changes by less than this share of its loss of log strength.
DIM_CHANGE = 0.5
# As a share of the signal: a change in directions in which the product never varied. Three months of a
# sugar plant, new harvests, a new supplier and the kinds of that tablet reached 0.03.
OTHER_BANDS = 0.08
# Such bands are also this many times the usual distance between shapes. Fewer rows than the second figure
# show too few of the ways in which the product varies, so the bands must be larger in proportion.
BANDS_APART, ROWS_TO_SHOW_VARIATION = 3, 30
# An irregular spectrum leaves this many times the usual residual. Fewer rows than the second figure give
# too few components to take in the kinds of a good product.
IRREGULAR, ROWS_TO_SHOW_KINDS = 2.5, 40


def is_centred(spectra: Array) -> bool:
    """Whether these are differences from their mean, which have no shape or strength in common."""
    lengths = np.linalg.norm(spectra, axis=1)
    return bool(np.linalg.norm(spectra.mean(axis=0)) < CENTRED * np.median(lengths))


def unlike_spectra(rows: Array, unscaled: Array) -> list[Strays]:
    """The spectra whose shape or strength is far from that of the majority, baselines aside.

    `unscaled` are the same without a scatter correction, which restores a dim spectrum's bands only by
    raising its noise.
    """
    core, unlike = _unlikeness(rows)
    usual, few = APART * np.median(unlike[core]), most_outliers(len(rows))
    dim = _dim(_shapes(unscaled)[1], unlike - np.median(unlike[core]))
    strength = _shapes(rows)[1]
    strength -= np.median(strength[core])
    strong = ~dim & (strength > max(np.log(STRONG), APART * np.median(abs(strength[core]))))
    other = ~dim & ~strong & (unlike > max(OTHER_MATERIAL, usual))
    between = ~dim & ~strong & ~other & (unlike > max(OTHER_KIND, usual))
    found = [
        Strays(dim, "their bands are much weaker, as from a partly or wholly empty belt or a fouled window"),
        # Many strong spectra may be the product, and the majority an empty belt.
        Strays(strong, f"their bands are over {STRONG} times as strong", strong.sum() > few),
        Strays(other, "their shape is that of another material"),
    ]
    # A separate group of this sort may be good product. Beside gaps in the stream, they are its edges.
    if between.sum() > few and np.median(unlike[between]) > 1.5 * np.max(unlike[unlike <= usual]):
        found.append(Strays(between, "they form a group of a clearly different shape", doubtful=True))
    elif (other | (dim & (unlike > OTHER_KIND))).any():
        found.append(
            Strays(between, "their shape lies between the product's and that of the others left out")
        )
    return found


def _dim(strength: Array, change: Array) -> Array:
    """The mask of the dim spectra, from their log `strength` and their `change` of shape."""
    # Few rows may all lie close by chance, so their loss of strength must be larger in proportion.
    dim = far_above(-strength, DIM ** -max(ROWS_TO_SHOW_VARIATION / len(strength), 1))
    loss = np.median(strength[~dim]) - strength
    partly = dim & (loss < np.log(STRONG))
    # Dimming keeps the shape. Bands that grow as a reaction goes on do not.
    if partly.any() and np.median(change[partly] / loss[partly]) > DIM_CHANGE:
        dim &= ~partly
    return dim


def banded_spectra(rows: Array) -> Strays:
    """The spectra with strong bands that the majority lacks. Many of them may be a second good product."""
    core, unlike = _unlikeness(rows)
    least = OTHER_BANDS * max(ROWS_TO_SHOW_VARIATION / len(core), 1)
    least = max(least, BANDS_APART * np.median(unlike[core]))
    # A row with a little of such a band would pass it off as the product's own variation.
    if len(pca := _main_variation(rows)):
        core = nearer_half(concentrated(pca.project(rows)[0], core))
    shares = new_bands(rows[core], rows)
    # In a product with no bands, such as a clear solvent, noise alone is a large share of the signal.
    banded = shares > max(least, BANDS_APART * np.median(shares[core]))
    return Strays(banded, "they have bands that the others lack", banded.sum() > most_outliers(len(rows)))


def irregular_spectra(rows: Array) -> Strays:
    """Spectra that depart from the rest each in a way of its own, if they are too many to be its tail.

    Kinds of the product differ in a few ways, which its main components take in.
    """
    found = np.zeros(len(rows), bool)
    while len(rows) >= ROWS_TO_SHOW_KINDS and 2 * found.sum() < len(rows):
        sizes = np.linalg.norm(_main_variation(rows[~found]).project(rows)[1], axis=1)
        more = ~found & far_above(np.log(sizes + 1e-6 * rows.std()), IRREGULAR)
        if not more.any():
            break
        found |= more
    found &= 2 * found.sum() > most_outliers(len(rows))
    return Strays(found, "each departs from the rest in a way of its own, as from foreign bodies")


def new_bands(product: Array, rows: Array, components: int = MOST_AUTOMATIC) -> Array:
    """How much of each row the `product` and its main variation do not explain, as a share of the signal.

    Baseline and path length change with the sample's presentation, whatever the product.
    """
    mean, count = product.mean(axis=0), min(components, max(min(len(product) // 4, rows.shape[1] // 2), 1))
    known = [_baselines(len(mean)), mean[:, None] / (abs(mean).max() or 1)]
    directions = np.linalg.qr(np.hstack(known + ([fit_pca(product, count).loadings] if count else [])))[0]
    offsets = rows - mean
    shares: Array = (offsets - offsets @ directions @ directions.T).std(axis=1) / (mean.std() or np.inf)
    return shares


def _main_variation(rows: Array) -> Pca:
    components = min(MOST_AUTOMATIC, len(rows) // 8, rows.shape[1] // 2)
    return fit_pca(rows[sample_rows(len(rows), MOST_SAMPLED)], components)


def _unlikeness(rows: Array) -> tuple[Array, Array]:
    """The numbers of the majority, and the distance of each row's shape from theirs."""
    shapes, strength = _shapes(rows)
    core = majority(np.column_stack([shapes, strength / 4]))
    return core, np.linalg.norm(shapes - np.median(shapes[core], axis=0), axis=1)


def _baselines(points: int) -> Array:
    """An orthonormal offset and slope, [points, 2]."""
    basis: Array = np.linalg.qr(np.vander(np.linspace(-1, 1, points), 2))[0]
    return basis


def _shapes(rows: Array) -> tuple[Array, Array]:
    """The bands of each row scaled to length 1, and the log of the length that they had."""
    baselines = _baselines(rows.shape[1])
    bands = rows - rows @ baselines @ baselines.T
    size = np.maximum(np.linalg.norm(bands, axis=1), 1e-12 * abs(rows).max() + 1e-300)
    return bands / size[:, None], np.log(size)
