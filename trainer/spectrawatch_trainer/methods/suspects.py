"""The few reference rows that lie far from the rest. One test finds them, whichever method is fitted."""

import numpy as np

from spectrawatch.base.arrays import Array
from spectrawatch_trainer.data.sampling import FEWEST_ROWS, binned, sample_rows
from spectrawatch_trainer.learners.kinds import find_kinds
from spectrawatch_trainer.learners.pca import fit_pca
from spectrawatch_trainer.limits.outliers import most_outliers, outlying, outlying_batch
from spectrawatch_trainer.methods.consensus_members import (
    BINS,
    FLOOR,
    Members,
    Settings,
    View,
    Vote,
    usual_components,
)
from spectrawatch_trainer.methods.reference_rows import Reference, in_row_order
from spectrawatch_trainer.preprocessing.steps import Autoscale

# The chance that a clean reference has a row named as a suspect.
SUSPECT_CHANCE = 0.001
MOST_FITTED = 400


def find_suspects(reference: Reference) -> Array:
    """The mask of the outliers: at most a tenth of the rows, and one small batch.

    Each is judged by the default model's distances, from a fit without its fold.
    """
    rows, spectral = reference.compared, reference.spectral
    if not spectral:
        rows = Autoscale().fit_transform(rows)
    if rows.shape[1] > 2 * BINS:
        rows = binned(rows, BINS)
    components = usual_components(len(rows), reference.folds.smallest_fit, rows.shape[1])
    # Similar outliers mask each other, so score all candidates against a fit without them.
    core = _core(rows, reference.kind, spectral, components)
    settings, parts = Settings.choose(_sample(rows[core]), spectral, components), []
    for held in reference.folds.masks():
        # With two groups, the candidates can be most of the one that is left.
        fitted = core & ~held if (core & ~held).sum() > components + 1 else ~held
        parts.append(Members.fit(_sample(rows[fitted]), settings).distances(rows[held]))
    distances, unit = in_row_order(reference, parts), reference.folds.unit
    logs = _from_own_kind(np.log(Vote.estimate(distances[core], unit.max() + 1)(distances)), reference.kind)
    suspect: Array = outlying(logs, SUSPECT_CHANCE) | outlying_batch(logs, unit, SUSPECT_CHANCE)
    return suspect


def _core(rows: Array, kind: Array, spectral: bool, components: int) -> Array:
    """The mask of all rows but a tenth: one small cluster, and those farthest along some component."""
    views = [rows]
    if spectral:
        view = View.of_spectra(rows.shape[1])
        views.append(view.slopes(view.bins(rows)))
    scores = np.hstack([view @ fit_pca(_sample(view), components).loadings for view in views])
    offsets = abs(_from_own_kind(scores, kind))
    typical = np.maximum(np.median(offsets, axis=0), FLOOR * offsets.max())
    sizes, few = (offsets / typical).max(axis=1), most_outliers(len(rows))
    # With nearly that many alike, one would stay behind and hide the others.
    if (clusters := find_kinds(rows, max(few // 2, FEWEST_ROWS))) and len(clusters) == 2:
        cluster = clusters(rows)
        sizes[np.bincount(cluster)[cluster] <= few] = np.inf
    core = np.ones(len(rows), bool)
    core[np.argsort(-sizes)[:few]] = False
    return core


def _from_own_kind(values: Array, kind: Array) -> Array:
    medians = np.array([np.median(values[kind == each], axis=0) for each in range(kind.max() + 1)])
    offsets: Array = values - medians[kind]
    return offsets


def _sample(rows: Array) -> Array:
    return rows[sample_rows(len(rows), MOST_FITTED)]
