"""The quality alarm's condition: has the product left the reference class?"""

from collections.abc import Sequence
from typing import Annotated

import msgspec
import numpy as np

from spectrawatch.limit_file import AlarmDesign
from spectrawatch.model import Model
from spectrawatch.verdict import REJECT, Verdict

# This many readings in a row beyond the gross limit raise the alarm, whatever the chart says.
GROSS_RUN = 4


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
    gross_run: int = 0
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
        step = min((z - design.centre) / design.spread, design.cap) - design.allowance
        state.gross_run = state.gross_run + 1 if ratio > design.gross else 0
        level = 1.0 if state.gross_run >= GROSS_RUN else state.level + step / threshold
        state.level = min(max(level, 0.0), 1.0)
        state.active = state.level >= 1 or (state.active and state.level > 0)


def _threshold(design: AlarmDesign, budget: int) -> float:
    budgets: Sequence[float] = np.log(design.budget).tolist()
    return float(np.interp(np.log(budget), budgets, design.threshold))
