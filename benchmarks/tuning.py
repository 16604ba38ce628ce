"""Scores each tuned constant of the default model beside its neighbouring values, or fits them again.

    python benchmarks/tuning.py SET.csv... [--confirm SET.csv...] [--fit] [--only NAME...]

A set is a table with a `class` column, perhaps a `group` column, and a column for each point of the axis.
The constants of the model and its limit are scored on these sets, and those of slow lines and the alarm on
simulated lines. The sets after --confirm are reported, and have no part in any choice. --fit moves each
constant to its best neighbour until none is clearly better, and prints the values to put in the source.
"""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from sklearn.metrics import roc_auc_score

from spectrawatch.alarms.quality_rule import QualityChart, QualitySettings
from spectrawatch.base.arrays import Array
from spectrawatch.model import Model
from spectrawatch_trainer import Dataset, Recipe
from spectrawatch_trainer.limits import alarm_design, slow_lines, tails
from spectrawatch_trainer.methods import consensus, consensus_members, suspects
from spectrawatch_trainer.training.run import train_classes
from spectrawatch_trainer.training.screening import screen

Figures = dict[str, float]
FEWEST_ROWS, MOST_GROUPS, MOST_FOREIGN = 27, 120, 400
POINTS, RUN, BUDGET, LONGEST_DELAY = 128, 20_000, 10_000, 200
# The alarm serves every method, and the distance of `uneq` is made of the slow sources alone.
LINES = [("consensus", 0), ("consensus", 0.8), ("consensus", 0.95), ("uneq", 0.8), ("uneq", 0.95)]
# A neighbour must lower the loss by this share to count as better.
CLEARLY = 0.01


@dataclass(frozen=True)
class Constant:
    """A module's constant, or one `place` of it. Its neighbours are a `step` away, or a `factor`."""

    module: ModuleType
    name: str
    step: float = 0
    factor: float = 1
    place: int | None = None

    def __str__(self) -> str:
        return self.name + ("" if self.place is None else f"[{self.place}]")

    def get(self) -> Any:
        """The value in force."""
        value = getattr(self.module, self.name)
        return value if self.place is None else value[self.place]

    def put(self, value: float) -> None:
        """Change it for this process."""
        if self.place is None:
            setattr(self.module, self.name, value)
        else:
            getattr(self.module, self.name)[self.place] = value

    def neighbours(self) -> list[Any]:
        """The value below and the value above, where they are possible."""
        now = self.get()
        values = map(type(now), (now / self.factor - self.step, now * self.factor + self.step))
        return [value for value in values if value > 0 or self.place is not None]


ON_SETS = [
    *(Constant(consensus_members, "HANDICAPS", 0.5, place=i) for i in range(len(consensus_members.MEMBERS))),
    Constant(consensus_members, "SHARPNESS", 0.75),
    Constant(consensus_members, "FEW_GROUPS", 4),
    Constant(suspects, "SUSPECT_CHANCE", factor=10),
    Constant(consensus_members, "BINS", 64),
    Constant(consensus_members, "COORDINATES", 16),
    Constant(consensus_members, "FINE_COMPONENTS", 24),
    Constant(consensus_members, "SMOOTHING", factor=1.5),
    Constant(consensus_members, "CENTRE_SHARE", factor=2),
    Constant(consensus_members, "RIDGE", factor=10),
    Constant(consensus_members, "FINE_RIDGE", factor=10),
    Constant(tails, "CAUTION", 3),
    Constant(tails, "FAR_MARGIN", 0.75),
    Constant(tails, "FAR_MARGIN_ROWS", 30),
    Constant(tails, "PULLED_IN_TO", 1),
    Constant(tails, "DROPPED_BEYOND", 3),
    Constant(tails, "ROWS_TO_TRUST_SKEW", factor=3),
]
ON_LINES = [
    Constant(consensus_members, "LEAST_SPREAD", factor=2),
    Constant(slow_lines, "MEMORY_MARGIN", 4),
    *(
        Constant(alarm_design, name, factor=1.4)
        for name in (
            "ALLOWANCE",
            "DOUBT",
            "BURST_SHARE",
            "LEAST_SLOW_SHARE",
            "ALLOWANCE_GROWTH",
            "CAP_GROWTH",
            "GROSS_GROWTH",
            "CORRECTION_POWER",
            "POWER_PER_CORRELATION",
        )
    ),
]


@dataclass(frozen=True)
class Split:
    """One class of a set as the reference, its other groups as good spectra, and the other classes."""

    name: str
    reference: Dataset
    good: Array
    foreign: Array


def splits(path: Path, repeats: int, mixed: list[str]) -> Iterator[Split]:
    """Random splits by group, with 70% of the groups in the reference."""
    table = pd.read_csv(path, dtype={"class": str}, low_memory=False)
    spectra, classes = table.filter(regex=r"^\d").to_numpy(float), table["class"].to_numpy()
    named = table["group"].to_numpy(str) if "group" in table else None
    groups = np.arange(len(table)) if named is None else named
    for name in sorted(set(classes) - set(mixed)):
        own = classes == name
        for seed in range(repeats if own.sum() >= FEWEST_ROWS else 0):
            rng = np.random.default_rng([seed, 1])
            order = rng.permutation(np.unique(groups[own]))
            fitted = own & np.isin(groups, order[: min(round(0.7 * len(order)), MOST_GROUPS)])
            if fitted.sum() < own.sum():
                data = Dataset.of(spectra[fitted], groups=None if named is None else named[fitted])
                data = data.take(screen(data, consensus.Consensus()).kept)
                others = rng.permutation(spectra[~own])[:MOST_FOREIGN]
                yield Split(path.name, data, spectra[own & ~fitted], others)


