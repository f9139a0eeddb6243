"""Process-wide tuning for importing and running torch without stalling other threads."""

import ctypes
import functools
import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # from malloc.h
SHORT_SWITCH_INTERVAL_SECONDS = 1e-4


@contextmanager
def suspend_garbage_collection() -> Iterator[None]:
    """Exempt all objects that exist at the end of the block from garbage collection.

    Importing torch creates so many long-lived objects that one collection stops every thread for 0.1 s.
    """
    gc.disable()
    try:
        yield
        gc.freeze()
    finally:
        gc.enable()


@contextmanager
def switch_threads_often() -> Iterator[None]:
    """By default a thread that returns from native code waits 5 ms for one that holds the GIL."""
    interval_seconds = sys.getswitchinterval()
    sys.setswitchinterval(SHORT_SWITCH_INTERVAL_SECONDS)
    try:
        yield
    finally:
        sys.setswitchinterval(interval_seconds)


def retain_freed_memory() -> None:
    """By default glibc unmaps each freed image, and the resulting page faults take a tenth of a run."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(M_MMAP_THRESHOLD, 32 * 2**20)
        mallopt(M_TRIM_THRESHOLD, 128 * 2**20)


@functools.cache
def preload_torch_libraries() -> None:
    """Load torch's shared libraries through ctypes, which releases the GIL; `import torch` holds it.

    Call this while no other thread computes: NumPy queries the dynamic linker, and so would block too.
    If loading fails, the import does the work.
    """
    spec = find_spec("torch")
    if sys.platform == "linux" and spec and spec.origin:
        dlopen, directory = ctypes.CDLL(None).dlopen, Path(spec.origin).with_name("lib")
        dlopen.restype = ctypes.c_void_p
        # The order and flags are those of torch's own loader.
        if dlopen(bytes(directory / "libtorch_global_deps.so"), os.RTLD_NOW | os.RTLD_GLOBAL):
            dlopen(bytes(directory / "libtorch.so"), os.RTLD_NOW)
