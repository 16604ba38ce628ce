"""From a recipe, or a user's own estimator or pipeline, to an unfitted method that can be exported."""

from collections.abc import Iterator
from typing import Any

from sklearn.base import BaseEstimator, clone, is_outlier_detector
from sklearn.pipeline import Pipeline

from spectrawatch.axis import Axis
from spectrawatch.errors import UserError
from spectrawatch_trainer.methods import method_class
from spectrawatch_trainer.methods.base import OneClassModel
from spectrawatch_trainer.methods.detector import Detector, seeded
from spectrawatch_trainer.preprocessing.formulas import FORMULAS, require_formula
from spectrawatch_trainer.preprocessing.steps import make_steps, split
from spectrawatch_trainer.training.recipe import Recipe


def make_estimator(recipe: Recipe, axis: Axis, prototype: Any = None) -> OneClassModel[Any]:
    """The recipe's method, or the user's `prototype`, with the recipe's parameters checked and set."""
    estimator = method_class(recipe.method)() if prototype is None else _adopt(prototype)
    parameters, known = recipe.method_parameters(), estimator.get_params()
    if unknown := sorted(set(parameters) - set(known)):
        raise UserError(f"{estimator.name} has no parameter {unknown[0]!r}; it has {', '.join(known)}")
    if isinstance(prototype, Pipeline) and "preprocess" in parameters:
        raise UserError("`preprocess` would replace the pipeline's own steps; put them all in the pipeline")
    estimator.set_params(**parameters).check_parameters()
    for step in make_steps(estimator.steps_for(axis), axis):
        if type(step) in FORMULAS:
            require_formula(step)
        else:
            _require_converter(step, "preprocessing step")
    if isinstance(estimator, Detector):
        _require_converter(estimator.detector, "detector")
    return estimator


def _adopt(prototype: Any) -> OneClassModel[Any]:
    """A pipeline's steps move inside the method, so that they are fitted again in every fold."""
    *steps, last = _flatten(prototype)
    if not (isinstance(last, BaseEstimator) and is_outlier_detector(last)):
        raise UserError(
            f"{type(last).__name__} is no outlier detector; give a method's name, or an estimator or a "
            "pipeline that ends in one, such as IsolationForest or LocalOutlierFactor"
        )
    estimator = clone(last) if isinstance(last, OneClassModel) else Detector(detector=clone(last))
    if steps:
        own = estimator.default_steps if estimator.preprocess is None else estimator.preprocess
        estimator.preprocess = [*(seeded(clone(step)) for step in steps), *split(own)]
    return estimator


def _flatten(estimator: Any) -> Iterator[Any]:
    if isinstance(estimator, Pipeline):
        for _, step in estimator.steps:
            yield from _flatten(step)
    elif estimator not in (None, "passthrough"):
        yield estimator


def _require_converter(estimator: Any, role: str) -> None:
    from spectrawatch_trainer.tracing.embedding import require_converter  # skl2onnx is slow to import

    require_converter(estimator, role)
