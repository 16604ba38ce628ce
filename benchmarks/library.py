"""Fitting and scoring from Python."""

from functools import partial

import numpy as np
import pandas as pd
from minisom import MiniSom
from sklearn.svm import OneClassSVM

from made_up import good
from measure import BESIDE, heading, medians, seconds, show_beside
from peers import fit_ddsimca
from spectrawatch_trainer import DDSimca, OcSvm, Som, train

POINTS, FOLDS, COMPONENTS, MOST_COMPONENTS, EPOCHS = 1024, 10, 4, 10, 100


def race(what, ours, peer, theirs):
    show_beside(f"{what}, beside {peer}", seconds(ours), seconds(theirs), "s")


def run(_folder):
    heading(*BESIDE)
    many, few, new = good(2000, POINTS, seed=1), good(200, POINTS, seed=2), good(50_000, POINTS, seed=3)
    race("DD-SIMCA, 10 folds, 2,000 x 1,024", lambda: DDSimca().fit(many), "ddsimca", lambda: validate(many))
    maps(few)
    # In blocks, since on the whole table ddsimca mostly waits for fresh memory.
    peer, frames = fit_ddsimca(few, COMPONENTS), list(map(pd.DataFrame, np.split(new, 50)))
    scoring(few, new, DDSimca(components=COMPONENTS), "ddsimca", lambda: list(map(peer.predict, frames)))
    for reference in (few, many[:1000]):
        centre = reference.mean(axis=0)
        machine = OneClassSVM(nu=0.1).fit(reference - centre)
        scoring(reference, new, OcSvm(), "OneClassSVM", partial(machine.decision_function, new - centre))


def validate(spectra):
    """What our fit does, but for the derivative: held-out distances for each number of components."""
    folds = np.arange(len(spectra)) * FOLDS // len(spectra)
    for fold in range(FOLDS):
        fit_ddsimca(spectra[folds != fold], MOST_COMPONENTS).predict(pd.DataFrame(spectra[folds == fold]))
    fit_ddsimca(spectra, MOST_COMPONENTS)


def maps(spectra):
    """Our fit trains a map for each of ten folds and a final one, so MiniSom trains the same eleven."""
    ours = Som(epochs=EPOCHS, preprocess="none").fit(spectra)
    side = ours.chosen_["grid"]

    def theirs():
        for rows in [*(spectra[~held] for held in ours.folds_.masks()), spectra]:
            som = MiniSom(side, side, POINTS, sigma=side / 2, learning_rate=0.05, random_seed=0)
            som.random_weights_init(rows)
            som.train(rows, EPOCHS, random_order=True, use_epochs=True)

    race(f"SOM, 10 folds, {side} x {side} units, 200 x 1,024", lambda: ours.fit(spectra), "MiniSom", theirs)


def scoring(reference, new, estimator, peer, theirs):
    """The peers get no preprocessing, so neither do we."""
    training = train(reference, estimator.set_params(preprocess="none"), report=False)
    fitted, model = training.classes[0].estimator, training.model
    works = (lambda: fitted.predict(new), lambda: model.score(new), theirs)
    ours = medians(*(partial(seconds, work) for work in works), rounds=3)
    for interface, time in zip(("estimator", "bundle"), ours, strict=False):
        show_beside(
            f"Scoring 50,000, {estimator.name} of {len(reference):,}, {interface}, beside {peer}",
            time,
            ours[2],
            "s",
        )
