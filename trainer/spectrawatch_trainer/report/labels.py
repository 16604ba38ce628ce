"""Users' names, cut to fit a chart and still told apart."""

import unicodedata
from collections import Counter
from collections.abc import Sequence

from spectrawatch_trainer.data.text import printable

CUT = "…"


def text_width(text: str) -> float:
    """At least the width of `text` in a sans-serif font, in multiples of the font's size."""
    return sum(map(_letter_width, text))


def shortened(names: Sequence[str], width: float) -> list[str]:
    """Each name within `width`, as `text_width` counts it. Different names stay different."""
    whole = [printable(name) for name in names]
    short = [_cut(name, [other for other in whole if other != name], width) for name in whole]
    counts = Counter(short)
    return [
        cut if counts[cut] == 1 else f"{number}: {_start(name, width - text_width(f'{number}: '))}"
        for number, (name, cut) in enumerate(zip(whole, short, strict=True), 1)
    ]


def _cut(name: str, others: list[str], width: float) -> str:
    """The start of the name or, if another starts alike, the words around the first difference."""
    start = _start(name, width)
    shared = max((_shared_start(name, other) for other in others), default=0)
    if start == name or shared < len(start) - len(CUT):
        return start
    words = [i + 1 for i in range(shared) if name[i] in " _-/"]
    fitting = (i for i in words if text_width(CUT + name[i:]) <= width)
    return _start(CUT + name[next(fitting, max([*words, shared - 6, 0])) :], width)


def _shared_start(first: str, second: str) -> int:
    pairs = zip(first, second, strict=False)
    return next((i for i, (a, b) in enumerate(pairs) if a != b), min(len(first), len(second)))


def _start(text: str, width: float) -> str:
    if text_width(text) <= width:
        return text
    # No letter is narrower than a quarter.
    text = text[: int(4 * width)]
    while text and text_width(text + CUT) > width:
        text = text[:-1]
    return text + CUT


def _letter_width(letter: str) -> float:
    if letter in "MWmw@%…" or unicodedata.east_asian_width(letter) in "WF":
        return 1
    if letter in " .,:;'ijlt-":
        return 0.38
    return 0.78 if letter.isupper() else 0.64
