"""The models that were live on each line, kept in the daemon's state folder."""

import os
import re
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import msgspec

from spectrawatch.errors import UserError
from spectrawatch.model.bundle import EXPLAIN, LIMITS, MODEL, REFERENCE, short_digest
from spectrawatch.model.scorer import Model, bundle_folders

KEPT = 5
FILES = (LIMITS, MODEL, EXPLAIN, REFERENCE)


class Versions(msgspec.Struct, frozen=True):
    """A line's models. Only the daemon writes this."""

    ids: tuple[str, ...] = ()
    """Those that were live, the present one last."""
    path: str = ""
    """The line's `model` setting."""
    at_path: str | None = None
    """The last one taken from that path. It is no news to find it there after a promotion."""

    def then(self, model: str) -> "Versions":
        """With `model` live."""
        ids = self.ids if self.ids[-1:] == (model,) else (*self.ids, model)
        return msgspec.structs.replace(self, ids=ids[-KEPT:])


def read_files(path: Path) -> dict[str, bytes]:
    """The files of the model at `path`, by their relative names."""
    files = (folder / name for folder in bundle_folders(path) for name in FILES)
    return {file.relative_to(path).as_posix(): file.read_bytes() for file in files if file.exists()}


def write_synced(path: Path, content: bytes) -> None:
    """Write a file and wait until the disk has it."""
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


class ModelStore:
    """One line's part of `state_dir/models`. Each model is an ordinary folder, named by its id."""

    def __init__(self, state_dir: Path, line: str) -> None:
        self.folder = state_dir / "models"
        # Two lines may differ in letter case alone, which some file systems ignore.
        self.file = self.folder / f"{line}.{short_digest(line.encode())[:6]}.json"

    def versions(self) -> Versions:
        """Raises UserError if the list exists and cannot be read."""
        return _read_versions(self.file)

    def open(self, model: str) -> Model:
        """Raises UserError if the model with this id is gone or damaged."""
        try:
            return Model.open(self.folder / model)
        except (UserError, OSError) as error:
            raise UserError(f"model {model} cannot be read: {error}") from error

    def add(self, model: str, files: Mapping[str, bytes]) -> Path:
        """Keep a model's files, whole or not at all, and give their folder."""
        if not re.fullmatch(r"[0-9a-f]{16}", model) or not all(map(_is_inside, files)):
            raise UserError("these are not the id and the files of a model")
        folder, new = self.folder / model, self.folder / ".new"
        with suppress(OSError):
            if files.items() <= read_files(folder).items():
                return folder
        shutil.rmtree(new, ignore_errors=True)
        try:
            for name, content in files.items():
                (new / name).parent.mkdir(parents=True, exist_ok=True)
                write_synced(new / name, content)
            shutil.rmtree(folder, ignore_errors=True)
            return new.rename(folder)
        finally:
            shutil.rmtree(new, ignore_errors=True)

    def save(self, versions: Versions) -> None:
        """Replace the list in one step, and delete the models that fall out of it."""
        try:
            before = self.versions()
        except UserError:
            before = Versions()
            self.file.replace(self.file.with_suffix(".damaged"))
        if before != versions:
            write_synced(new := self.file.with_suffix(".new"), msgspec.json.encode(versions))
            new.replace(self.file)
            self.discard(*set(before.ids) - set(versions.ids))

    def discard(self, *models: str) -> None:
        """Delete these models, unless a line lists them or might."""
        with suppress(UserError):
            lists = map(_read_versions, self.folder.glob("*.json") if models else ())
            for model in set(models).difference(*(versions.ids for versions in lists)):
                shutil.rmtree(self.folder / model, ignore_errors=True)


def _is_inside(name: str) -> bool:
    path = Path(name)
    return path.name in FILES and len(path.parts) <= 2 and not path.anchor and ".." not in path.parts


def _read_versions(file: Path) -> Versions:
    try:
        return msgspec.json.decode(file.read_bytes(), type=Versions)
    except (FileNotFoundError, NotADirectoryError):
        return Versions()
    except (OSError, msgspec.MsgspecError, UnicodeError) as error:
        raise UserError(f"{file} cannot be read ({error})") from error
