"""Keeping the resident memory close to what is in use. Only glibc's allocator needs this, and allows it."""

import ctypes
import sys

_M_ARENA_MAX = -8
_C_LIBRARY = ctypes.CDLL(None) if sys.platform == "linux" else None


def share_between_threads() -> None:
    """Let all threads use one heap. Otherwise each keeps the most that it ever needed. Call this first."""
    if mallopt := getattr(_C_LIBRARY, "mallopt", None):
        mallopt(_M_ARENA_MAX, 1)


def release_unused() -> None:
    """Give the heap's free pages back to the system."""
    if malloc_trim := getattr(_C_LIBRARY, "malloc_trim", None):
        malloc_trim(0)
