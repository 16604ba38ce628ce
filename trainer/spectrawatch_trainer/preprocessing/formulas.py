"""What each fitted step computes, in numpy that can be traced to ONNX. Tests hold them to the library's."""

from collections.abc import Callable

import numpy as np
from chemotools.baseline import PolynomialCorrection
from chemotools.feature_selection import IndexSelector, RangeCut
from chemotools.physics import IntensityConversion
from chemotools.scale import NormScaler
from chemotools.scatter import (
    ExtendedMultiplicativeScatterCorrection,
    MultiplicativeScatterCorrection,
    StandardNormalVariate,
)
from sklearn.preprocessing import StandardScaler

from spectrawatch.base.arrays import Array
from spectrawatch.errors import UserError
from spectrawatch_trainer.preprocessing.filters import FILTERS, moving_filter
from spectrawatch_trainer.preprocessing.raman import Baseline, Despike
from spectrawatch_trainer.preprocessing.steps import Autoscale, Step


def _select(step: Step, x: Array) -> Array:
    kept = step.get_support(indices=True)
    return x[:, kept[0] : kept[-1] + 1] if (np.diff(kept) == 1).all() else x[:, kept]


def _absorbance(_: Step, x: Array) -> Array:
    result: Array = np.log(x) / -np.log(10)
    return result


def _normalise(step: Step, x: Array) -> Array:
    power = step.l_norm
    length = np.sqrt(np.vecdot(x, x)) if power == 2 else (abs(x) ** power).sum(axis=1) ** (1 / power)
    result: Array = x / length[:, None]
    return result


def _snv(_: Step, x: Array) -> Array:
    centred = x - x.mean(axis=1, keepdims=True)
    result: Array = centred / np.sqrt(np.vecdot(centred, centred) / x.shape[1])[:, None]
    return result


def _scatter(x: Array, terms: Array, weights: Array, reference: int) -> Array:
    """Fit `terms` by weighted least squares, remove all but the reference, and divide by its factor."""
    sizes = np.linalg.norm(terms, axis=0)
    solve = (np.linalg.pinv(terms / sizes * weights[:, None]) * weights).T / sizes
    others = np.arange(terms.shape[1]) != reference
    result: Array = (x - x @ solve[:, others] @ terms[:, others].T) / (x @ solve[:, [reference]])
    return result


def remove_polynomial(x: Array, order: int, anchors: Array | None = None) -> Array:
    """Subtract the polynomial that best fits the `anchors` (all points by default)."""
    terms = np.polynomial.legendre.legvander(np.linspace(-1, 1, x.shape[1]), order)
    anchors = np.arange(x.shape[1]) if anchors is None else anchors
    solve = np.zeros_like(terms)
    np.add.at(solve, anchors, np.linalg.pinv(terms[anchors]).T)
    result: Array = x - x @ solve @ terms.T
    return result


def _autoscale(step: Step, x: Array) -> Array:
    centred = x - step.mean_ if step.with_mean else x
    return centred / step.scale_ if step.with_std else centred


FORMULAS: dict[type, Callable[[Step, Array], Array]] = {
    IndexSelector: _select,
    RangeCut: _select,
    IntensityConversion: _absorbance,
    StandardNormalVariate: _snv,
    MultiplicativeScatterCorrection: lambda step, x: _scatter(x, step.A_, step.weights_, 0),
    ExtendedMultiplicativeScatterCorrection: lambda step, x: _scatter(
        x, step.A_, step.weights_.ravel(), step.order + 1
    ),
    **dict.fromkeys(FILTERS, moving_filter),
    PolynomialCorrection: lambda step, x: remove_polynomial(x, step.order, np.asarray(step.indices_)),
    Despike: Despike.transform,
    Baseline: Baseline.transform,
    NormScaler: _normalise,
    Autoscale: _autoscale,
    StandardScaler: _autoscale,
}
# These learn from the reference rows, so they are fitted again in every fold.
LEARNING = (MultiplicativeScatterCorrection, ExtendedMultiplicativeScatterCorrection, StandardScaler, Despike)


def require_formula(step: Step) -> None:
    """Refuse settings that the step's formula lacks, before any time is spent on fitting."""
    name = type(step).__name__
    if isinstance(step, IntensityConversion) and not step.output_unit.endswith("absorbance"):
        raise UserError(f"the preprocessing step {name} has an ONNX converter only towards absorbance")
    if getattr(step, "window_length", 1) % 2 == 0:
        raise UserError(f"the preprocessing step {name} has an ONNX converter only for an odd window")
