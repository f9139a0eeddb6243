"""A row of the benchmark table, and wall-clock timing."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    """Lower values are better. The target is `min_speedup` over the baseline, or else `max_value`."""

    label: str
    value: float
    unit: str = "s"
    baseline_label: str = ""
    baseline_value: float | None = None
    min_speedup: float | None = None
    max_value: float | None = None


def measure_seconds(function: Callable[[], object], repeat_count: int = 3) -> float:
    """Return the median duration of `repeat_count` calls, after one warm-up call."""
    function()
    return statistics.median(measure_first_call(function) for _ in range(repeat_count))


def measure_first_call(function: Callable[[], object]) -> float:
    start_time = time.perf_counter()
    function()
    return time.perf_counter() - start_time
