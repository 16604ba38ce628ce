"""Requests to a running daemon, passed as files in its `state_dir`.

Whoever may write that folder may ask. No broker and no signal is needed.
"""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec

from spectrawatch.config.schema import Config
from spectrawatch.errors import UserError, as_user_error


class Reload(msgspec.Struct, tag=True):
    """Read the configuration again."""


class Rollback(msgspec.Struct, tag=True):
    """Put a line's previous model back."""

    line: str
    by: str
    why: str


class Promote(Rollback, tag=True):
    """Put the model with this id and these files on a line."""

    model: str
    files: dict[str, bytes]
    force: bool


Request = Reload | Rollback | Promote


class _Answer(msgspec.Struct):
    obeyed: bool
    message: str


def ask(config: Config, request: Request, seconds: float) -> str:
    """The daemon's answer. Raises UserError if it refused, or did not take the request within `seconds`."""
    file = config.state_dir / f"{os.urandom(8).hex()}.request"
    draft, answer = file.with_suffix(".draft"), file.with_suffix(".answer")
    try:
        with (
            as_user_error(OSError, f"cannot leave the request in {config.state_dir}: "),
            as_user_error(PermissionError, "run this as the daemon's user: "),
            suppress(FileNotFoundError),
        ):
            draft.write_bytes(msgspec.msgpack.encode(request))
            draft.chmod(0o644)  # the daemon may run as another user
            draft.replace(file)
            if message := _wait(answer, seconds):
                return message
            try:
                file.unlink()
            except FileNotFoundError:
                if message := _wait(answer, seconds):
                    return message
                raise UserError(f"{config.name} took the request but gave no answer; see its log") from None
        raise UserError(
            f"no answer from {config.name}, so nothing has changed. Check that it runs with the "
            f"`state_dir` {config.state_dir}; a change of that setting needs a restart"
        )
    finally:
        for path in (draft, file, answer):
            with suppress(OSError):
                path.unlink()


def _wait(file: Path, seconds: float) -> str | None:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(FileNotFoundError, msgspec.DecodeError):  # not written yet, or not whole
            answer = msgspec.json.decode(file.read_bytes(), type=_Answer)
            if not answer.obeyed:
                raise UserError(answer.message)
            return answer.message
        time.sleep(0.05)
    return None


def serve(folder: Path, obey: Callable[[Request], str]) -> None:
    """Answer each waiting request once. `obey` gives the answer, or raises UserError."""
    for file in _waiting(folder):
        try:
            content = file.read_bytes()
            file.unlink()
        except OSError:  # withdrawn, or the disk has failed
            continue
        try:
            answer = _Answer(True, obey(msgspec.msgpack.decode(content, type=Request)))
        except (UserError, msgspec.MsgspecError) as error:
            answer = _Answer(False, str(error))
        # On a failing disk, the log and the events still have the result.
        with suppress(OSError):
            file.with_suffix(".answer").write_bytes(msgspec.json.encode(answer))


def _waiting(folder: Path) -> list[Path]:
    try:
        return [file for file in folder.iterdir() if file.name.endswith(".request")]
    except OSError:
        return []
