"""The quality alarm's condition: has the product left the reference class?"""

from typing import Annotated

import msgspec
import numpy as np

from spectrawatch.model import Model
from spectrawatch.model.limit_file import AlarmDesign
from spectrawatch.model.verdict import REJECT, Verdict

# So many of the last readings beyond the gross limit raise the alarm, whatever the chart says.
GROSS_READINGS, GROSS_WINDOW = 4, 5
# An active alarm clears on this much evidence below this share of the allowance: about 8 good readings.
EVIDENCE_TO_CLEAR, BACK = 6.0, 0.75
# No single reading, however close to the centre of the class, counts for more than this towards it.
LOWEST = 2.0


class QualitySettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Good readings per false alarm; or, instead, a fixed rule: `rejects` of the last `of_last` readings."""

    budget: Annotated[int, msgspec.Meta(ge=100, le=10**9)] = 100_000
    rejects: Annotated[int, msgspec.Meta(ge=1)] | None = None
    of_last: Annotated[int, msgspec.Meta(ge=1, le=10_000)] | None = None

    def __post_init__(self) -> None:
        if (self.rejects is None) != (self.of_last is None) or (self.rejects or 0) > (self.of_last or 0):
            raise ValueError("a fixed rule needs both `rejects` and `of_last`, the first at most the second")


class ChartState(msgspec.Struct):
    """All that a chart remembers, in a form that can be stored. A new one restarts the chart."""

    active: bool = False
    level: float = 0.0
    gross: int = 0
    """A bit for each of the last readings, set if it lay beyond the gross limit."""
    recent: list[bool] = []


class QualityChart:
    """Follows one line's verdicts in order. Invalid readings leave it as it is."""

    def __init__(self, settings: QualitySettings, model: Model, state: ChartState | None = None) -> None:
        self.state = state or ChartState()
        self._settings = settings
        self._designs = {
            name if model.several else None: (
                bundle.file.alarm,
                _threshold(bundle.file.alarm, settings.budget),
            )
            for name, bundle in model.bundles.items()
        }

    @property
    def active(self) -> bool:
        return self.state.active

    def update(self, verdict: Verdict) -> bool:
        """Take the next verdict, and say whether the alarm's condition holds after it.

        `state.level` then is the evidence so far, as a share of what raises the alarm.
        """
        if verdict.z is None or verdict.ratio is None:
            return self.state.active
        if self._settings.rejects and self._settings.of_last:
            self._count(verdict.verdict == REJECT, self._settings.rejects, self._settings.of_last)
        else:
            self._accumulate(verdict.z, verdict.ratio, *self._designs[verdict.product])
        return self.state.active

    def _count(self, rejected: bool, rejects: int, of_last: int) -> None:
        state = self.state
        state.recent.append(rejected)
        del state.recent[:-of_last]
        state.level = sum(state.recent) / rejects
        state.active = state.level >= 1 or (state.active and state.level > 0.5)

    def _accumulate(self, z: float, ratio: float, design: AlarmDesign, threshold: float) -> None:
        state = self.state
        score = min(max((z - design.centre) / design.spread, -LOWEST), design.cap)
        if state.active:
            # The way back is its own test, so that a high threshold does not delay the all-clear.
            level = state.level + (score - BACK * design.allowance) / EVIDENCE_TO_CLEAR
        else:
            level = state.level + (score - design.allowance) / threshold
        state.gross = (state.gross << 1 | (ratio > design.gross)) % 2**GROSS_WINDOW
        state.level = 1.0 if state.gross.bit_count() >= GROSS_READINGS else min(max(level, 0.0), 1.0)
        state.active = state.level >= 1 or (state.active and state.level > 0)


def _threshold(design: AlarmDesign, budget: int) -> float:
    return float(np.interp(np.log(budget), np.log(design.budget), design.threshold))
