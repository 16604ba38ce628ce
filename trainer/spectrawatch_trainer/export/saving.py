"""Writing a model's folder, so that a reader finds the old model or the new one, whole."""

import ctypes
import json
import os
import shutil
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from spectrawatch.errors import UserError
from spectrawatch.model.bundle import EXPLAIN, LIMITS, MODEL, REFERENCE, REPORT
from spectrawatch.model.replacement import FORCED
from spectrawatch.model.scorer import bundle_folders
from spectrawatch.model.store import write_synced

AT_FDCWD, RENAME_EXCHANGE = -100, 2


def require_replaceable(out: Path) -> None:
    """Saving replaces the whole folder, so it must hold nothing but an earlier model."""
    if out.exists() and not out.is_dir():
        raise UserError(f"{out} is a file; --out needs a folder")
    if out.resolve() == Path.cwd():
        raise UserError("--out cannot be the current folder, since saving replaces it; name one inside it")
    for path in out.rglob("*"):
        if (path / LIMITS).is_file():
            if not _is_one_of_several(path / LIMITS):
                raise UserError(
                    f"{out} holds a separate model, {path.relative_to(out)}; choose another --out"
                )
        elif path.name not in (MODEL, EXPLAIN, LIMITS, REFERENCE, REPORT, FORCED) or not bundle_folders(out):
            raise UserError(
                f"{out} holds {path.relative_to(out)}, which is no part of a model; choose another --out"
            )


def _is_one_of_several(limits: Path) -> bool:
    """Whether --each-class wrote this bundle. A user's collection of models looks the same from outside."""
    try:
        return bool(json.loads(limits.read_bytes())["settings"]["each_class"])
    except (ValueError, LookupError, TypeError):
        return False


def write_folder(out: Path, files: Mapping[str, bytes]) -> None:
    """Make `out` hold exactly `files`, whose keys are relative paths."""
    out = out.resolve()
    require_replaceable(out)
    out.parent.mkdir(parents=True, exist_ok=True)
    prefix = f".{out.name}-saving-"
    earlier = [path for path in out.parent.iterdir() if path.name.startswith(prefix)]
    scratch = Path(tempfile.mkdtemp(prefix=prefix, dir=out.parent))
    new = scratch / "new"
    try:
        for path in earlier:
            # Left by a save that was killed. Moved in one step, so that one that still runs fails as a whole.
            with suppress(OSError):
                _restore(path.rename(scratch / path.name), out)
        new.mkdir()
        for name, content in files.items():
            (new / name).parent.mkdir(exist_ok=True)
            write_synced(new / name, content)
        if not out.exists():
            new.rename(out)
        elif not _exchange(new, out):
            out.rename(scratch / "old")
            new.rename(out)
    finally:
        _restore(scratch, out)
        shutil.rmtree(scratch, ignore_errors=True)


def _restore(scratch: Path, out: Path) -> None:
    """Put the old model back if a save ended between its two renames."""
    if (scratch / "old").exists() and not out.exists():
        (scratch / "old").rename(out)


def _exchange(first: Path, second: Path) -> bool:
    """Swap two folders in one step, where the system can (Linux, on most file systems)."""
    swap = getattr(ctypes.CDLL(None), "renameat2", None) if os.name == "posix" else None
    return bool(swap and swap(AT_FDCWD, bytes(first), AT_FDCWD, bytes(second), RENAME_EXCHANGE) == 0)
