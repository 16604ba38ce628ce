"""Which files of a watched folder are spectra, and what their paths say of them."""

import re
from collections.abc import Sequence

from spectrawatch.errors import UserError
from spectrawatch_trainer.readers.folders import HIDDEN, NOT_SPECTRA

_WILDCARDS = {"*": "[^/]*", "?": "[^/]", "{lot}": "(?P<lot>[^/]+?)", "{product}": "(?P<product>[^/]+?)"}


class PathRules:
    """Patterns match the end of a path, in any letter case. `*` and `?` stay within one name."""

    def __init__(self, pattern: str | None, only: Sequence[str], ignore: Sequence[str]) -> None:
        self._pattern = _compiled(pattern) if pattern else None
        if self._pattern and not self._pattern.groupindex:
            raise UserError(f"the pattern {pattern!r} needs {{lot}} or {{product}}; choose files with --only")
        self._only, self._ignore = (
            [_compiled(each) for each in ([given] if isinstance(given, str) else given)]
            for given in (only, ignore)
        )

    def wanted(self, path: str, is_folder: bool) -> bool:
        """Whether to read this file, or look into this folder."""
        name = path.rpartition("/")[2]
        if name.startswith(HIDDEN) or any(pattern.search(path) for pattern in self._ignore):
            return False
        if self._only and not is_folder:
            return any(pattern.search(path) for pattern in self._only)
        return is_folder or not NOT_SPECTRA.fullmatch(name)

    def labels(self, path: str) -> dict[str, str]:
        """The lot and the product, as far as the pattern gives them."""
        found = self._pattern.search(path) if self._pattern else None
        return found.groupdict() if found else {}


def _compiled(pattern: str) -> re.Pattern[str]:
    parts = re.split(r"(\*|\?|\{[^{}]*\})", re.sub(r"\*+", "*", pattern.replace("\\", "/")).strip("/"))
    fields = [part for part in parts if part.startswith("{")]
    if not set(fields) <= _WILDCARDS.keys() or len(set(fields)) < len(fields):
        raise UserError(f"the pattern {pattern!r} may hold {{lot}} and {{product}}, each once, and * and ?")
    return re.compile(f"(?i)(?:^|/){''.join(_WILDCARDS.get(part) or re.escape(part) for part in parts)}$")
