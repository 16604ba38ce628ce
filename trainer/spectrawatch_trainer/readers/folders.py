"""The files behind DATA, with what their names and folders say of them."""

import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from spectrawatch.errors import UserError
from spectrawatch_trainer.data.text import listing
from spectrawatch_trainer.readers import Paths
from spectrawatch_trainer.readers.rows import text

# Anything else in a folder must be read or refused, so that no spectrum is passed over.
NOT_SPECTRA = re.compile(
    r"(?i)(?:readme|licen[cs]e)(?:\..*)?|.*\.(?:md|pdf|docx?|pptx?|html?|png|jpe?g|gif|svg|bmp|tiff?"
    r"|json|ya?ml|toml|ini|log|db|py|ipynb|r|m|onnx|zip|bak|lnk"
    r"|te?mp|part|partial|filepart|crdownload|lock|lck|swp|xml|cfg|config|exe|dll)|.*~"
)
HIDDEN = (".", "~", "__MACOSX", "$RECYCLE.BIN", "System Volume Information", "@eaDir")


class Source(NamedTuple):
    """A file, with the id, class and group that its path gives."""

    path: Path
    id: str
    class_name: str
    group: str


def sources(given: Paths, labels: Path | None) -> tuple[list[Source], list[str]]:
    """The files in reading order, and notes on those that were passed over."""
    found: list[tuple[Path, tuple[str, ...]]] = []
    paths, skipped = [Path(path) for path in ([given] if isinstance(given, Path | str) else given)], []
    several = sum(path.is_dir() for path in paths) > 1
    for path in paths:
        if not path.exists():
            raise UserError(f"{path}: there is no such file or folder")
        if not path.is_dir():
            found.append((path, ()))
            continue
        files = [file for file in _walk(path, set()) if not (labels and file.samefile(labels))]
        skipped += [file.name for file in files if NOT_SPECTRA.fullmatch(file.name)]
        files = [file for file in files if not NOT_SPECTRA.fullmatch(file.name)]
        if not files:
            raise UserError(f"{path}: the folder holds no files of spectra")
        # `data/*` then means the same as `data`.
        top = (path.resolve().name,) if several else ()
        found += [(file, top + file.relative_to(path).parts[:-1]) for file in files]
    # OPUS numbers a sample's scans in the extension, so that stays.
    stems = [path.name if path.suffix[1:].isdecimal() else path.stem for path, _ in found]
    result, tally = [], Counter(stems)
    for (path, folders), stem in zip(found, stems, strict=True):
        name = stem if tally[stem] == 1 else "/".join([*(folders or path.parts[-2:-1]), path.name])
        result.append(Source(path, *map(readable, (name, *folders, "", "")[:3])))
    return result, [f"Ignored files: {listing(skipped)}."] if skipped else []


def _walk(folder: Path, seen: set[Path]) -> list[Path]:
    """In natural order. `seen` ends a loop of links."""
    if folder.resolve() in seen:
        return []
    seen.add(folder.resolve())
    entries = [folder / name for name in sorted((e.name for e in folder.iterdir()), key=natural)]
    entries = [entry for entry in entries if not entry.name.startswith(HIDDEN)]
    return [file for entry in entries for file in (_walk(entry, seen) if entry.is_dir() else [entry])]


def natural(name: str) -> tuple[str, str]:
    """A key for sorting, by which scan 10 follows scan 9."""
    return re.sub(r"\d+", lambda number: number[0].zfill(20), name.casefold()), name


def readable(name: str) -> str:
    """A file's name as text, whatever bytes it holds."""
    return text(name.encode(errors="surrogateescape").decode(errors="replace"))
