"""Measurement in a new process, where nothing is imported, cached or allocated yet."""

import resource
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any


def call_in_new_process[T](function: Callable[..., T], *arguments: Any) -> T:
    # With "spawn", the process would inherit its parent's peak resident set size.
    with ProcessPoolExecutor(1, get_context("forkserver")) as pool:
        return pool.submit(function, *arguments).result()


def get_peak_gigabytes() -> float:
    bytes_per_unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * bytes_per_unit / 1e9
