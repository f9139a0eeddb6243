"""A long job that reports progress and can be stopped."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from core.progress import ProgressEvent
from viewer.jobs.worker import Callback, ErrorHandler, Worker
from viewer.models.status import JobProgress

# The remaining time is estimated only after this much progress.
MIN_ESTIMATE_FRACTION, MIN_ESTIMATE_SECONDS = 0.01, 0.5


@dataclass(frozen=True)
class JobCallbacks[T]:
    on_value: Callable[[T], object]
    on_success: Callback
    on_error: ErrorHandler
    on_progress: Callback
    on_end: Callback  # After success, failure or `stop`; before `on_success` and `on_error`.


class ProgressJob[T]:
    def __init__(
        self,
        worker: Worker,
        description: str,
        events: Iterator[ProgressEvent[T]],
        callbacks: JobCallbacks[T],
        is_export: bool,
    ) -> None:
        self.description, self.is_export = description, is_export
        self.progress = JobProgress(description, 0.0)
        self._callbacks = callbacks
        self._first_sample: tuple[float, float] | None = None  # Time and fraction; excludes loading.
        self.job = worker.submit(events, self._handle_event, self._handle_success, self._handle_error)

    def stop(self) -> None:
        if self.job.is_active:
            self.job.cancel()
            self._callbacks.on_end()

    def _handle_event(self, event: ProgressEvent[T]) -> None:
        description = event.message or self.progress.description
        self.progress = JobProgress(
            description, event.fraction, self._estimate_remaining_seconds(event.fraction)
        )
        self._callbacks.on_progress()
        if event.value is not None:
            self._callbacks.on_value(event.value)

    def _estimate_remaining_seconds(self, fraction: float) -> float | None:
        now = time.monotonic()
        self._first_sample = self._first_sample or (now, fraction)
        elapsed_seconds, elapsed_fraction = now - self._first_sample[0], fraction - self._first_sample[1]
        if elapsed_fraction <= MIN_ESTIMATE_FRACTION or elapsed_seconds <= MIN_ESTIMATE_SECONDS:
            return None
        return elapsed_seconds * (1 - fraction) / elapsed_fraction

    def _handle_success(self) -> None:
        self._callbacks.on_end()
        self._callbacks.on_success()

    def _handle_error(self, error: Exception) -> None:
        self._callbacks.on_end()
        self._callbacks.on_error(error)
