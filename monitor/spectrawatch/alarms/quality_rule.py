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
# No single reading, however close to the centre of the class, counts for more than this towards clearing.
LOWEST = 2.0
# An intermittent fault: each reading beyond this many times the gross limit counts 1, and a count above
# `WRONG_UNITS` raises the alarm. So good product's short excursions do not add up.
WRONG_FACTOR, WRONG_UNITS = 1.5, 3
# The count falls by 1 in this many readings at the default budget, and at the largest budgets.
LONGEST_MEMORY, SHORTEST_MEMORY = 100, 35
# Something that recurs (a wrong unit, a product) has ended after this many times its usual interval.
INTERVALS_TO_END = 8
# A product that returns after more readings than this starts a new campaign.
LONGEST_TURN = 100
DEFAULT_BUDGET = 100_000


class QualitySettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Good readings per false alarm; or, instead, a fixed rule: `rejects` of the last `of_last` readings."""

    budget: Annotated[int, msgspec.Meta(ge=100, le=10**9)] = DEFAULT_BUDGET
    rejects: Annotated[int, msgspec.Meta(ge=1)] | None = None
    of_last: Annotated[int, msgspec.Meta(ge=1, le=10_000)] | None = None

    def __post_init__(self) -> None:
        if (self.rejects is None) != (self.of_last is None) or (self.rejects or 0) > (self.of_last or 0):
            raise ValueError("a fixed rule needs both `rejects` and `of_last`, the first at most the second")


class Recurrence(msgspec.Struct):
    """Something that comes back every few readings."""

    count: int = 0
    interval: float = 1.0
    """The mean number of readings from one occurrence to the next, over about the last 20."""
    since: int = 0
    """Readings since the last occurrence."""

    @property
    def ended(self) -> bool:
        """Whether it has stayed away for too long to be expected back."""
        return self.since >= INTERVALS_TO_END * self.interval

    def follow(self, occurs: bool) -> None:
        """Take the next reading."""
        self.since += 1
        if occurs:
            if self.count:
                self.interval += (self.since - self.interval) / min(self.count, 20)
            self.count, self.since = self.count + 1, 0


class Cusum(msgspec.Struct):
    """One product's cumulative sum, as a share of its threshold."""

    level: float = 0.0
    active: bool = False
    turns: Recurrence = msgspec.field(default_factory=Recurrence)


class ChartState(msgspec.Struct):
    """All that a chart remembers, in a form that can be stored. A new one restarts the chart."""

    active: bool = False
    level: float = 0.0
    """The evidence so far, as a share of what raises the alarm."""
    gross: int = 0
    """A bit for each of the last readings, set if it lay beyond the gross limit."""
    recent: list[bool] = []
    sums: dict[str, Cusum] = {}
    """By the product that had to accept; "" where any class may."""
    wrong: float = 0.0
    """The fading count of grossly wrong units."""
    wrong_units: Recurrence = msgspec.field(default_factory=Recurrence)
    recurring: bool = False
    """Whether the grossly wrong units are enough to hold the alarm up."""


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
        # By chance, four wrong units come together at a rate that grows with the cube of the memory.
        memory = LONGEST_MEMORY * (DEFAULT_BUDGET / settings.budget) ** (1 / 3)
        self._fading = 1 / min(max(memory, SHORTEST_MEMORY), LONGEST_MEMORY)

    @property
    def active(self) -> bool:
        """Whether the alarm's condition holds."""
        return self.state.active

    @property
    def interval(self) -> float | None:
        """If grossly wrong units among good ones hold the alarm up: the readings from one to the next."""
        interval = self.state.wrong_units.interval
        return interval if self.state.recurring and interval >= 2 else None

    def update(self, verdict: Verdict, product: str | None = None, overdue: bool = False) -> bool:
        """Take the next verdict, and say whether the alarm's condition holds after it.

        `product` is the class that had to accept, if one had to. Each has a sum of its own, so that good
        readings of one product do not hide a fault in another that runs in turn with it.
        Before a blend's end point rejects are expected, and the condition holds only if that is `overdue`.
        """
        if verdict.z is None or verdict.ratio is None:
            return self.state.active
        if verdict.end_point is False:
            self._restart(overdue)
            return overdue
        if self._settings.rejects and self._settings.of_last:
            self._count(verdict.verdict == REJECT, self._settings.rejects, self._settings.of_last)
            return self.state.active
        state, (design, threshold) = self.state, self._designs[verdict.product]
        own = state.sums.get(product or "")
        if own is None:
            # The first sum goes on from the chart's level, which a fixed rule or an older journal left.
            own = state.sums[product or ""] = Cusum() if state.sums else Cusum(state.level, state.active)
        self._accumulate(own, verdict.z, verdict.ratio, design, threshold)
        state.level, state.active = own.level, own.active
        if len(state.sums) > 1:
            self._join_products(own)
        if (wrong := verdict.ratio > WRONG_FACTOR * design.gross) or state.wrong:
            self._count_wrong_units(wrong)
        return state.active

    def _restart(self, active: bool) -> None:
        state = self.state
        state.active, state.level, state.gross, state.recent = active, float(active), 0, []
        state.sums = {"": Cusum()}
        state.wrong, state.wrong_units, state.recurring = 0.0, Recurrence(), False

    def _count(self, rejected: bool, rejects: int, of_last: int) -> None:
        state = self.state
        state.recent.append(rejected)
        del state.recent[:-of_last]
        state.level = sum(state.recent) / rejects
        state.active = state.level >= 1 or (state.active and state.level > 0.5)

    def _accumulate(self, own: Cusum, z: float, ratio: float, design: AlarmDesign, threshold: float) -> None:
        score = min(max((z - design.centre) / design.spread, -LOWEST), design.cap)
        if own.active:
            # Clearing has its own test, so that a high threshold does not delay it.
            level = own.level + (score - BACK * design.allowance) / EVIDENCE_TO_CLEAR
        else:
            level = own.level + (score - design.allowance) / threshold
        gross = self.state.gross = (self.state.gross << 1 | (ratio > design.gross)) % 2**GROSS_WINDOW
        own.level = 1.0 if gross & 1 and gross.bit_count() >= GROSS_READINGS else min(max(level, 0.0), 1.0)
        own.active = own.level >= 1 or (own.active and own.level > 0)

    def _join_products(self, own: Cusum) -> None:
        """Take in the sums of the other products that still run, and end the alarms of those that do not."""
        state = self.state
        if own.turns.since > LONGEST_TURN:
            own.turns = Recurrence()
        for each in state.sums.values():
            each.turns.follow(each is own)
            if not each.turns.ended:
                state.level, state.active = max(state.level, each.level), state.active or each.active
            elif each.active:
                each.level, each.active = 0.0, False

    def _count_wrong_units(self, wrong: bool) -> None:
        state = self.state
        state.wrong_units.follow(wrong)
        if not state.recurring:
            state.wrong = max(state.wrong - self._fading, 0) + wrong
            state.recurring = state.wrong > WRONG_UNITS
        if not state.wrong or (state.recurring and state.wrong_units.ended):
            state.wrong, state.wrong_units, state.recurring = 0.0, Recurrence(), False
        state.level = max(state.level, min(state.wrong / WRONG_UNITS, 1.0))
        state.active = state.active or state.recurring


def _threshold(design: AlarmDesign, budget: int) -> float:
    return float(np.interp(np.log(budget), np.log(design.budget), design.threshold))
