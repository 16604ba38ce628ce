"""The end point of a blend: it has become even and like the reference, and has stayed so."""

import math
from collections import deque

import msgspec
import numpy as np

from spectrawatch.base.arrays import Array
from spectrawatch.model import Model
from spectrawatch.model.evenness import BLOCK, unevenness
from spectrawatch.model.limit_file import LimitFile
from spectrawatch.model.verdict import ACCEPT, Verdict

# Lots whose end point is remembered, so that one whose run goes on is not announced again.
MOST_LOTS = 32
DEFAULT_SECONDS = 3600.0


class BlendState(msgspec.Struct):
    """All that must outlive the process. Times are those of the readings."""

    lot: str | None = None
    began: float | None = None
    """The time of the lot's first valid reading."""
    ended: float | None = None
    """When the running lot reached its end point."""
    earlier: dict[str, float] = {}
    """The same of recent lots."""


class EndPointRule:
    """Follows one line's readings in order. Readings that name no lot are all of one lot."""

    def __init__(self, state: BlendState, seconds: float) -> None:
        self.state, self.seconds = state, seconds
        self.overdue = False
        """Whether the latest valid reading came more than `seconds` into a blend that had not ended."""
        self._block: deque[tuple[Verdict, Array]] = deque(maxlen=BLOCK)

    def enter(self, lot: str | None, anew: bool) -> bool:
        """Note the lot that runs now, and say whether it is another than before.

        `anew` says that it is a new blend, though an earlier one may have had its name.
        """
        state, another = self.state, lot != self.state.lot
        if not (another or anew):
            return False
        if state.lot and state.ended is not None:
            state.earlier = dict([*state.earlier.items(), (state.lot, state.ended)][-MOST_LOTS:])
        ended = state.earlier.pop(lot or "", None)
        state.lot, state.began, state.ended = lot, None, None if anew else ended
        self._block.clear()
        return another

    def update(self, verdict: Verdict, spectrum: Array, model: Model, time: float) -> bool:
        """Take the lot's next valid reading, and say whether it is the end point."""
        state, self.overdue = self.state, False
        if state.ended is not None:
            return False
        if self._block and self._block[-1][0].model != verdict.model:
            self._block.clear()
        # A frozen instrument's copies would pass for a perfectly even blend.
        if not (self._block and np.array_equal(self._block[-1][1], spectrum)):
            self._block.append((verdict, spectrum))
        state.began = time if state.began is None or math.isnan(state.began) else state.began
        if len(self._block) == BLOCK and verdict.verdict == ACCEPT:
            file = model.judges(verdict.product)[0].file
            if self._like_reference(file) and self._even(file):
                state.ended = time
                self._block.clear()
                return True
        self.overdue = time - state.began > self.seconds
        return False

    def _like_reference(self, file: LimitFile) -> bool:
        """Each third of the block, so that its good end cannot make up for a bad start."""
        design, verdicts = file.alarm, [verdict for verdict, _ in self._block]
        if any((v.ratio or 0) > design.gross or v.product != verdicts[-1].product for v in verdicts):
            return False
        scores = (np.array([verdict.z for verdict in verdicts], float) - design.centre) / design.spread
        return bool(scores.reshape(3, -1).mean(axis=1).max() <= design.allowance)

    def _even(self, file: LimitFile) -> bool:
        block = np.array([spectrum for _, spectrum in self._block])
        return file.most_unevenness is None or unevenness(block, file) <= file.most_unevenness
