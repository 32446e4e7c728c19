"""What of a file is in the page cache."""

import ctypes
import mmap
import os

import numpy as np

from . import MIB


def cached_bytes(path):
    mapped = np.memmap(path, mode="r")
    pages = np.zeros(-(-mapped.size // mmap.PAGESIZE), np.uint8)
    where, result = ctypes.c_void_p(mapped.ctypes.data), ctypes.c_void_p(pages.ctypes.data)
    assert ctypes.CDLL(None).mincore(where, ctypes.c_size_t(mapped.size), result) == 0
    return int((pages & 1).sum()) * mmap.PAGESIZE


def drops_pages(folder):
    with (folder / "probe").open("wb", buffering=0) as file:
        file.write(bytes(MIB))
        os.fsync(file.fileno())
        assert cached_bytes(folder / "probe") > 0
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    return cached_bytes(folder / "probe") == 0
