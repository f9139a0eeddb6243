"""Process and thread settings that the window needs."""

import ctypes
import gc
import os
import sys
from functools import cache
from importlib.util import find_spec
from pathlib import Path

WORKER_NICENESS = 5
# One repaint acquires the GIL hundreds of times, and waits this long for a busy worker each time.
GIL_SWITCH_INTERVAL_SECONDS = 0.00005
DEFAULT_GC_THRESHOLDS = gc.get_threshold()
PRELOADED_PACKAGES = ("cv2", "av")  # Linking each takes over 20 ms.


def shorten_gil_switch_interval() -> None:
    sys.setswitchinterval(GIL_SWITCH_INTERVAL_SECONDS)


def lower_thread_priority() -> None:
    """Only Linux has per-thread niceness. Threads that torch starts inherit it."""
    if sys.platform == "linux":
        os.nice(WORKER_NICENESS)


def defer_full_garbage_collection(compilation_fraction: float | None) -> None:
    """A listener for `report_compilation`, which exempts Numba's objects from garbage collection.

    They are so numerous that one full collection would stop every thread for up to 0.3 s.
    """
    if compilation_fraction is None:
        gc.freeze()
        gc.set_threshold(*DEFAULT_GC_THRESHOLDS)
    else:
        gc.set_threshold(*DEFAULT_GC_THRESHOLDS[:2], 2**30)


@cache
def preload_extension_modules() -> None:
    """Link `PRELOADED_PACKAGES` through ctypes, which releases the GIL; `import` holds it."""
    if sys.platform == "linux":
        for spec in filter(None, map(find_spec, PRELOADED_PACKAGES)):
            for path in Path(spec.origin or "").parent.glob("*.so"):
                ctypes.CDLL(None).dlopen(bytes(path), sys.getdlopenflags())


def trim_heap() -> None:
    """Return glibc's free per-thread arenas, which can reach hundreds of megabytes, to the system."""
    if sys.platform == "linux" and (malloc_trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        malloc_trim(0)


def disable_triton() -> None:
    """Make torch treat Triton as not installed. Only `torch.compile` needs it.

    Mesa loads its LLVM with global symbols, and importing Triton's own LLVM afterward segfaults.
    """
    sys.modules.setdefault("triton", None)  # type: ignore[arg-type]
