"""The age of each row's batch."""

import numpy as np

from spectrawatch.base.arrays import Array
from spectrawatch.errors import UserError
from spectrawatch.readings import labels
from spectrawatch_trainer.data.dataset import Dataset
from spectrawatch_trainer.data.reading_labels import seconds
from spectrawatch_trainer.data.text import listing


def lots_of(data: Dataset) -> Array:
    """Each row's lot, or else its group."""
    return np.where(data.column("lot") != "", data.column("lot"), data.groups)


def ages_of(data: Dataset, starts: dict[str, float] | None = None) -> Array:
    """`elapsed`, or else the seconds since the lot's first timestamp, or else NaN.

    `starts` carries the lots' first times from one part of a table to the next.
    """
    starts = {} if starts is None else starts
    lots, given = lots_of(data).tolist(), data.column("elapsed")
    times = np.array([seconds(cell) if cell else None for cell in data.column("timestamp")], float)
    for row in np.argsort(times)[: np.isfinite(times).sum()]:
        if lots[row]:
            starts.setdefault(lots[row], times[row])
    since = times - [starts.get(lot, np.nan) for lot in lots]
    return np.where(given != "", [labels.elapsed(cell) for cell in given], since)


def require_ages(data: Dataset) -> Array:
    """`ages_of`, or a UserError that names the rows with no batch or no age."""
    if (nameless := lots_of(data) == "").any():
        raise UserError(
            "a trajectory needs each spectrum's batch, in a `lot` column; "
            f"it is missing for {listing(data.ids[nameless], 5)}"
        )
    ages = ages_of(data)
    if not (ages >= 0).all():
        raise UserError(
            "a trajectory needs each spectrum's age: a number from 0 in an `elapsed` column, or an ISO 8601 "
            f"`timestamp`. It is missing or wrong for {listing(data.ids[~(ages >= 0)], 5)}"
        )
    return ages
