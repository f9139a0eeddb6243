"""A background thread that steps through generators and delivers their events on the GUI thread."""

import threading
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, Qt, Signal

from viewer.platform.process_tuning import lower_thread_priority

type Callback = Callable[[], object]
type ErrorHandler = Callable[[Exception], object]


def do_nothing(*_: object) -> None:
    """The default callback."""


@dataclass(eq=False)
class Job:
    """The callbacks run on the GUI thread, and never after `cancel`."""

    events: Iterator[Any]
    on_event: Callable[[Any], object]
    on_success: Callback
    on_error: ErrorHandler
    is_canceled: bool = False
    is_finished: bool = False

    @property
    def is_active(self) -> bool:
        return not (self.is_canceled or self.is_finished)

    def cancel(self) -> None:
        self.is_canceled = True


class Worker(QObject):
    """The newest job runs the next step, so a preview preempts a long completion within one step."""

    _callback_posted = Signal(object)

    def __init__(self, name: str, default_error_handler: ErrorHandler) -> None:
        super().__init__()
        self.default_error_handler = default_error_handler
        self._queue: list[Job] = []
        self._pending_jobs: set[Job] = set()  # Their final callbacks have not run yet. GUI thread only.
        self._is_closing = False
        self._condition = threading.Condition()
        self._callback_posted.connect(self._invoke_callback, Qt.ConnectionType.QueuedConnection)
        self._thread = threading.Thread(target=self._run_loop, name=name, daemon=True)
        self._thread.start()

    @property
    def is_idle(self) -> bool:
        return not self._queue and not any(job.is_active for job in self._pending_jobs)

    def submit[T](
        self,
        events: Iterator[T],
        on_event: Callable[[T], object] = do_nothing,
        on_success: Callback = do_nothing,
        on_error: ErrorHandler | None = None,
    ) -> Job:
        job = Job(events, on_event, on_success, on_error or self.default_error_handler)
        self._pending_jobs = {job, *(pending for pending in self._pending_jobs if pending.is_active)}
        with self._condition:
            self._queue.append(job)
            self._condition.notify()
        return job

    def submit_call[T](
        self,
        function: Callable[[], T],
        on_result: Callable[[T], object] = do_nothing,
        on_success: Callback = do_nothing,
        on_error: ErrorHandler | None = None,
    ) -> Job:
        """Submit a job of a single step."""
        return self.submit((function() for _ in range(1)), on_result, on_success, on_error)

    def cancel_all(self, exempt_job: Job | None = None) -> None:
        for job in self._pending_jobs.difference([exempt_job]):
            job.cancel()

    def close(self) -> None:
        """Cancel every job, and wait for the current step."""
        with self._condition:
            self._is_closing = True
            self.cancel_all()
            self._condition.notify()
        self._thread.join()

    def _run_loop(self) -> None:
        lower_thread_priority()
        while True:
            with self._condition:
                self._condition.wait_for(lambda: self._queue or self._is_closing)
                if not self._queue:
                    return
                job = next((job for job in self._queue if job.is_canceled), self._queue[-1])
            if not self._run_step(job):
                with self._condition:
                    self._queue.remove(job)
            del job  # An idle thread must not keep a closed scan alive.

    def _run_step(self, job: Job) -> bool:
        """Return whether `job` has more steps."""
        try:
            if job.is_canceled or self._is_closing:
                if isinstance(job.events, Generator):
                    job.events.close()  # Its cleanup must run on this thread.
                return False
            self._callback_posted.emit((job, partial(job.on_event, next(job.events))))
            return True
        except StopIteration:
            final_callback = job.on_success
        except Exception as error:
            final_callback = partial(job.on_error, error)
        self._callback_posted.emit((job, partial(self._finish_job, job, final_callback)))
        return False

    def _invoke_callback(self, message: tuple[Job, Callback]) -> None:
        job, callback = message
        if not (job.is_canceled or self._is_closing):
            callback()

    def _finish_job(self, job: Job, final_callback: Callback) -> None:
        job.is_finished = True
        self._pending_jobs.discard(job)
        final_callback()
