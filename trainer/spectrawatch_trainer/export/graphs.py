"""From a fitted estimator to its two graphs, which are checked against it before they are written."""

from typing import Any

import numpy as np

from spectrawatch.base.arrays import Array
from spectrawatch.errors import UserError
from spectrawatch.model.bundle import EXPLAIN, MODEL
from spectrawatch.model.runtime import Graph
from spectrawatch_trainer.data.sampling import evenly
from spectrawatch_trainer.export.converters import ByAge, Explanation, register, to_graph
from spectrawatch_trainer.methods.base import OneClassModel

TOLERANCE = 1e-4
# float32 is about twice as fast. It must pass with room to spare, since the probes are only a sample.
PRECISIONS = ((np.float32, TOLERANCE / 2), (np.float64, TOLERANCE))
PROBES = 64
NEAR = 3


def export_graphs(estimator: OneClassModel[Any], reference: Array) -> tuple[dict[str, bytes], dict[str, Any]]:
    """The graphs by file name, in the cheapest precision that agrees with Python, and how well."""
    register(type(estimator))
    probes = _probes(estimator, reference)
    return _checked(estimator, Explanation(estimator), estimator, estimator.distance(probes), probes)


def export_age_graphs(
    model: ByAge, explanation: ByAge, estimator: OneClassModel[Any], spectra: Array, ages: Array
) -> tuple[dict[str, bytes], dict[str, Any]]:
    """The same for a trajectory around `estimator`. The probes are good spectra, at right and wrong ages."""
    register(type(estimator))
    rows, factors = evenly(len(spectra), PROBES), np.array([1, 0.5, 0.8, 1.25, 2])
    probes, at = np.tile(spectra[rows], (len(factors), 1)), np.outer(factors, ages[rows]).ravel()
    return _checked(model, explanation, estimator, model.formula(probes, at)[0], probes, at)


def _checked(
    model: object,
    explanation: object,
    estimator: OneClassModel[Any],
    expected: Array,
    probes: Array,
    ages: Array | None = None,
) -> tuple[dict[str, bytes], dict[str, Any]]:
    points, limit = probes.shape[1], estimator.limit_.accept
    # Far beyond the limit, an error of a few digits more changes no verdict.
    allowed = np.where(expected <= NEAR * limit, limit, 10 * expected)
    for dtype, tolerance in PRECISIONS if estimator.smooth else PRECISIONS[1:]:
        with np.errstate(over="ignore"):
            graph = to_graph(model, points, dtype)
            error = float(np.max(np.abs(Graph(graph)(probes, ages)[0] - expected) / allowed))
        if error <= tolerance:
            explain = to_graph(explanation, points, dtype)
            Graph(explain)(probes[:1], 0)
            return {MODEL: graph, EXPLAIN: explain}, {
                "precision": dtype.__name__,
                "error": float(f"{error:.1e}"),
            }
    raise UserError(
        f"the exported graph differs from the fitted model by {error:.2g} of the limit, where {TOLERANCE:g} "
        "is allowed, so no bundle was written; try other preprocessing or fewer components"
    )


def _probes(estimator: OneClassModel[Any], reference: Array) -> Array:
    """Reference rows, and the same rows pushed outwards until they lie around the limit."""
    rng = np.random.default_rng(0)
    rows = reference[evenly(len(reference), PROBES)]
    outwards = rows - rows.mean(axis=0)
    directions = np.vstack([outwards, rng.normal(size=rows.shape) * outwards.std(axis=0)])
    starts = np.vstack([rows, rows])
    # Reflectance must stay positive, or it has no absorbance.
    floor = np.where(reference.min(axis=0) > 0, reference.min(axis=0) / 2, -np.inf)
    log_step = np.full((len(starts), 1), -2.0)
    for change in (4, 2, 1, 0.5, 0.25):
        inside = estimator.predict(np.maximum(starts + np.exp(log_step) * directions, floor))
        log_step += change * inside[:, None]
    return np.vstack([rows, np.maximum(starts + np.exp(log_step) * directions, floor)])
