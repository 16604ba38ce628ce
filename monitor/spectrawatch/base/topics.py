"""MQTT topic filters, in which `+` stands for one level and a final `#` for any number."""

import re
from functools import lru_cache
from itertools import product, zip_longest

from spectrawatch.errors import UserError


def has_wildcard(topic: str) -> bool:
    """Whether this filter matches more than one topic."""
    return "+" in topic or "#" in topic


def check_filter(topic: str) -> None:
    """Refuse a filter that a broker would refuse, or that lies among the broker's own `$` topics."""
    if topic.startswith("$") or not topic.isprintable() or not 0 < len(topic) <= 1000:
        raise UserError(
            f"the topic {topic[:80]!r} needs 1 to 1,000 characters, and no leading `$` or control character"
        )
    levels = topic.split("/")
    if "#" in levels[:-1] or any(len(level) > 1 and has_wildcard(level) for level in levels):
        raise UserError(
            f"in the topic {topic[:80]!r}, `+` must be a whole level, and `#` the whole last level, "
            "as in plant/+/nir/#"
        )


def check_topic(topic: str) -> None:
    """Refuse a topic that a client may not publish on."""
    if has_wildcard(topic):
        raise UserError(f"the topic {topic[:80]!r} must be one topic, with no `+` or `#`")
    check_filter(topic)


@lru_cache(4096)
def pattern(topic_filter: str) -> re.Pattern[str]:
    """It matches the whole of each topic that the filter brings, with a group for each `+`."""
    # RabbitMQ delivers each `.` as `/`.
    parts = {"+": "([^/]*)", ".": "[./]", "/#": "(?:/.*)?", "#": ".*"}
    tokens = re.findall(r"/#|.", topic_filter)
    return re.compile("".join(parts.get(token) or re.escape(token) for token in tokens), re.DOTALL)


def matches(topic_filter: str, topic: str) -> bool:
    """Whether a filter may have brought this topic."""
    return pattern(topic_filter).fullmatch(topic) is not None


def filters_for(topic: str) -> set[str]:
    """Every filter that matches a topic. Their number doubles with each level."""
    choices = [(level, "+") for level in topic.split("/")]
    starts = (start for depth in range(len(choices) + 1) for start in product(*choices[:depth]))
    return {*map("/".join, product(*choices)), *("/".join((*start, "#")) for start in starts)}


def overlap(one: str, other: str) -> bool:
    """Whether some topic matches both filters. A topic is a filter that matches only itself."""
    for levels in zip_longest(one.split("/"), other.split("/")):
        if "#" in levels:
            return True
        if None in levels or (levels[0] != levels[1] and "+" not in levels):
            return False
    return True
