"""The reference rows as a method sees them: preprocessed, and split into folds."""

import copy
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from sklearn.preprocessing import StandardScaler

from spectrawatch.base.arrays import Array
from spectrawatch_trainer.data.folds import FEWEST_TO_FIT, dealt_out, has_batches, make_folds, stratified
from spectrawatch_trainer.data.sampling import FEWEST_POINTS, FEWEST_ROWS
from spectrawatch_trainer.data.text import listing
from spectrawatch_trainer.learners.kinds import Kinds, beyond_batches, find_kinds
from spectrawatch_trainer.limits.outliers import most_outliers
from spectrawatch_trainer.limits.slow_lines import batches, widened
from spectrawatch_trainer.preprocessing.chain import Chain
from spectrawatch_trainer.preprocessing.formulas import FORMULAS
from spectrawatch_trainer.preprocessing.steps import Step
from spectrawatch_trainer.progress import progress


class Reference:
    """`prepared` is `raw` after `chain`, which was fitted on all rows.

    With `keep_all`, no row may be taken for an outlier. `kinds` tells separate kinds of the product apart,
    if there are any, and `kind` is each row's. `notes` say what was found.
    `spectral` tells whether the columns are a spectrum, also after the steps. Spectra are compared `by_raw`
    unless the user chose the steps, so that every method gets the same kinds and suspects.
    """

    def __init__(
        self,
        raw: Array,
        groups: Array | None,
        steps: Sequence[Step],
        keep_all: bool,
        spectral: bool,
        default_steps: bool,
    ) -> None:
        self.raw, self.folds, self.keep_all = raw, make_folds(raw, groups), keep_all
        self.chain, self.prepared = Chain.fit(steps, raw)
        plain = all(type(step) in FORMULAS and not isinstance(step, StandardScaler) for step in steps)
        self.spectral = spectral and plain and self.prepared.shape[1] >= FEWEST_POINTS
        self.by_raw = self.spectral and default_steps
        self.kinds: Kinds | None = None
        self.kind = np.zeros(len(raw), int)
        self.notes: list[str] = []

    def __len__(self) -> int:
        return len(self.raw)

    @property
    def compared(self) -> Array:
        """The rows in which kinds and suspects are looked for."""
        return self.raw if self.by_raw else self.prepared

    def separate_kinds(self) -> None:
        """Look for kinds that are too large to be outliers, and hold out a part of each in every fold."""
        fewest = FEWEST_ROWS if self.keep_all else max(FEWEST_ROWS, most_outliers(len(self)) + 1)
        if not (kinds := find_kinds(self.compared, fewest)):
            return
        kind = kinds(self.compared)
        unit, folds, sizes = self.folds.unit, stratified(self.folds, kind), np.bincount(kind)
        # A kind within one or two groups is a batch, and shows how far the next batch may lie.
        # But a limit that reaches a batch far beyond all the others would see little else.
        few = [kind == each for each in range(len(kinds)) if len(np.unique(unit[kind == each])) < 3]
        odd = [own for own in few if own.sum() < sizes.max()]
        far = [own for own in odd if has_batches(unit) and beyond_batches(self.compared, unit, own)]
        if few and not 0 < len(far) == len(odd):
            return
        self.kinds, self.kind = kinds, kind
        self.folds = dealt_out(folds, np.any(far, axis=0)) if far else folds
        self.notes.append(f"The reference holds {len(kinds)} separate kinds, of {listing(sizes)} spectra.")

    def allow_for_drift(self) -> None:
        """Widen the rows of a line that wanders too slowly for them to show its whole range."""
        batch = np.unique(batches(self.raw, self.folds.unit) * len(self) + self.kind, return_inverse=True)[1]
        if (wider := widened(self.raw, batch)) is not None:
            self.raw = wider
            self.chain, self.prepared = Chain.fit(self.chain.steps, wider)
            self.notes.append(
                "The spectra drift slowly, so the model allows for more of that drift than they show."
            )

    def take(self, rows: Array) -> "Reference":
        """The rows in this mask, with the preprocessing fitted on them alone."""
        if rows.all():
            return self
        part = copy.copy(self)
        part.raw, part.kind, part.folds = self.raw[rows], self.kind[rows], self.folds.take(rows)
        if part.folds.smallest_fit < FEWEST_TO_FIT:
            part.folds = make_folds(part.raw)
        if self.chain.learns:
            part.chain, part.prepared = Chain.fit(self.chain.steps, part.raw)
        else:
            part.prepared = self.prepared[rows]
        return part

    def splits(self) -> Iterator[tuple[Array, Array]]:
        """For each fold: the mask of its held-out rows, and all rows as preprocessed without seeing those."""
        for held in self.folds.masks():
            if self.chain.learns:
                yield held, Chain.fit(self.chain.steps, self.raw[~held])[0](self.raw)
            else:
                yield held, self.prepared


def splits(reference: Reference) -> Iterable[tuple[Array, Array]]:
    """`reference.splits()`, showing progress."""
    return progress(reference.splits(), "holding out", "fold", len(reference.folds))


def in_row_order(reference: Reference, by_fold: Sequence[Array]) -> Array:
    """Join the results for each fold's held-out rows."""
    joined = np.concatenate(by_fold)
    ordered = np.empty_like(joined)
    ordered[np.argsort(reference.folds.number, kind="stable")] = joined
    return ordered
