"""From a recipe, or a user's own estimator or pipeline, to an unfitted method that can be exported."""

from typing import Any

from sklearn.base import clone
from sklearn.pipeline import Pipeline

from spectrawatch.axis import Axis
from spectrawatch.errors import UserError
from spectrawatch_trainer.methods import method_class
from spectrawatch_trainer.methods.base import OneClassModel
from spectrawatch_trainer.preprocessing.formulas import require_formula
from spectrawatch_trainer.preprocessing.names import make_steps, split
from spectrawatch_trainer.recipe import Recipe


def make_estimator(recipe: Recipe, axis: Axis, prototype: Any = None) -> OneClassModel[Any]:
    estimator = method_class(recipe.method)() if prototype is None else _adopt(prototype)
    parameters, known = recipe.method_parameters(), estimator.get_params()
    if unknown := sorted(set(parameters) - set(known)):
        raise UserError(f"{estimator.name} has no parameter {unknown[0]!r}; it has {', '.join(known)}")
    estimator.set_params(**parameters).check_parameters()
    for step in make_steps(estimator.steps_for(axis), axis):
        require_formula(step)
    return estimator


def _adopt(prototype: Any) -> OneClassModel[Any]:
    """A pipeline's steps move inside the method, so that they are fitted again in every fold."""
    if not isinstance(prototype, Pipeline):
        estimator: OneClassModel[Any] = clone(prototype)
        return estimator
    *steps, last = (step for _, step in prototype.steps if step not in (None, "passthrough"))
    estimator = _adopt(last)
    own = estimator.default_steps if estimator.preprocess is None else estimator.preprocess
    estimator.preprocess = [*steps, *split(own)] if steps else estimator.preprocess
    return estimator
