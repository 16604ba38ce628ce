"""Counting missing readings from an instrument's sequence numbers."""

import msgspec

REMEMBERED_GAPS = 16
# A jump beyond this is a change to another counter, not a loss.
LONGEST_GAP = 10**9


class SequenceState(msgspec.Struct, omit_defaults=True):
    """The place of a line's counter, in a form that can be stored.

    A step back is either a delivery of old readings or a restarted counter. Unless a later timestamp
    proves the restart, both are followed until the numbers show which it was.
    """

    last: int | None = None
    resume: int | None = None
    """After a step back: the number from which the counter goes on if those were old readings."""
    confirmed: bool = True
    """False from a step back until two consecutive numbers arrive."""
    gaps: list[int] = []
    """The numbers that ended the latest gaps, so that a gap which is delivered again counts once."""

    def advance(self, number: int, newer: bool) -> int:
        """Take the next number, and say how many are missing before it.

        `newer` says that the reading's timestamp is later than any before it, so that it is no old reading.
        """
        last, self.last = self.last, number
        if last is None or (newer and number <= last):
            self.resume, self.confirmed, self.gaps = None, True, []
            return 0
        if number <= last:
            if self.confirmed:
                self.resume = last
            self.confirmed = False
            return 0
        if self.resume is not None:
            if number > self.resume:
                last, self.resume, self.confirmed = self.resume, None, True
            elif not self.confirmed:
                self.confirmed = number == last + 1
                return 0
            elif number in self.gaps:
                return 0
        missing = number - last - 1
        if not 0 < missing <= LONGEST_GAP:
            return 0
        self.gaps = [*self.gaps[1 - REMEMBERED_GAPS :], number]
        return missing
