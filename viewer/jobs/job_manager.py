"""The window's worker threads, and the progress jobs that run on them."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from core.progress import ProgressEvent
from viewer.jobs.progress_job import JobCallbacks, ProgressJob
from viewer.jobs.worker import Callback, ErrorHandler, Worker, do_nothing
from viewer.models.status import StatusModel


class JobManager:
    def __init__(self, status: StatusModel) -> None:
        self._status = status
        self._progress_jobs: list[ProgressJob[Any]] = []
        self.engine_worker = Worker("engine", status.report_exception)
        self.read_worker = Worker("reader", status.report_exception)
        self.write_worker = Worker("writer", status.report_exception)
        self._workers = self.engine_worker, self.read_worker, self.write_worker

    @property
    def is_idle(self) -> bool:
        return all(worker.is_idle for worker in self._workers)

    @property
    def export_jobs(self) -> list[ProgressJob[Any]]:
        return [job for job in self._progress_jobs if job.is_export]

    def start_job[T](
        self,
        worker: Worker,
        description: str,
        events: Iterator[ProgressEvent[T]],
        *,
        on_value: Callable[[T], object] = do_nothing,
        on_success: Callback = do_nothing,
        on_error: ErrorHandler | None = None,
        on_end: Callback = do_nothing,
        is_export: bool = False,
    ) -> ProgressJob[T]:
        """Run `events` with progress in the status bar. See `JobCallbacks`."""

        def remove_job() -> None:
            self._progress_jobs = [job for job in self._progress_jobs if job.job.is_active]
            self._publish_progress()
            on_end()

        on_error = on_error or self._status.report_exception
        callbacks = JobCallbacks(on_value, on_success, on_error, self._publish_progress, remove_job)
        job = ProgressJob(worker, description, events, callbacks, is_export)
        self._progress_jobs.append(job)
        self._publish_progress()
        return job

    def start_export(self, worker: Worker, output_path: Path, events: Iterator[ProgressEvent[Any]]) -> None:
        """Event values are warnings. The window asks for confirmation before it cancels an export."""
        warnings: list[str] = []

        def report_success() -> None:
            if warnings:
                self._status.show_error("\n\n".join([f"Wrote {output_path}, with warnings:", *warnings]))
            self._status.show_message(f"Wrote {output_path}")

        description = f"Writing {output_path.name}"
        self.start_job(
            worker, description, events, on_value=warnings.append, on_success=report_success, is_export=True
        )

    def stop_newest_job(self) -> None:
        if self._progress_jobs:
            self._progress_jobs[-1].stop()

    def cancel_scene_jobs(self, exempt_job: ProgressJob[Any]) -> None:
        """Cancel the jobs of the scan that is being closed. Saves continue."""
        for job in self._progress_jobs.copy():
            if job is not exempt_job:
                job.stop()
        self.engine_worker.cancel_all()
        self.read_worker.cancel_all(exempt_job.job)

    def close(self) -> None:
        for worker in self._workers:
            worker.cancel_all()
        for worker in self._workers:
            worker.close()

    def _publish_progress(self) -> None:
        self._status.set_progress(self._progress_jobs[-1].progress if self._progress_jobs else None)
