"""Which method a comparison recommends, and why it passes over the others."""

from collections.abc import Iterator
from statistics import fmean, stdev
from typing import NamedTuple

from spectrawatch_trainer.comparison.running import ComparedMethods, Result
from spectrawatch_trainer.comparison.trials import Key
from spectrawatch_trainer.data.text import listing
from spectrawatch_trainer.methods import DEFAULT_METHOD
from spectrawatch_trainer.training.conclusion import (
    BROKEN,
    UNDETECTED,
    UNRELIABLE,
    Grade,
    exceeds,
    unconfirmed,
)


class Advice(NamedTuple):
    """A `headline`, the sentences that it rests on, and how fit the method that it names would be."""

    headline: str
    reasons: list[str]
    grade: Grade


class Standing(NamedTuple):
    """One method's mean error rates. `misses` holds each foreign class's, the highest first.

    `false_rejects` is the higher of the rate on the splits and the one that `train` states.
    """

    result: Result
    false_rejects: float
    misses: dict[str, float]
    efficiency: float
    objection: str
    """Why it cannot be recommended, whatever its efficiency; empty if it can."""

    @property
    def method(self) -> str:
        """The method's name."""
        return self.result.method

    @property
    def undetected(self) -> list[str]:
        """The foreign classes of which it accepts most spectra."""
        return [name for name, share in self.misses.items() if share > UNDETECTED]


def standings(comparison: ComparedMethods) -> list[Standing]:
    """Of the methods with a result: those that can be recommended first, and then the most efficient."""
    found = [_standing(result, comparison) for result in comparison.results if result.splits]
    return sorted(
        found, key=lambda each: (each.result.kind != "one-class", bool(each.objection), -each.efficiency)
    )


def advice(comparison: ComparedMethods) -> Advice:
    """What to do, by fixed rules with the thresholds of `train`'s conclusion."""
    ranked, most = standings(comparison), f"{100 * BROKEN * comparison.alpha:g}%"
    fitted = [each for each in ranked if each.result.kind == "one-class" and not each.result.refusals]
    eligible = [each for each in ranked if not each.objection]
    if not fitted:
        reason = "So none can be recommended from this run."
        return Advice("No method that can run on a line has a result on every split.", [reason], Grade.UNFIT)
    if not eligible:
        best = min(fitted, key=lambda each: each.false_rejects)
        reason = (
            f"The nearest is {best.method}, which rejects {best.false_rejects:.1%} of good product. The test "
            "spectra differ from the training ones more than those differ among themselves: add more batches."
        )
        return Advice(f"No method keeps false rejects within {most} on this data.", [reason], Grade.UNFIT)
    if not comparison.foreign_classes:
        rates = ", ".join(f"{each.method} ({each.false_rejects:.1%})" for each in eligible)
        reasons = [f"False rejects stay within {most} with {rates}."]
        reasons += [doubt for each in eligible for doubt in _reservations(each, comparison.alpha)]
        return Advice(
            "Without other product to test on, the methods cannot be ranked.", reasons, Grade.RESERVED
        )
    best, *others = eligible
    close = [each.method for each in others if not _behind(each.result, best.result)]
    reasons = [
        f"{best.method} rejects {best.false_rejects:.1%} of good product, and accepts "
        f"{1 - _mean(best.result, 'specificity'):.1%} of the other product that was tested.",
        *_missed_classes(best, others),
    ]
    reasons += (reservations := list(_reservations(best, comparison.alpha)))
    if close:
        default = f" So this is no reason to leave the default, {DEFAULT_METHOD}." * (DEFAULT_METHOD in close)
        reasons.append(f"Not shown to be worse: {', '.join(close)}.{default}")
    reasons += _passed_over(best, ranked)
    if best.undetected:
        headline = f"First is {best.method}, but it does not detect {listing(best.undetected, 3)}"
        return Advice(headline, reasons, Grade.UNFIT)
    lead = "No clear winner; first is" if close else "Best method on this data:"
    unreliable = max(best.misses.values(), default=1) > UNRELIABLE
    return Advice(
        f"{lead} {best.method}", reasons, Grade.RESERVED if unreliable or reservations else Grade.FIT
    )


def _standing(result: Result, comparison: ComparedMethods) -> Standing:
    stated = result.false_rejects.value if result.false_rejects else 0
    false_rejects = max(1 - _mean(result, "sensitivity"), stated)
    spreads = {name: result.spread("specificity", name) for name in comparison.foreign_classes}
    misses = {name: 1 - spread.mean for name, spread in spreads.items() if spread}
    objection = ""
    if result.kind == "discriminant":
        objection = "for contrast only; cannot run on a line"
    elif result.refusals:
        objection = "no result on some splits"
    # A few splits cannot tell a rate from alpha more closely than this.
    elif false_rejects > BROKEN * comparison.alpha + 1e-9:
        objection = "rejects too much good product"
    worst_first = dict(sorted(misses.items(), key=lambda item: -item[1]))
    return Standing(result, false_rejects, worst_first, _mean(result, "efficiency"), objection)


def _reservations(standing: Standing, alpha: float) -> Iterator[str]:
    """The reservations that `train` would have about this method's false rejects."""
    if rate := standing.result.false_rejects:
        if exceeds(rate, alpha):
            yield f"{standing.method} rejects more good product than the {100 * alpha:g}% promised."
        elif unconfirmed(rate, alpha):
            yield f"The test is small: {standing.method}'s true rejects may be up to {rate.interval[1]:.1%}."


def _missed_classes(best: Standing, others: list[Standing]) -> Iterator[str]:
    if missed := [f"{name} ({share:.0%})" for name, share in best.misses.items() if share > UNRELIABLE]:
        yield f"It accepts much of {listing(missed, len(missed))}."
    if not best.undetected:
        return
    if detecting := [each.method for each in others if not each.undetected]:
        yield f"These detect most of every class, though they do worse overall: {', '.join(detecting)}."
    else:
        yield (
            "No method both keeps its promise and detects most of every class. "
            "Try other preprocessing, or train with --approach compliant."
        )


def _passed_over(best: Standing, ranked: list[Standing]) -> Iterator[str]:
    higher = [each for each in ranked if each.efficiency > best.efficiency]
    for objection in dict.fromkeys(each.objection for each in higher):
        names = ", ".join(each.method for each in higher if each.objection == objection)
        yield f"More efficient in the tables, but passed over: {names} ({objection})."


def _behind(result: Result, best: Result) -> bool:
    """Whether the lead in efficiency is larger than its own variation from split to split."""
    key = Key("efficiency")
    leads = [a[key] - b[key] for a, b in zip(best.splits, result.splits, strict=True) if key in a]
    return len(leads) > 1 and fmean(leads) > stdev(leads)


def _mean(result: Result, figure: str) -> float:
    spread = result.spread(figure)
    return spread.mean if spread else 0
