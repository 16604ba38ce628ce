"""The data alarm's condition: are too many readings invalid, or has the instrument frozen?"""

from typing import Annotated

import msgspec


class DataSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """`invalid` of the last `of_last` readings, or one spectrum `frozen` times in a row (0 for never)."""

    invalid: Annotated[int, msgspec.Meta(ge=1)] = 5
    of_last: Annotated[int, msgspec.Meta(ge=1, le=1000)] = 10
    frozen: Annotated[int, msgspec.Meta(ge=0)] = 10

    def __post_init__(self) -> None:
        if self.invalid > self.of_last:
            raise ValueError("`invalid` must be at most `of_last`")
        if self.frozen == 1:
            raise ValueError("`frozen` must be at least 2, or 0 to turn it off")


class DataState(msgspec.Struct):
    """All that the rule remembers, in a form that can be stored."""

    active: bool = False
    history: int = 0
    """A bit for each recent reading, set if it was invalid; the lowest is the latest."""
    repeats: int = 0
    calm: int = 0
    """Readings since the condition was last met."""


class DataRule:
    """Follows one line's readings in order."""

    def __init__(self, settings: DataSettings, state: DataState) -> None:
        self.state, self.settings = state, settings
        self._window = (1 << settings.of_last) - 1
        self._last: bytes | None = None

    @property
    def invalid(self) -> int:
        """How many of the last readings were invalid."""
        return self.state.history.bit_count()

    @property
    def frozen(self) -> bool:
        """Whether one spectrum has come too many times with no new one between."""
        return 0 < self.settings.frozen <= self.state.repeats

    def update(self, spectrum: bytes | None, copies: int = 1) -> bool:
        """Take a valid reading's spectrum, or None for an invalid one; say whether the condition holds.

        `copies` is how often this same reading has come with no new one between, as in a repeated batch.
        """
        state = self.state
        state.history = (state.history << 1 | (spectrum is None)) & self._window
        if spectrum is not None:
            state.repeats = max(state.repeats + 1, copies) if spectrum == self._last else copies
            self._last = spectrum
        if state.history or state.active or state.repeats > 1:
            met = self.invalid >= self.settings.invalid or self.frozen
            state.calm = 0 if met else state.calm + 1
            # It clears well below where it rises, and not at once, so that it cannot chatter.
            lingers = self.invalid > self.settings.invalid // 4 or state.calm < 3 or state.repeats > 1
            state.active = met or (state.active and lingers)
        return state.active
