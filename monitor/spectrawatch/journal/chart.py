"""The control chart of a stored period or lot."""

from collections.abc import Iterator

from spectrawatch.base.arrays import Array
from spectrawatch.journal.history import History, Selection
from spectrawatch.lots import outline
from spectrawatch.lots.tally import Tally

# A chart is drawn from single readings if they lie in no more blocks than this, and else from outlines.
MOST_UNPACKED = 40


def chart_points(history: History, line: str, selection: Selection, most: int) -> Array:
    """At most `most` of `lots.outline.POINT`. Every extreme ratio is in one."""
    keys, since, until = history.keys(line, selection), selection.since, selection.until
    if selection.lot:
        tally = history.lot(line, selection.lot) or Tally()
        since, until = max(since, tally.first), min(until, tally.last)
    unpacked = set(keys if len(keys) <= MOST_UNPACKED else (keys[0], keys[-1]))

    def parts() -> Iterator[Array]:
        for key, packed in history.column(keys, "outline"):
            # An outline joins the readings of all lots, so it cannot show one that shares its block.
            exact = key in unpacked or (selection.lot and len(history.lots_in(line, key)) > 1)
            if exact and (block := history.block(key)) and (rows := block.unpack()[0]):
                yield outline.points_of(rows, block.start)[selection.places(rows)]
            else:
                yield outline.unpacked(packed)

    return outline.gathered(parts(), since, until, most)
