"""Asking the system whether a program is still writing a file."""

import os
import signal
import sys
from pathlib import Path


def is_surely_closed(file: Path) -> bool:
    """Whether the system confirms that no program has the file open for writing.

    Linux does so by granting a read lease, but only to the file's owner, and not on every share.
    """
    if sys.platform != "linux":
        return False
    try:
        import fcntl

        descriptor = os.open(file, os.O_RDONLY)
        try:
            # A writer that comes before the lease is given up raises a signal. This one is ignored.
            fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        finally:
            os.close(descriptor)
    except (ImportError, OSError):
        return False
    return True
