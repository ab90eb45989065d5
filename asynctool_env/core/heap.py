"""When glibc returns freed memory to the system. With another C library, these do nothing."""

import contextlib
import ctypes

_TRIM_THRESHOLD, _MMAP_MAX = -1, -4  # options of mallopt


def keep_freed_memory() -> None:
    """Reuse large blocks. They are returned by default, and each step of training faults them in again."""
    with contextlib.suppress(OSError, AttributeError):
        mallopt = ctypes.CDLL("libc.so.6").mallopt
        mallopt(_TRIM_THRESHOLD, 2**31 - 1)
        mallopt(_MMAP_MAX, 0)


def return_freed_memory() -> None:
    """A model that is gone leaves gigabytes in the heap of its thread, where the next one cannot use them."""
    with contextlib.suppress(OSError, AttributeError):
        ctypes.CDLL("libc.so.6").malloc_trim(0)
