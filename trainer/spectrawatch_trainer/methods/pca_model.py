"""What the methods built on one PCA share: how many components are possible, and the fits of all folds."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.stats import binom

from spectrawatch.base.arrays import Array
from spectrawatch.errors import UserError
from spectrawatch_trainer.data.sampling import rows_where
from spectrawatch_trainer.learners.pca import MOST_AUTOMATIC, Pca, distances_by_components, fit_pca, fit_pcas
from spectrawatch_trainer.methods.base import Count, OneClassModel
from spectrawatch_trainer.methods.diagnostics import Acceptance, Choice, Diagnostics, Projection
from spectrawatch_trainer.methods.reference_rows import Reference, in_row_order, splits
from spectrawatch_trainer.progress import progress

DOMINANT = 4


@dataclass(kw_only=True, eq=False, repr=False)
class PcaModel(OneClassModel[Pca]):
    """`components` is chosen from the reference rows unless given. The statistics are h and q.

    Fitted: `by_components_`, the figure that the choice rested on, for 1, 2, ... components.
    """

    outputs: ClassVar[tuple[str, ...]] = ("h", "q")
    search_space: ClassVar[Mapping[str, Sequence[object]]] = {"components": range(1, MOST_AUTOMATIC + 1)}

    components: Count | None = None

    def _fit(self, rows: Array) -> Pca:
        return self._complete(fit_pca(rows, self.chosen_["components"]), rows, slice(None))

    def _complete(self, pca: Pca, rows: Array, fitted: Array | slice) -> Pca:
        """The PCA of `rows[fitted]`, with whatever else the method needs of those rows."""
        return pca

    def _measure(self, fit: Pca, rows: Array) -> Array:
        return fit.distances(rows)

    def _assess(self, pcas: Sequence[Pca], rows: Array, masks: Sequence[Array]) -> list[Array]:
        """Each fold's figure for each number of components; the folds' figures are added up.

        By default, how many held-out rows the published limit accepts.
        """
        return [
            np.array([self._accepts(each[~held, a], each[held, a], a + 1) for a in range(each.shape[1])])
            for each, held in zip(distances_by_components(pcas, rows), masks, strict=True)
        ]

    def _accepts(self, training: Array, new: Array, components: int) -> int:
        """How many `new` rows the published limit accepts, given h and q as [n, 2]."""
        raise NotImplementedError

    def _pick(self, figures: Array, rows: int) -> int:
        """By default the rigorous rule: the last number before validation sensitivity falls short.

        Rodionova, Oliveri & Pomerantsev, Chemom. Intell. Lab. Syst. 159 (2016) 89.
        """
        self.by_components_ = figures / rows
        failing = np.flatnonzero(figures < binom.ppf(0.025, rows, 1 - self.alpha))
        passing = int(failing[0]) if len(failing) else len(figures)
        if passing:
            self.notes_.append(f"Components: validation keeps the promised alpha with up to {passing}.")
        elif self.limits != "training":
            self.notes_.append("Components: 1; under the published limit, even one rejects more than alpha.")
        else:
            self.warnings_.append(
                f"even one component accepts only {figures[0]} of {rows} validation spectra under the "
                "published limit: the reference may hold outliers, or groups that differ widely."
            )
        return max(passing, 1)

    def _fit_and_hold_out(self, reference: Reference) -> tuple[Pca, Array]:
        asked = self.components or most_components(reference)
        # One more than asked, to see that a residual is left over.
        kept = [] if reference.chain.learns else [~held for held in reference.folds.masks()]
        subsets = np.array([np.ones(len(reference), bool), *kept])
        shared = fit_pcas(reference.prepared, asked + 1, subsets, rough=1)
        whole, folds, figures = next(shared), list[tuple[Pca, Array]](), list[Array]()
        for pcas, rows, masks in _fold_pcas(shared, reference, asked + 1):
            for pca, held in zip(pcas, masks, strict=True):
                folds.append((self._complete(pca, rows, ~held), rows_where(rows, held)))
            if not self.components:
                figures += self._assess([pca.first(len(pca) - 1) for pca in pcas], rows, masks)
        possible = min(len(pca) for pca, _ in folds) - 1
        if self.components and self.components > possible:
            raise too_many_components(self.components, possible, reference)
        figures = [figure[:possible] for figure in figures]
        chosen = self.components or self._pick(np.sum(figures, axis=0), len(reference))
        if not self.components and self.limits != "training":
            q = [distances_by_components([pca], rows)[0][:, :possible, 1] for pca, rows in folds]
            chosen = with_dominant(chosen, np.concatenate(q).sum(axis=0), self.notes_)
        self.chosen_["components"] = chosen
        parts = [self._measure_all(pca.first(chosen), rows) for pca, rows in folds]
        return self._complete(whole.first(chosen), reference.prepared, slice(None)), in_row_order(
            reference, parts
        )

    def diagnostics(self) -> Diagnostics:
        """The choice of components, the PCA and the plane of h and q."""
        pca = self.fit_
        return Diagnostics(
            choice=None if self.components else Choice("sensitivity", self.by_components_),
            projection=Projection("PC", pca.mean, pca.loadings, pca.loadings),
            acceptance=self._acceptance(),
            pca_components=self.chosen_["components"],
        )

    def _acceptance(self) -> Acceptance:
        return Acceptance(self.held_out_statistics_[self.kept_, :2].mean(axis=0), self._distance)


def with_dominant(chosen: int, held_out_q: Array, notes: list[str]) -> int:
    """Go on to the last component that explains far more of the held-out rows than any after it.

    Such a component is no overfitting, and left in q it would hide every fault smaller than itself.
    A choice by validation sensitivity can stop before it.
    """
    gains = -np.diff(held_out_q)
    above = [a + 2 for a in range(len(gains) - 2) if gains[a] > DOMINANT * gains[a + 1 :].max()]
    dominant = max(above, default=1)
    if dominant > chosen:
        notes.append(f"Raised to {dominant}, which explains far more than any later component.")
    return max(chosen, dominant)


def most_components(reference: Reference) -> int:
    """The most that an automatic choice considers."""
    return max(1, min(MOST_AUTOMATIC, len(reference) // 4))


def too_many_components(asked: int, possible: int, reference: Reference) -> UserError:
    """The refusal that says how many components are possible."""
    return UserError(
        f"{asked} components are too many: at most {possible} are possible with these "
        f"{len(reference)} reference spectra, held out {reference.folds.description}"
    )


def _fold_pcas(
    shared: Iterator[Pca], reference: Reference, components: int
) -> Iterator[tuple[list[Pca], Array, list[Array]]]:
    """Each fold's PCA and the mask of its held-out rows, around the preprocessed rows that they share.

    All folds share them, and have their PCA in `shared`, unless a step learns.
    """
    if reference.chain.learns:
        for held, rows in splits(reference):
            yield [_with_residual(fit_pca(rows[~held], components))], rows, [held]
    else:
        pcas = progress(shared, "holding out", "fold", len(reference.folds))
        yield [_with_residual(pca) for pca in pcas], reference.prepared, reference.folds.masks()


def _with_residual(pca: Pca) -> Pca:
    if len(pca) < 2:
        raise UserError(
            "the reference spectra vary in only one way, which leaves no residual to model; "
            "use measured spectra, with their noise, from several samples"
        )
    return pca
