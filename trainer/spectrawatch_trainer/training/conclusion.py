"""Is a model fit for use? Fixed rules, so that every report answers alike."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum

from spectrawatch.model.limit_file import GRADES
from spectrawatch_trainer.data.text import listing
from spectrawatch_trainer.limits.rates import Rate
from spectrawatch_trainer.training.results import TrainedClass

# Of a foreign class: beyond the first share missed it is not detected, beyond the second not reliably.
UNDETECTED, UNRELIABLE = 0.5, 0.1
# In multiples of alpha: false rejects that break the promise, and an interval too wide to confirm it.
BROKEN, UNCONFIRMED = 2, 3
FEWEST_FOREIGN = 10


class Grade(IntEnum):
    """How fit a model is; higher is worse."""

    FIT = 0
    RESERVED = 1
    UNFIT = 2

    @property
    def headline(self) -> str:
        """The grade in words."""
        return GRADES[self.name.lower()]

    @property
    def decision(self) -> str:
        """What a person who must approve the model can do with this grade."""
        return (
            "The model passed its tests, and can be approved.",
            "The model can be approved if the points below are acceptable for this product.",
            "Do not approve the model until the first point below is put right.",
        )[self]


@dataclass(frozen=True)
class Conclusion:
    """What the measured rates show, and what casts doubt on the reference spectra."""

    trained: TrainedClass
    on_rates: list[tuple[Grade, str]]
    on_reference: list[tuple[Grade, str]]

    @property
    def findings(self) -> list[tuple[Grade, str]]:
        """The most serious first."""
        return self.on_rates + self.on_reference

    @property
    def grade(self) -> Grade:
        """That of the most serious finding."""
        return max((grade for grade, _ in self.findings), default=Grade.FIT)


def conclude(trained: TrainedClass) -> Conclusion:
    """Apply the rules to one trained class."""
    on_rates = sorted([*_false_rejects(trained), *_misses(trained)], key=lambda finding: -finding[0])
    return Conclusion(trained, on_rates, list(_reference(trained)))


def exceeds(false_rejects: Rate, alpha: float) -> bool:
    """Whether the rate is shown to be above alpha. Spectra count singly, even in a rejected batch."""
    return Rate(false_rejects.count, false_rejects.total).interval[0] > alpha


def unconfirmed(false_rejects: Rate, alpha: float) -> bool:
    """Whether the test leaves a rate far above alpha possible."""
    return false_rejects.interval[1] > UNCONFIRMED * alpha


def _false_rejects(trained: TrainedClass) -> Iterator[tuple[Grade, str]]:
    rate, alpha = trained.false_rejects, trained.estimator.alpha
    if exceeds(rate, alpha):
        mend = (
            "train without --limits training"
            if trained.estimator.limits == "training"
            else "add more batches"
        )
        yield (
            Grade.UNFIT if rate.value > BROKEN * alpha else Grade.RESERVED,
            f"It rejects {rate.value:.1%} of good spectra, more than the {100 * alpha:g}% promised. "
            f"Check the reference spectra, or {mend}.",
        )
    elif unconfirmed(rate, alpha):
        yield (
            Grade.RESERVED,
            f"The promise to reject only {100 * alpha:g}% of good product is not confirmed: {rate.count} of "
            f"{rate.total} allows a true rate of up to {rate.interval[1]:.1%}. "
            "Test the model on more good batches.",
        )


def _misses(trained: TrainedClass) -> Iterator[tuple[Grade, str]]:
    misses = trained.misses
    if not misses:
        yield (
            Grade.RESERVED,
            "No wrong or faulty product was tested, only made-up faults. Test it on the faults that matter.",
        )
    for grade, least, most, words in (
        (Grade.UNFIT, UNDETECTED, 1, "It accepts most spectra of {}, so it does not detect these."),
        (
            Grade.RESERVED,
            UNRELIABLE,
            UNDETECTED,
            "It accepts some spectra of {}, so one accepted reading does not rule these out.",
        ),
    ):
        if named := [
            f"{name} ({r.count} of {r.total})" for name, r in misses.items() if least < r.value <= most
        ]:
            yield grade, words.format(listing(named))
    if few := [
        f"{name} ({r.total})" for name, r in misses.items() if r.total < FEWEST_FOREIGN and not r.count
    ]:
        yield Grade.RESERVED, f"Too few spectra were tested to confirm that it catches {listing(few)}."


def _reference(trained: TrainedClass) -> Iterator[tuple[Grade, str]]:
    if trained.suspects:
        yield (
            Grade.RESERVED,
            f"Some good spectra are unlike the rest, and need checking: {listing(trained.suspects, 5)}.",
        )
    if trained.dropped:
        yield (
            Grade.RESERVED,
            f"Left out as outliers: {listing(trained.dropped, 5)}. If they were good product, "
            "more good product will be rejected than stated.",
        )
    for warning in trained.warnings:
        yield Grade.RESERVED, warning[0].upper() + warning[1:]
