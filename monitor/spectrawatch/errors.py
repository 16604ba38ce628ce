"""The one exception that a user is meant to read."""

from collections.abc import Iterator
from contextlib import contextmanager


class UserError(ValueError):
    """A mistake in what the user gave us. Its message names the cause and the mend."""


@contextmanager
def as_user_error(kind: type[Exception], prefix: str = "") -> Iterator[None]:
    """Turn a library's error of this `kind` into a UserError, where the caller's input is its cause."""
    try:
        yield
    except UserError:
        raise
    except kind as error:
        raise UserError(f"{prefix}{error}") from error
