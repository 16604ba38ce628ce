"""From a tally to one of three conclusions, live and offline alike."""

from typing import Final, Literal, NamedTuple, get_args

import numpy as np

from spectrawatch.lots.tally import Tally

Conclusion = Literal["conforms", "incomplete", "does_not_conform"]
CONCLUSIONS: tuple[Conclusion, ...] = get_args(Conclusion)
WORDS: Final = {"conforms": "conforms", "incomplete": "is incomplete", "does_not_conform": "does not conform"}
GAP_WORDS: Final = {
    "missing": "readings are missing",
    "silence": "the instrument was silent",
    "outage": "no readings came during an outage",
    "sender": "the sender's messages were interrupted",
    "not_stored": "readings could not be stored",
    "no_readings": "no readings came for a time",
    "damaged": "a damaged journal may have lost readings",
    "old_summary": "an earlier release kept only the counts",
    "removed": "the line was removed or renamed before the lot had ended",
    "left_out": "the file holds only a part of its readings",
    "in_history": "the history shows that a part of it went unwatched",
}
# A lot of n good readings fails on its rejects with a chance of n / budget, and at most this.
HIGHEST_RISK = 0.01
# Good readings that inherit an alarm take its evidence down. This many at its peak uphold it,
# and so do rejects under it that chance explains less often than this.
UPHOLDING_READINGS, UPHOLDING_RISK = 10, 0.001
# Invalid readings that are spread out raise no data alarm. From this share on, they leave a lot in doubt.
FAULTY_SHARE = 0.1
# Among a lot's many short runs, chance gives some that share. So a run needs this many, or a majority.
FAULTY_IN_A_RUN = 5
# Beyond this many readings, the explained share of rejects no longer changes.
MOST_READINGS = 100_000


class Finding(NamedTuple):
    """A conclusion, and its reason as a clause."""

    conclusion: Conclusion
    reason: str

    def sentence(self, subject: str) -> str:
        """The finding about a subject such as `Lot B204`."""
        return f"{subject} {WORDS[self.conclusion]}: {self.reason}."


def conclude(tally: Tally) -> Finding:
    """A lot is no better than its worst run, so that a long good one cannot make up for a short bad one."""
    if any(gap.kind == "left_out" for gap in tally.gaps):  # what is left may be chosen by its verdicts
        return Finding("incomplete", GAP_WORDS["left_out"])
    whole = _finding(tally)
    worst = max([whole, *(_finding(run) for run in _runs(tally) if run.readings)], key=_severity)
    return whole if worst is whole else Finding(worst.conclusion, f"in one of its runs, {worst.reason}")


def is_watched(tally: Tally) -> bool:
    """Whether it has no gap and no data alarm, and enough of each run's readings could be judged."""
    return not (tally.gaps or tally.data_alarm or any(map(_often_faulty, [tally, *_runs(tally)])))


def join_runs(tally: Tally) -> None:
    """Forget where its runs began, but for the worst and the latest. So a name may be in use for years."""
    ended, starts = _runs(tally)[:-1], tally.run_starts
    severities = {place: _severity(_finding(run)) for place, run in enumerate(ended) if run.readings}
    worst = max(severities, key=severities.__getitem__, default=0)
    tally.run_starts = [s for place, s in enumerate(starts) if place in (worst - 1, worst, len(starts) - 1)]


def explained_rejects(tally: Tally) -> int:
    """The most rejects that good product gives among as many readings, at the line's budget."""
    return _most_rejects(tally.tested, tally, min(tally.tested / max(tally.budget, 1), HIGHEST_RISK))


def _runs(tally: Tally) -> list[Tally]:
    runs = tally.runs()
    for run in runs:
        if run.invalid < FAULTY_IN_A_RUN and run.invalid <= run.judged:
            run.invalid = 0
    return runs


def _severity(finding: Finding) -> int:
    return CONCLUSIONS.index(finding.conclusion)


def _finding(tally: Tally) -> Finding:
    """A fault in the readings comes first, then anything unwatched."""
    rejects = f"{tally.rejected:,} of {tally.judged:,} readings were rejected"
    if tally.blending and tally.tested:
        rejects = f"{tally.failed:,} of {tally.tested:,} readings from the end point on were rejected"
    if _shows_alarm(tally):
        verb = "raised" if any(stretch.raised for stretch in tally.stretches) else "upheld"
        return Finding("does_not_conform", f"its readings {verb} the quality alarm, and {rejects}")
    if tally.failed > tally.expected and tally.failed > (most := explained_rejects(tally)):
        return Finding("does_not_conform", f"{rejects}, where chance explains at most {most:,}")
    if doubts := _doubts(tally):
        return Finding("incomplete", "; ".join(doubts))
    if 2 * tally.failed > tally.tested:
        return Finding("incomplete", f"{rejects}, and so few readings cannot tell a fault from chance")
    more = f"; {tally.faulty:,} more could not be judged" if tally.faulty else ""
    return Finding("conforms", f"it was watched throughout, and {rejects}, which chance explains{more}")


def _shows_alarm(tally: Tally) -> bool:
    if tally.decisive or tally.at_peak >= UPHOLDING_READINGS:
        return True
    rejected, under = tally.rejected_under_alarm, tally.under_alarm
    return bool(rejected) and (2 * rejected > under or rejected > _most_rejects(under, tally, UPHOLDING_RISK))


def _doubts(tally: Tally) -> list[str]:
    doubts = [GAP_WORDS[kind] for kind in dict.fromkeys(g.kind for g in tally.gaps if g.kind != "missing")]
    if tally.missing:
        doubts.insert(0, f"{tally.missing:,} of {tally.readings + tally.missing:,} readings are missing")
    if tally.data_alarm:
        doubts.append("the data alarm was active")
    elif _often_faulty(tally):
        doubts.append(f"{tally.faulty:,} of {tally.faulty + tally.judged:,} readings could not be judged")
    if tally.blending and not tally.tested:
        doubts.append("the blend has not reached its end point")
    if "no_model" in tally.reasons:
        doubts.append("the line had no model")
    return doubts or ([] if tally.judged else ["no reading could be judged"])


def _often_faulty(tally: Tally) -> bool:
    return bool(tally.faulty) and tally.faulty >= FAULTY_SHARE * (tally.faulty + tally.judged)


def _most_rejects(readings: int, tally: Tally, risk: float) -> int:
    """The upper `risk` quantile of the beta-binomial distribution of good product's rejects.

    A limit that was set on m samples has a true false-reject rate that is beta distributed around alpha.
    A plain binomial would fail every long lot of a model whose rate lies a little above alpha.
    """
    if not (readings and tally.expected):
        return readings
    alpha, n = tally.expected / tally.tested, min(readings, MOST_READINGS)
    a, b = alpha * (tally.reference + 1), (1 - alpha) * (tally.reference + 1)
    k = np.arange(n, dtype=float)
    logs = np.r_[0, np.cumsum(np.log((n - k) * (k + a) / ((k + 1) * (n - k - 1 + b))))]
    tails = np.cumsum(np.exp(logs - logs.max())[::-1])
    return round((np.count_nonzero(tails > risk * tails[-1]) - 1) * readings / n)
