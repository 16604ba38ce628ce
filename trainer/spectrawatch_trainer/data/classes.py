"""Which rows a model is trained on, and which are foreign to it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from spectrawatch.axis import Axis, AxisMismatchError, align
from spectrawatch.base.arrays import Array
from spectrawatch.errors import UserError
from spectrawatch.model.scorer import unusable
from spectrawatch_trainer.data.dataset import Dataset
from spectrawatch_trainer.data.text import listing


def class_counts(data: Dataset) -> str:
    """Each class with its number of rows, for a message."""
    return listing(f"{name or 'no class'} ({count})" for name, count in Counter(data.classes).items())


def as_class(data: Dataset, name: str) -> Dataset:
    """The rows as members of the class `name`."""
    return replace(data, classes=np.full(len(data), name, object))


@contextmanager
def naming_class(name: str, several: bool) -> Iterator[None]:
    """In a model of `several` classes, start a UserError's message with the class that it is about."""
    try:
        yield
    except UserError as error:
        raise (UserError(f"class {name}: {error}") if several else error) from None


def without(data: Dataset, ids: Sequence[object]) -> Dataset:
    """The rows other than those with these ids. Raises UserError for an id that is not there."""
    excluded = {str(name) for name in ids}
    if unknown := excluded - set(data.ids):
        raise UserError(f"cannot exclude {listing(sorted(unknown))}: the data has no such id")
    return data.take(np.array([name not in excluded for name in data.ids], bool))


def reference_classes(data: Dataset, reference: object = None, each_class: bool = False) -> list[str]:
    """The classes to model. "" stands for the rows of a file that names no class."""
    present = list(dict.fromkeys(data.classes))
    if not present:
        raise UserError("there are no spectra to train on")
    if each_class:
        if "" in present:
            nameless = listing(data.ids[data.classes == ""])
            raise UserError(f"--each-class needs a class for every spectrum, and these have none: {nameless}")
        return present
    if reference is None:
        if len(present) > 1:
            raise UserError(
                f"the data has several classes: {class_counts(data)}; "
                "name the good one with --reference CLASS, or model them all with --each-class"
            )
        return present
    wanted = str(reference)
    matches = (
        [wanted] if wanted in present else [name for name in present if name.casefold() == wanted.casefold()]
    )
    if len(matches) != 1 and present != [""]:
        raise UserError(f"there is no class {wanted!r}; the data has {class_counts(data)}")
    return matches or present


def on_axis(data: Dataset, axis: Axis, what: str) -> Dataset:
    """`data` brought to the model's `axis`. `what` names the data in the error, if it does not fit."""
    try:
        return replace(data, spectra=align(data.spectra, data.axis, axis), axis=axis)
    except AxisMismatchError as error:
        raise UserError(f"{what} does not fit the model's axis: {error}") from error


def usable(data: Dataset) -> Array:
    """The mask of the rows that the monitor would judge."""
    mask = np.ones(len(data), bool)
    mask[list(unusable(data.spectra, data.axis))] = False
    return mask


def judgeable(data: Dataset, modelled: Sequence[str]) -> Dataset:
    """Without foreign rows that are invalid or have no class: they would count as detected faults."""
    own = np.isin(data.classes, modelled)
    _require_usable(data.take(own))
    kept = own | (usable(data) & (data.classes != ""))
    if kept.all():
        return data
    note = f"Left out, as invalid or of no class: {listing(data.ids[~kept])}."
    return replace(data.take(kept), notes=(*data.notes, note))


def _require_usable(data: Dataset) -> None:
    """Refuse a spectrum that the monitor would call invalid."""
    if faults := unusable(data.spectra, data.axis):
        row, verdict = next(iter(faults.items()))
        raise UserError(
            f"spectrum {data.ids[row]} cannot be used: {data.faults.get(row, verdict.detail)}. "
            f"Mend it, or use --exclude on all such spectra: {listing(data.ids[list(faults)])}"
        )