def on_sets(work: list[Split]) -> Figures:
    """Means within each set, then over the sets. Rejects beyond what was promised count heavily."""
    rows = []
    for split in work:
        model = consensus.Consensus().fit(split.reference.spectra, groups=split.reference.groups)
        good, foreign = model.distance(split.good), model.distance(split.foreign)
        truth = np.arange(len(good) + len(foreign)) >= len(good)
        rows.append(
            {
                "set": split.name,
                "rejected": (good > model.limit_.accept).mean(),
                "at 0.01": (model.limit_.normal_scores(good) > 2.326).mean(),
                "missed": (foreign <= model.limit_.accept).mean(),
                "AUC": roc_auc_score(truth, np.r_[good, foreign]),
            }
        )
    mean = pd.DataFrame(rows).groupby("set").mean().mean().to_dict()
    excess = 1.5 * mean["rejected"] + 3 * max(mean["rejected"] - 0.05, 0) + 3 * max(mean["at 0.01"] - 0.01, 0)
    return {**mean, "loss": excess + mean["missed"] / 2 + 2 * (1 - mean["AUC"])}


def band(centre: float, width: float) -> Array:
    """A Gaussian of height 1."""
    return np.exp(-0.5 * ((np.linspace(0, 1, POINTS) - centre) / width) ** 2)


def simulated(rows: int, memory: float, seed: list[int]) -> Array:
    """Four bands that each vary by 3%, with this correlation from row to row, and noise of 0.002."""
    rng = np.random.default_rng(seed)
    steps = np.sqrt(1 - memory**2) * rng.normal(size=(rows + 300, 4))
    heights = 1 + 0.03 * lfilter([1], [1, -memory], steps, axis=0)[300:]
    shapes = np.array([band(centre, 0.05) for centre in (0.15, 0.5, 0.65, 0.85)])
    spectra: Array = heights @ shapes + rng.normal(0.2, 0.002, (rows, POINTS))
    return spectra


def run_line(model: Model, spectra: Array) -> tuple[Array, Array]:
    """For each reading, whether it is rejected, and whether the quality alarm is up."""
    chart, verdicts = QualityChart(QualitySettings(budget=BUDGET), model), model.score(spectra)
    return np.array([v.verdict != "accept" for v in verdicts]), np.array([chart.update(v) for v in verdicts])


def on_lines(repeats: int) -> Figures:
    """The worst mean over `LINES` of rejects and false alarms a budget, and a faint band's delay."""
    rows = []
    for method, memory in LINES:
        for seed in range(2 * repeats):
            model = train_classes(Dataset.of(simulated(200, memory, [seed, 0])), Recipe(method=method)).model
            spectra = simulated(RUN, memory, [seed, 1])
            rejected, up = run_line(model, spectra)
            faulty = run_line(model, spectra[:LONGEST_DELAY] + 0.007 * band(0.33, 0.02))[1]
            alarms = (np.diff(up, prepend=False) & up).sum() * BUDGET / RUN
            rows.append((rejected.mean(), alarms, np.log(np.r_[faulty, True].argmax() + 1)))
    by_line = np.reshape(rows, (len(LINES), -1, 3)).mean(axis=1)
    rejected, alarms, delay = *by_line[:, :2].max(axis=0), np.exp(by_line[:, 2].mean())
    loss = np.log(delay) + 2 * max(alarms - 1, 0) + 50 * max(rejected - 0.05, 0)
    return {"rejected": rejected, "alarms": alarms, "delay": delay, "loss": loss}


def show(label: str, figures: Figures) -> Figures:
    """Print one line of figures."""
    print(f"{label:36}", *(f"{name} {value:.3f} " for name, value in figures.items()), flush=True)
    return figures


def tune(constants: list[Constant], measure: Callable[[], Figures], fit: bool) -> None:
    """Score every neighbour. With `fit`, keep the clearly better ones and go round again."""
    if not constants:
        return
    first, best, moved = [c.get() for c in constants], show("as they are", measure())["loss"], True
    while moved:
        moved = False
        for constant in constants:
            chosen = now = constant.get()
            for value in constant.neighbours():
                constant.put(value)
                loss = show(f"{constant} {now:g} -> {value:g}", measure())["loss"]
                if fit and loss < (1 - CLEARLY) * best:
                    chosen, best, moved = value, loss, True
            constant.put(chosen)
    for constant, was in zip(constants, first, strict=True):
        if constant.get() != was:
            print(f"{constant.module.__name__}: {constant} = {constant.get():g}")


def main() -> None:
    """Run as the module's docstring says."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add = parser.add_argument
    add("sets", type=Path, nargs="*", help="without any, only the simulated lines are run")
    add("--confirm", type=Path, nargs="+", default=[])
    add("--fit", action="store_true")
    add("--only", metavar="NAME", nargs="+", choices=sorted({c.name for c in ON_SETS + ON_LINES}))
    add("--mixed", metavar="CLASS", nargs="+", default=[], help="classes that are only ever foreign")
    add("--repeats", type=int, default=3)
    args = parser.parse_args()
    choosing, confirming = (
        [split for path in paths for split in splits(path, args.repeats, args.mixed)]
        for paths in (args.sets, args.confirm)
    )
    for_sets, for_lines = (
        [c for c in some if c.name in (args.only or [c.name])] for some in (ON_SETS, ON_LINES)
    )
    if confirming:
        show("confirming sets", on_sets(confirming))
    if choosing:
        tune(for_sets, partial(on_sets, choosing), args.fit)
    tune(for_lines, partial(on_lines, args.repeats), args.fit)
    if confirming and args.fit:
        show("confirming sets, after the fit", on_sets(confirming))


if __name__ == "__main__":
    main()
