"""What the broker has refused, reported until it is allowed."""

from spectrawatch.base.log import Log

ACTIONS = {"login": "the login at", "subscribe": "the subscription to", "publish": "a message on"}


class Refusals:
    """The daemon can do its job without the `optional` topics, so their refusal is no lasting problem."""

    def __init__(self, log: Log, optional: set[str]) -> None:
        self.counts = dict.fromkeys(ACTIONS, 0)
        self.current: dict[str, dict[str, str]] = {action: {} for action in ACTIONS}
        self._log, self._optional = log, optional

    def note(self, action: str, subject: str, why: str | None) -> None:
        """`why` is the broker's reason for a refusal, or None if it agreed."""
        if why is None:
            self.current[action].pop(subject, None)
            return
        self.counts[action] += 1
        problem = f"the broker refused {ACTIONS[action]} {subject}: {why}"
        if subject not in self._optional:
            self.current[action][subject] = problem
        self._log.throttled("error", "refused by the broker", action + subject, problem=problem)

    def publish(self, topic: str, why: str | None) -> None:
        """Note the broker's answer to a message on this topic."""
        self.note("publish", topic, why)

    def problems(self) -> list[str]:
        """A sentence for each refusal that still stands."""
        return [problem for problems in self.current.values() for problem in list(problems.values())]
