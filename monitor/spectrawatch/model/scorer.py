"""The one scoring path: raw spectra in, verdicts out."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from spectrawatch.axis import Axis, on_axis
from spectrawatch.base.arrays import Array
from spectrawatch.errors import UserError
from spectrawatch.model.bundle import LIMITS, Bundle, BundleError, short_digest
from spectrawatch.model.causes import Cause, find_cause
from spectrawatch.model.regions import Region, regions
from spectrawatch.model.signal_faults import CLIPPED, SPIKE, level_tops
from spectrawatch.model.trajectory import TOO_OLD, UNKNOWN_AGE, Trajectory
from spectrawatch.model.verdict import ACCEPT, INVALID, REJECT, Verdict, invalid

REASONS = (
    "wrong_length",
    "non_finite",
    "flat",
    SPIKE,
    CLIPPED,
    "unscorable",
    "unknown_product",
    UNKNOWN_AGE,
    TOO_OLD,
)
# Rows a graph call: enough to hide the call's cost, few enough to stay in the processor's cache.
CHUNK = 128
LARGEST = float(np.finfo(np.float32).max)
# A spectrum whose range is below this share of its level is flat to float32's precision.
FLAT = 2e-7


def bundle_folders(path: Path) -> list[Path]:
    """The bundles that make up the model at `path`: itself, or one subfolder a class."""
    if (path / LIMITS).exists():
        return [path]
    return sorted(file.parent for file in path.glob(f"[!.]*/{LIMITS}"))


def unusable(spectra: Array, axis: Axis) -> dict[int, Verdict]:
    """The rows of `spectra` that no model should judge, each with its `invalid` verdict."""
    found, value = {}, spectra.item
    # For a few rows, this takes half the time of `min` and `max`. It finds a NaN as they do.
    places = zip(spectra.argmin(axis=1).tolist(), spectra.argmax(axis=1).tolist(), strict=True)
    for row, (lowest, highest) in enumerate(places):
        low, high = value(row, lowest), value(row, highest)
        if not -LARGEST <= low <= high <= LARGEST:
            point = int(np.argmin(np.abs(spectra[row]) <= LARGEST))
            detail = f"the value at {axis.span(point, point)} is not a finite float32"
            found[row] = invalid("non_finite", detail)
        elif high - low <= FLAT * abs(high):
            found[row] = invalid("flat", f"every point is {high:g}: dark or saturated")
    return found


class Model:
    """One bundle, or one for each of several classes.

    >>> model = Model.open("models/tablets")             # doctest: +SKIP
    >>> [v.verdict for v in model.score(spectra)]        # doctest: +SKIP
    """

    def __init__(self, bundles: Sequence[Bundle], by_class: bool = False) -> None:
        self.bundles = {bundle.file.class_name: bundle for bundle in bundles}
        self.axis = bundles[0].file.axis
        self.points = len(self.axis)
        if len(self.bundles) < len(bundles) or any(bundle.file.axis != self.axis for bundle in bundles):
            raise BundleError("the bundles of one model must be for different classes, on the same axis")
        ids = sorted(bundle.id for bundle in bundles)
        self.id = ids[0] if len(ids) == 1 else short_digest("".join(ids).encode())
        # A folder of classes that has only one, perhaps in mid-copy, must not pass it for any product.
        self.several = by_class or len(bundles) > 1
        self.by_age = any(bundle.file.trajectory for bundle in bundles)

    @classmethod
    def open(cls, path: Path | str) -> "Model":
        """Load the bundle, or the folder of bundles, at `path`. Raises BundleError, a UserError."""
        folders = bundle_folders(Path(path))
        if not folders:
            raise BundleError(f"no model at {path}: give the folder that `spectrawatch train --out` wrote")
        model = cls([Bundle.open(folder) for folder in folders], by_class=folders != [Path(path)])
        if model.several and (missing := sorted(model.declared_classes - set(model.bundles))):
            raise BundleError(
                f"{path} lacks the class {', '.join(missing)}, which was trained with the others; "
                "copy the whole folder, or train again without it"
            )
        return model

    @property
    def declared_classes(self) -> set[str]:
        """The classes that were trained together with these. Bundles of format 1 declare none."""
        lists = (bundle.file.settings.get("all_classes") for bundle in self.bundles.values())
        return {str(name) for names in lists if isinstance(names, list) for name in names}

    def judges(self, product: str | None) -> list[Bundle]:
        """The bundles whose acceptance counts: the product's, or all of them when it is None."""
        if not self.several or not product:
            return list(self.bundles.values())
        self.require_class(product)
        return [self.bundles[product]]

    def require_class(self, name: str | None) -> None:
        """Raise UserError unless `name` is empty or one of the classes."""
        if name and name not in self.bundles:
            raise UserError(f"the model has no class {name[:80]!r}; it has {', '.join(self.bundles)}")

    def score(self, spectra: Any, product: str | None = None, ages: Any = None) -> list[Verdict]:
        """One verdict for each row of `spectra` [n, points].

        An array must lie on the model's axis; a DataFrame's columns are matched to it by their labels.
        With several classes, `product` names the one that must accept; None lets any accept.
        A model of one class judges every product alike. A trajectory model needs `ages`, the age of
        each spectrum's batch; other models ignore them. Raises UserError unless given a table of numbers.
        """
        spectra = on_axis(spectra, self.axis)
        if spectra.shape[1] != self.points:
            detail = f"{spectra.shape[1]} points, where the model has {self.points}"
            return self._refuse(len(spectra), "wrong_length", detail)
        try:
            if self.several:
                self.require_class(product)
        except UserError as error:
            return self._refuse(len(spectra), "unknown_product", str(error))
        verdicts: list[Verdict] = []
        ages = _as_ages(ages, len(spectra)) if self.by_age else None
        for start in range(0, len(spectra), CHUNK):
            rows = slice(start, start + CHUNK)
            verdicts += self._score_chunk(spectra[rows], product, None if ages is None else ages[rows])
        return verdicts

    def explain(self, spectra: Any, product: str | None = None, ages: Any = None) -> list[Region]:
        """The axis regions that put these spectra outside the class, the largest first.

        The arguments are those of `score`. Raises UserError for a spectrum whose verdict is `invalid`.
        """
        bundle, spectra, ages = self._to_explain(spectra, product, ages)
        with np.errstate(all="ignore"):
            return regions(bundle.contributions(spectra, ages).mean(axis=0), self.axis)

    def cause(self, spectra: Any, product: str | None = None, ages: Any = None) -> Cause:
        """What most of these rejected spectra owe their distance to: the instrument, or the product.

        The arguments and errors are those of `explain`. It takes a few milliseconds a spectrum.
        """
        with np.errstate(all="ignore"):
            return find_cause(*self._to_explain(spectra, product, ages))

    def _to_explain(self, spectra: Any, product: str | None, ages: Any) -> tuple[Bundle, Array, Array]:
        spectra = on_axis(spectra, self.axis)
        if not len(spectra) or spectra.shape[1] != self.points:
            raise UserError(f"to explain, give spectra of {self.points} points, not shape {spectra.shape}")
        for row, verdict in unusable(spectra, self.axis).items():
            raise UserError(f"row {row} is invalid, so it has no explanation: {verdict.detail}")
        ages = _as_ages(ages, len(spectra))
        if self.by_age and np.isnan(ages).any():
            raise UserError("a trajectory model needs `ages` to explain spectra")
        if self.several and not product:
            product = self.score(spectra[-1:], None, ages[-1:])[0].product
        return self.judges(product)[0], spectra, ages

    def _refuse(self, count: int, reason: str, detail: str) -> list[Verdict]:
        verdicts = [invalid(reason, detail) for _ in range(count)]
        for verdict in verdicts:
            verdict.model = self.id
        return verdicts

    @np.errstate(all="ignore")
    def _score_chunk(self, spectra: Array, product: str | None, ages: Array | None) -> list[Verdict]:
        if self.several:
            rows = zip(*(self._judge(bundle, spectra, ages) for bundle in self.bundles.values()), strict=True)
            verdicts = [_choose(dict(zip(self.bundles, row, strict=True)), product) for row in rows]
        else:
            (bundle,) = self.bundles.values()
            verdicts = self._judge(bundle, spectra, ages)
        for row, verdict in unusable(spectra, self.axis).items():
            verdict.model, verdicts[row] = self.id, verdict
        # A spike that leaves a spectrum accepted has done no harm, but a clipped top may hide a fault.
        for row in {*level_tops(spectra), *[i for i, v in enumerate(verdicts) if v.verdict == REJECT]}:
            if fault := self._signal_fault(verdicts[row], spectra[row]):
                fault.model, fault.elapsed, verdicts[row] = self.id, verdicts[row].elapsed, fault
        return verdicts

    def _signal_fault(self, verdict: Verdict, spectrum: Array) -> Verdict | None:
        bundle = self.judges(verdict.product)[0]
        if bundle.signal is None or verdict.ratio is None:
            return None
        limit = bundle.file.limits.accept
        return bundle.signal.fault(
            spectrum, verdict.ratio, lambda x: bundle.distances(x, verdict.elapsed) / limit
        )

    def _judge(self, bundle: Bundle, spectra: Array, ages: Array | None) -> list[Verdict]:
        distances, *further = bundle.graph(spectra, ages)
        limit, gross, model = bundle.file.limits.accept, bundle.file.limits.outlier, self.id
        verdicts = []
        for distance in distances.tolist():
            if 0 <= distance < math.inf:
                word, z = ACCEPT if distance <= limit else REJECT, bundle.normal_score(distance)
                p_value = math.erfc(z / 2**0.5) / 2
                verdicts.append(Verdict(word, distance / limit, p_value, z, distance > gross, model))
            else:
                verdicts += self._refuse(
                    1, "unscorable", "the model cannot compute a distance for these values"
                )
        if further:
            names = bundle.graph.outputs[1:]
            for verdict, values in zip(verdicts, np.array(further).T.tolist(), strict=True):
                if verdict.verdict != INVALID:
                    verdict.outputs = dict(zip(names, values, strict=True))
        if ages is not None and bundle.file.trajectory:
            self._check_ages(verdicts, ages, bundle.file.trajectory)
        return verdicts

    def _check_ages(self, verdicts: list[Verdict], ages: Array, trajectory: Trajectory) -> None:
        for row, age in enumerate(ages.tolist()):
            if fault := trajectory.fault(age):
                fault.model, verdicts[row] = self.id, fault
            elif age > trajectory.oldest and verdicts[row].verdict != INVALID:
                verdicts[row].detail = trajectory.beyond(age)
            verdicts[row].elapsed = age if math.isfinite(age) else None


def _as_ages(ages: Any, count: int) -> Array:
    """NaN where an age is not given."""
    try:
        return np.broadcast_to(np.asarray(ages, float), count)
    except (TypeError, ValueError) as error:
        raise UserError(f"`ages` must be one number, or one for each of the {count} spectra") from error


def _choose(by_class: dict[str, Verdict], product: str | None) -> Verdict:
    """One spectrum's verdict from those of every class: the product's, or else the likeliest class's."""

    def remoteness(name: str) -> tuple[bool, bool, float, float]:
        verdict = by_class[name]
        return verdict.verdict != ACCEPT, verdict.verdict == INVALID, verdict.z or 0, verdict.ratio or 0

    ranked = sorted(by_class, key=remoteness)
    name = product or ranked[0]
    chosen = by_class[name]
    if chosen.verdict != INVALID:
        chosen.product = name
        chosen.classes = [name for name in ranked if by_class[name].verdict == ACCEPT]
    return chosen
