"""Telling a reading that the history has already."""

import re
from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from spectrawatch.journal.new_rows import float32_spectra, rows_of
from spectrawatch.line.copies import REMEMBERED
from spectrawatch.line.outcome import Judged
from spectrawatch.lots.rows import OWN_TIME, Row

# A sender's repeats are recognised among at least this many readings, and a broker's among the second.
RECENT, REDELIVERABLE = 1024, 32_768
# The id that a reading gets from its payload when it brings none.
DIGEST = re.compile(r"[0-9a-f]{16}(-\d+)?")


class Repeats:
    """Tells a reading that came before. `known` are the line's latest stored readings."""

    def __init__(self, known: Iterable[Row]) -> None:
        self._latest = array("q", _keys(known))
        self._recent, self._older = set(self._latest[-RECENT:]), set[int]()
        self.expect_redelivery()

    def expect_redelivery(self) -> None:
        """A new connection begins with all that was not acknowledged, up to the first new reading."""
        self._redelivered: Counter[int] | None = Counter()

    def are_new(self, rows: list[Row]) -> list[bool] | None:
        """Whether each of the next readings is new; None if all are."""
        keys, new = _keys(rows), None
        if len(self._recent) > RECENT:
            self._older, self._recent = self._recent, set()
            del self._latest[:-REDELIVERABLE]
        distinct = set(keys)
        unseen = len(distinct) == len(keys) and distinct.isdisjoint(self._recent)
        if unseen and distinct.isdisjoint(self._older) and self._redelivered is None:
            self._recent |= distinct
            self._latest.fromlist(keys)
        else:
            new = [self._is_new(key, row) for key, row in zip(keys, rows, strict=True)]
        return None if new is None or all(new) else new

    def _is_new(self, key: int, row: Row) -> bool:
        if self._redelivered is not None:
            self._redelivered = self._redelivered or Counter(self._latest)
            if self._redelivered[key] > 0:
                self._redelivered[key] -= 1
                return False
            self._redelivered = None
        # With no id, time or number of their own, equal messages may be separate measurements.
        named = row.checksum is not None and not DIGEST.fullmatch(row.id)
        if (named or row.flags & OWN_TIME or row.sequence is not None) and (
            key in self._recent or key in self._older
        ):
            return False
        self._recent.add(key)
        self._latest.append(key)
        return True


def repeat_test(rows: Sequence[Row]) -> Callable[[Judged], bool] | None:
    """Whether a reading is one of the last stored ones: as many as `Copies` holds, and the last message."""
    last = (
        r for back, r in enumerate(reversed(rows)) if back < 2 * REMEMBERED or r.arrived == rows[-1].arrived
    )
    known = set(_keys(last))

    def came_before(judged: Judged) -> bool:
        (row,) = rows_of([judged], float32_spectra([judged]))
        row.time = judged.reading.time or 0  # the stream has not dated it yet
        return _keys([row])[0] in known

    return came_before if known else None


def _keys(rows: Iterable[Row]) -> list[int]:
    return [hash((row.id, row.flags & OWN_TIME and row.time, row.sequence, row.checksum)) for row in rows]
