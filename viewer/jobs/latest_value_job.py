"""Keeping a derived value up to date with one short job at a time."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from viewer.jobs.worker import Job, Worker
from viewer.models.observable import Observable, subscribe


class LatestValueJob[*Arguments, Result]:
    """Runs `compute(*get_arguments())` on `worker` whenever the arguments change and are not None.

    Arguments that are superseded while a job runs are skipped.
    """

    def __init__(
        self,
        worker: Worker,
        dependencies: Iterable[Observable[Any]],
        get_arguments: Callable[[], tuple[*Arguments] | None],
        compute: Callable[[*Arguments], Result],
        on_result: Callable[[Result], object],
    ) -> None:
        self._worker = worker
        self._get_arguments, self._compute, self._on_result = get_arguments, compute, on_result
        self._job: Job | None = None
        self._previous_arguments: tuple[*Arguments] | None = None
        subscribe(lambda: self.refresh(), *dependencies)  # The lambda keeps `self` alive.

    def refresh(self) -> None:
        """Submit a job if none is running and the arguments have changed."""
        if self._job and self._job.is_active:
            return
        self._job = None
        arguments = self._get_arguments()
        has_changed, self._previous_arguments = arguments != self._previous_arguments, arguments
        if arguments is not None and has_changed:
            self._job = self._worker.submit_call(
                partial(self._compute, *arguments), self._on_result, self.refresh, self._handle_error
            )

    def _handle_error(self, error: Exception) -> None:
        self._worker.default_error_handler(error)
        self.refresh()
