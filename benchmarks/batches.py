"""A trajectory model beside a static one: python benchmarks/batches.py [TABLE GOOD_CLASS [STEPS]]

With no table, on a made-up process. A table has the columns `class`, `group` (the batch) and `time`, and
then numbered measurements. A stalled run keeps the spectrum that it had a fifth of the way through, and is
judged in its second half. The batch AUC ranks whole batches of other classes by their mean log ratio.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from spectrawatch_trainer import Dataset, train

SPLITS, TRAINING_SHARE = 5, 0.7


def made_up(seed: int) -> tuple[pd.DataFrame, np.ndarray, list[str]]:
    """62 batches whose pace varies by 20%, of which 12 are to train on."""
    sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
    from made_up import batches

    spectra, lots, ages = batches(62, seed)
    return pd.DataFrame({"class": "good", "group": lots, "time": ages}), spectra, [f"b{k}" for k in range(12)]


def real(path: str, good: str, seed: int) -> tuple[pd.DataFrame, np.ndarray, list[str]]:
    """The table, its measurements, and a random share of its good batches."""
    table = pd.read_csv(path)
    lots = np.random.default_rng(seed).permutation(table.group[table["class"] == good].unique())
    points = [name for name in table if name[0].isdigit()]
    return table, table[points].to_numpy(float), list(lots[: int(TRAINING_SHARE * len(lots))])


def figures(
    table: pd.DataFrame, spectra: np.ndarray, lots: list[str], **settings: object
) -> dict[str, float]:
    """Train on these lots, and test on the others."""
    fitted, ages = table.group.isin(lots).to_numpy(), table.time.to_numpy(float)
    data = Dataset.of(spectra[fitted], lot=table.group[fitted], elapsed=ages[fitted])
    model = train(data, report=False, **settings).model

    def ratios(rows: np.ndarray, at: np.ndarray) -> np.ndarray:
        return np.array([verdict.ratio or 1e9 for verdict in model.score(spectra[rows], ages=ages[at])])

    rest = np.flatnonzero(~fitted)
    test = table.iloc[rest][["class", "group"]].assign(log=np.log(ratios(rest, rest)), row=rest)
    test["good"] = test["class"] == table["class"][fitted].iloc[0]
    runs = [run.to_numpy() for _, run in test[test.good].groupby("group").row]
    late = [run[len(run) // 2 :] for run in runs]
    stalled = [np.full(len(half), run[len(run) // 5]) for run, half in zip(runs, late, strict=True)]
    whole = test.groupby(["group", "good"]).log.mean().reset_index()
    return {
        "good rejected": (test.log[test.good] > 0).mean(),
        "stall rejected": (ratios(np.concatenate(stalled), np.concatenate(late)) > 1).mean(),
        "batch AUC": np.nan if whole.good.all() else roc_auc_score(~whole.good, whole.log),
    }


if __name__ == "__main__":
    source, steps = sys.argv[1:3], next(iter(sys.argv[3:]), None)
    splits = [real(*source, seed) if source else made_up(seed) for seed in range(SPLITS)]
    for name in ("static", "trajectory"):
        found = [figures(*split, trajectory=name == "trajectory", preprocess=steps) for split in splits]
        print(name, pd.DataFrame(found).mean().round(3).to_dict())
