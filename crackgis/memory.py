"""How crackgis's own processes manage memory. A program that imports crackgis keeps its ways."""

import ctypes
import gc
import platform

M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4
KEPT_BYTES = 2**30


def collect_rarely() -> None:
    """Searching the libraries' objects for garbage as they load takes a quarter of the time."""
    gc.set_threshold(50_000)


def reuse_freed_pages() -> None:
    """Large arrays come and go, and faulting their pages in again costs more than filling them."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_TRIM_THRESHOLD, KEPT_BYTES)
        mallopt(M_MMAP_MAX, 0)
