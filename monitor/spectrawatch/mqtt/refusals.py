"""What the broker has refused, reported until it is allowed."""

from spectrawatch.base.log import Log

ACTIONS = {"login": "the login at", "subscribe": "the subscription to", "publish": "a message on"}


class Refusals:
    """`counts` has the refusals so far, and `current` those that still stand, both by action."""

    def __init__(self, log: Log) -> None:
        self.counts = dict.fromkeys(ACTIONS, 0)
        self.current: dict[str, dict[str, str]] = {action: {} for action in ACTIONS}
        self._log = log

    def note(self, action: str, subject: str, why: str | None, lasting: bool = True) -> None:
        """`why` is the broker's reason for a refusal, or None if it agreed or the matter has ended.

        A refusal of something that the daemon can do without is not `lasting`.
        """
        if why is None:
            self.current[action].pop(subject, None)
            return
        self.counts[action] += 1
        problem = f"the broker refused {ACTIONS[action]} {subject}: {why}"
        if lasting:
            self.current[action][subject] = problem
        self._log.throttled("error", "refused by the broker", action + subject, problem=problem)

    def problems(self) -> list[str]:
        """A sentence for each refusal that still stands."""
        return [problem for problems in self.current.values() for problem in list(problems.values())]
