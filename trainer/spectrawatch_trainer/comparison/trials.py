"""One method on one split."""

import math
import time
import warnings
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
from sklearn.metrics import roc_auc_score

from spectrawatch.base.arrays import Array
from spectrawatch.errors import UserError
from spectrawatch.model.verdict import ACCEPT
from spectrawatch_trainer.comparison.baselines import BASELINES, Baseline
from spectrawatch_trainer.data.dataset import Dataset
from spectrawatch_trainer.limits.rates import Rate
from spectrawatch_trainer.methods import method_class
from spectrawatch_trainer.methods.base import OneClassModel, is_spectral
from spectrawatch_trainer.preprocessing.chain import Chain
from spectrawatch_trainer.preprocessing.steps import make_steps
from spectrawatch_trainer.training.recipe import Recipe
from spectrawatch_trainer.training.run import train_classes

TIMED_ROWS = 128
MOST_WITHHELD = 8


class Key(NamedTuple):
    """A figure, on held-out rows unless its name starts with `training_`; of one foreign class, or of all."""

    figure: str
    foreign: str = ""


Figures: TypeAlias = dict[Key, float]


@dataclass(frozen=True)
class Trial:
    """`fitting` and `held` number the rows on the two sides of the split."""

    method: str
    fitting: Array
    held: Array


def run_trial(
    data: Dataset, reference: str, recipe: Recipe, calibration: Dataset | None, trial: Trial
) -> Figures | str:
    """The figures, or why there are none."""
    fitting, held = data.take(trial.fitting), data.take(trial.held)
    try:
        if trial.method in BASELINES:
            return _discriminant(trial.method, fitting, held, reference, recipe)
        return _one_class(trial.method, fitting, held, reference, recipe, calibration)
    except Exception as error:  # whatever stops one method, the others' figures are still wanted
        return str(error) or repr(error)


def false_rejects(data: Dataset, recipe: Recipe, calibration: Dataset | None, method: str) -> Rate | None:
    """The rate that `train` states for this method on `data`; None if it has no such model."""
    if method in BASELINES:
        return None
    try:
        return (
            train_classes(data, _recipe_of(method, recipe), calibration=calibration).classes[0].false_rejects
        )
    except Exception:  # the splits meet the same refusal, and report it
        return None


def _recipe_of(method: str, recipe: Recipe) -> Recipe:
    settings = {
        "method": method,
        "parameters": recipe.parameters if method == recipe.method else {},
        "components": recipe.components if hasattr(method_class(method), "components") else None,
    }
    return recipe.updated(settings)


def _one_class(
    method: str, fitting: Dataset, held: Dataset, reference: str, recipe: Recipe, calibration: Dataset | None
) -> Figures:
    """What `train` would make of these rows, judged as the monitor would."""
    model = train_classes(fitting, _recipe_of(method, recipe), calibration=calibration).model
    figures = {Key("microseconds"): _microseconds(model.score, held.spectra)}
    for prefix, part in (("", held), ("training_", fitting)):
        verdicts = model.score(part.spectra)
        accepted = np.array([v.verdict == ACCEPT for v in verdicts])
        ratios = np.array([np.finfo(float).max if v.ratio is None else v.ratio for v in verdicts])
        figures |= _merit(prefix, part.classes, reference, accepted, ratios)
    if recipe.approach == "rigorous":
        # Such a model has seen no foreign class at all.
        by_class = {key.foreign: value for key, value in figures.items() if key.foreign}
        figures |= {Key("unseen_accepted", name): 1 - value for name, value in by_class.items()}
    return figures


def _discriminant(method: str, fitting: Dataset, held: Dataset, reference: str, recipe: Recipe) -> Figures:
    if len(set(fitting.classes)) == 1:
        raise UserError("all foreign spectra are held out, which leaves none to train on; add some")
    axis = fitting.axis
    default = OneClassModel.default_steps if is_spectral(axis) else "autoscale"
    steps = make_steps(recipe.preprocess or default, axis)

    def fitted(part: Dataset) -> Callable[[Array], tuple[Array, Array]]:
        chain, rows = Chain.fit(steps, part.spectra)
        # An inner fold that lacks a class, or a solver that stops early, shows in the figures.
        with warnings.catch_warnings(action="ignore"):
            baseline = Baseline(method, rows, part.classes, part.groups)
        return lambda spectra: baseline.label(chain(spectra), reference)

    label = fitted(fitting)
    figures = {Key("microseconds"): _microseconds(label, held.spectra)}
    for prefix, part in (("", held), ("training_", fitting)):
        labels, scores = label(part.spectra)
        figures |= _merit(prefix, part.classes, reference, labels == reference, scores)
        figures[Key(f"{prefix}accuracy")] = float((labels == part.classes).mean())
    for name, _ in Counter(held.classes[held.classes != reference]).most_common(MOST_WITHHELD):
        others = fitting.classes != name
        if len(set(fitting.classes[others])) > 1:
            labels, _ = fitted(fitting.take(others))(held.spectra[held.classes == name])
            figures[Key("unseen_accepted", name)] = float((labels == reference).mean())
    return figures


def _merit(prefix: str, classes: Array, reference: str, accepted: Array, scores: Array) -> Figures:
    own = classes == reference
    pooled = {"sensitivity": float(accepted[own].mean())}
    if not own.all():
        pooled["specificity"] = float((~accepted[~own]).mean())
        pooled["efficiency"] = math.sqrt(pooled["sensitivity"] * pooled["specificity"])
        pooled["auc"] = float(roc_auc_score(~own, scores))
    figures = {Key(prefix + name): value for name, value in pooled.items()}
    for name in () if prefix else set(classes[~own]):
        figures[Key("specificity", name)] = float((~accepted[classes == name]).mean())
    return figures


def _microseconds(judge: Callable[[Array], object], spectra: Array) -> float:
    """Processor time for one spectrum of a batch, after a first call has warmed the caches."""
    batch = spectra[np.arange(TIMED_ROWS) % len(spectra)]
    judge(batch)
    start = time.thread_time()
    judge(batch)
    return 1e6 * (time.thread_time() - start) / TIMED_ROWS
