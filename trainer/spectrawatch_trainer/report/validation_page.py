"""The report of `train`."""

from typing import Any

import numpy as np

from spectrawatch_trainer.class_statistics import WELL_SEPARATED
from spectrawatch_trainer.progress import progress
from spectrawatch_trainer.report import class_plots, method_plots
from spectrawatch_trainer.report.between_plots import between_classes
from spectrawatch_trainer.report.conclusion import conclude
from spectrawatch_trainer.report.evidence import Evidence
from spectrawatch_trainer.report.page import render
from spectrawatch_trainer.summary import limit_words
from spectrawatch_trainer.training import TrainedClass, Training

MOST_PAIRS = 30


def validation_page(training: Training) -> str:
    conclusions = [conclude(trained) for trained in training.classes]
    several = len(training.classes) > 1
    # A foreign spectrum can be anything; where a step cannot handle one, it is left out of the drawing.
    with np.errstate(all="ignore"):
        return render(
            "validation.html",
            training.data,
            training=training,
            conclusions=conclusions,
            grade=max(conclusion.grade for conclusion in conclusions),
            parts=[_part(trained) for trained in progress(training.classes, "drawing the report", "class")],
            several=several,
            pairs=training.class_statistics.pairs()[:MOST_PAIRS] if several else [],
            between=list(between_classes(training)) if several else [],
            well_separated=WELL_SEPARATED,
        )


def _part(trained: TrainedClass) -> dict[str, Any]:
    evidence, selection = Evidence(trained), trained.selection
    return {
        "trained": trained,
        "evidence": evidence,
        "limit": limit_words(trained),
        "spectra": list(class_plots.spectra(evidence)),
        "validation": [class_plots.held_out(evidence), class_plots.extreme(evidence)],
        "choice": [class_plots.pareto(selection)] if selection else list(method_plots.choice(evidence)),
        "own": list(method_plots.own(evidence)),
        "foreign": list(class_plots.foreign_classes(evidence)),
    }
