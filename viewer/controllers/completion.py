"""Completing views in the background."""

from collections.abc import Collection, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

from core.errors import InputError
from core.geometry.validation import check_completion_size
from core.models.pretrained_weights import VGG16, PretrainedModel
from core.progress import ProgressEvent
from core.project.completion import ProjectRunner
from core.project.model import Project
from core.project.results import CameraResults
from core.synthesis.types import CompletionEvent
from viewer.controllers.runner_provider import RunnerProvider
from viewer.jobs.job_manager import JobManager
from viewer.jobs.progress_job import ProgressJob
from viewer.jobs.worker import Callback, do_nothing
from viewer.models.observable import defer_signals
from viewer.models.state import AppState
from viewer.widgets.formatting import format_count


@dataclass(frozen=True)
class CompletionUpdate:
    event: CompletionEvent
    results: CameraResults  # Those that this event changed.


class CompletionController:
    """Runs at most one completion at a time."""

    def __init__(self, state: AppState, jobs: JobManager, runners: RunnerProvider) -> None:
        self._state, self._jobs, self._runners = state, jobs, runners
        self._job: ProgressJob[CompletionUpdate] | None = None
        self._is_automatic = False

    @property
    def is_running_on_request(self) -> bool:
        return self._job is not None and not self._is_automatic

    @property
    def required_model(self) -> PretrainedModel | None:
        """The pretrained model that the project's preset needs."""
        return VGG16 if self._state.project.current.value.settings.preset == "paper" else None

    def start(self, camera_ids: Collection[int], on_success: Callback = do_nothing) -> None:
        """Complete `camera_ids`, showing intermediate results."""
        project, completed_ids = self._state.project.current.value, set[int]()

        def apply_update(update: CompletionUpdate) -> None:
            completed_ids.update(update.results)
            self._apply_update(update)

        def report_success() -> None:
            self._state.status.show_message(f"Completed {format_count(len(completed_ids), 'view')}.")
            on_success()

        def end_job() -> None:
            self._clear_applied_refill_masks(project, completed_ids)
            self._end_job()

        self._submit_job(camera_ids, False, on_value=apply_update, on_success=report_success, on_end=end_job)

    def start_automatic(self, camera_ids: Collection[int]) -> None:
        """Only final results are kept, and errors open no dialog."""

        def apply_update(update: CompletionUpdate) -> None:
            results = {camera_id: result for camera_id, result in update.results.items() if result.finished}
            self._apply_update(replace(update, results=results))

        def report_error(error: Exception) -> None:
            if isinstance(error, InputError):
                self._state.status.show_message(str(error))
            else:
                self._state.status.report_exception(error)

        self._submit_job(camera_ids, True, on_value=apply_update, on_error=report_error, on_end=self._end_job)

    def cancel_automatic(self) -> None:
        if self._job and self._is_automatic:
            self._job.stop()

    def _submit_job(self, camera_ids: Collection[int], is_automatic: bool, **callbacks: Any) -> None:
        state = self._state
        events = _complete_cameras(
            self._runners.get_runner(),
            state.project.current.value,
            state.results.by_camera_id.value,
            frozenset(camera_ids),
        )
        with defer_signals():
            if self._job:
                self._job.stop()
            self._is_automatic = is_automatic
            self._job = self._jobs.start_job(self._jobs.engine_worker, "Starting", events, **callbacks)
            state.results.begin_completion()

    def _end_job(self) -> None:
        self._job = None
        self._state.results.end_completion()

    def _apply_update(self, update: CompletionUpdate) -> None:
        results, event = self._state.results, update.event
        if event.warning_message:
            self._state.status.show_message(event.warning_message)
        if event.loss is not None:
            results.append_loss(event.loss)
        if update.results:
            results.add_results(update.results)

    def _clear_applied_refill_masks(self, submitted_project: Project, completed_ids: Collection[int]) -> None:
        cameras = [
            replace(camera, refill_mask=None)
            for submitted_camera in submitted_project.cameras
            if submitted_camera.id in completed_ids and submitted_camera.refill_mask is not None
            if (camera := self._state.project.get_camera(submitted_camera.id))
            if camera.refill_mask is submitted_camera.refill_mask
        ]
        self._state.project.edit_cameras("Clear refill masks", cameras)


def _complete_cameras(
    runner: ProjectRunner, project: Project, results: CameraResults, camera_ids: frozenset[int]
) -> Iterator[ProgressEvent[CompletionUpdate]]:
    retained_ids = camera_ids.union(results)  # The window keeps every result in memory.
    check_completion_size([camera.camera for camera in project.cameras if camera.id in retained_ids])
    with closing(runner.complete(project, results, camera_ids=camera_ids)) as events:
        for event, changed_results in events:
            yield ProgressEvent(event.fraction, CompletionUpdate(event, changed_results), event.stage.value)
