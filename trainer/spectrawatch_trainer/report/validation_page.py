"""The report of `train`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from spectrawatch_trainer.progress import progress
from spectrawatch_trainer.report import class_plots, method_plots
from spectrawatch_trainer.report.between_plots import between_classes, modelling_power
from spectrawatch_trainer.report.class_figures import ClassFigures
from spectrawatch_trainer.report.detection_plots import change_charts, detection_limits
from spectrawatch_trainer.report.page import render
from spectrawatch_trainer.report.tunnel_plot import tunnel_plot
from spectrawatch_trainer.training.class_statistics import WELL_SEPARATED
from spectrawatch_trainer.training.conclusion import UNRELIABLE, Conclusion, conclude
from spectrawatch_trainer.training.maintenance.change import Change
from spectrawatch_trainer.training.maintenance.change_words import remarks, side_by_side
from spectrawatch_trainer.training.results import UNNAMED, TrainedClass, TrainedModel
from spectrawatch_trainer.training.trajectory.fitting import TrajectoryFit
from spectrawatch_trainer.training.wording import limit_words, preprocessing_words, steps_words, value_words

MOST_PAIRS, MOST_COLUMNS, MOST_EXPLAINED = 30, 10, 50
# Entries of the bundle's settings that the page shows in other places.
SHOWN_ELSEWHERE = (
    "preprocess",
    "export",
    "excluded",
    "calibrated_on",
    "approach",
    "foreign_classes",
    "each_class",
    "all_classes",
)
LABELS = {"views": "Treats the data as spectra", "most_rows": "Most spectra in a fit"}


def validation_page(
    training: TrainedModel, changes: Sequence[Change] = (), trajectory: TrajectoryFit | None = None
) -> str:
    """The whole page, as HTML. The `changes` of a successor set old beside new."""
    conclusions = [conclude(trained) for trained in training.classes]
    several, name = len(training.classes) > 1, training.classes[0].name
    trained_names = {trained.name for trained in training.classes}
    simulated = any(change.lineage.made_by == "transfer" for change in changes)
    state = "As simulated" if simulated else "With their path taken off" if trajectory else "As measured"
    # A foreign spectrum can be anything; where a step cannot handle one, it is left out of the drawing.
    with np.errstate(all="ignore"):
        return render(
            "validation.html",
            training.data,
            training=training,
            subject=f"{len(training.classes)} products" if several else name * (name != UNNAMED),
            simulated=simulated,
            by_age=trajectory is not None,
            unchanged=[name for name in training.model.bundles if name not in trained_names],
            grade=max(conclusion.grade for conclusion in conclusions),
            # A model can be fit by its own rates, and yet detect too little to replace the old one.
            blunter=[change for change in changes if change.detection_objection],
            left_out=len(training.recipe.exclude)
            + sum(change.left_out for change in changes)
            + sum(len(part.rows) for trained in training.classes for part in trained.left_out),
            parts=[
                _part(training, c, trajectory, state)
                for c in progress(conclusions, "drawing the report", "class")
            ],
            changes=[_change(change) for change in changes],
            several=several,
            pairs=training.class_statistics.pairs()[:MOST_PAIRS] if several else [],
            between=list(between_classes(training)) if several else [],
            most_columns=MOST_COLUMNS,
            most_explained=MOST_EXPLAINED,
            unreliable=UNRELIABLE,
            well_separated=WELL_SEPARATED,
        )


def _part(
    training: TrainedModel, conclusion: Conclusion, trajectory: TrajectoryFit | None, state: str
) -> dict[str, Any]:
    trained = conclusion.trained
    figures, selection = ClassFigures(trained), trained.selection
    inside = list(method_plots.inside(figures))
    if len(training.classes) > 1:
        inside.append(modelling_power(training.class_statistics, trained.name))
    return {
        "trained": trained,
        "figures": figures,
        "conclusion": conclusion,
        "most_missed": max(trained.misses, key=lambda name: trained.misses[name].value, default=None),
        "settings": _settings(trained, trajectory),
        "limit": limit_words(trained.estimator, trained.validation.source),
        "spectra": [*([tunnel_plot(trajectory)] if trajectory else []), *class_plots.spectra(figures, state)],
        "validation": [class_plots.held_out(figures), class_plots.extreme(figures)],
        "choice": [class_plots.pareto(selection)] if selection else list(method_plots.choice(figures)),
        "detection": [detection_limits((trajectory.exported if trajectory else trained).bundle.file)],
        "flagged": list(class_plots.flagged_spectra(figures, state)),
        "members": method_plots.members(figures),
        "inside": inside,
        "foreign": list(class_plots.foreign_classes(figures)),
    }


def _change(change: Change) -> dict[str, Any]:
    return {
        "change": change,
        "rows": side_by_side(change),
        "remarks": list(remarks(change)),
        "charts": change_charts(change),
    }


def _settings(trained: TrainedClass, trajectory: TrajectoryFit | None) -> dict[str, str]:
    shown = {
        LABELS.get(name, name.replace("_", " ").capitalize()): value_words(value)
        for name, value in trained.bundle.file.settings.items()
        if value is not None and name not in SHOWN_ELSEWHERE
    }
    steps = preprocessing_words(trained.estimator)
    if trajectory is None:
        return shown | {"Preprocessing": steps}
    before = steps_words(trajectory.exported.bundle.file.settings["preprocess_before_path"])
    return shown | {"Preprocessing, before the path is taken off": before, "Preprocessing, after that": steps}
