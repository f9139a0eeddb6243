"""Saving the project on the write worker."""

from pathlib import Path

from core.project.model import Project
from core.project.results import CameraResults
from core.project.storage import ProjectChangedError, ProjectFileState, save_project
from viewer.jobs.job_manager import JobManager
from viewer.jobs.worker import Callback, Job
from viewer.models.observable import defer_signals
from viewer.models.state import AppState


class ProjectFileTracker:
    """The state in which this window last read or wrote each project file.

    The write worker updates it, so that a queued save reads the state left by the previous one.
    """

    def __init__(self) -> None:
        self._states: dict[Path, ProjectFileState] = {}

    def get_state(self, path: Path) -> ProjectFileState | None:
        return self._states.get(path.resolve())

    def record_state(self, file_state: ProjectFileState | None) -> None:
        if file_state:
            self._states[file_state.path] = file_state

    def write_project(self, path: Path, project: Project, results: CameraResults, overwrite: bool) -> None:
        self.record_state(save_project(path, project, results, self.get_state(path), overwrite))


class ProjectSavingController:
    def __init__(self, state: AppState, jobs: JobManager, file_tracker: ProjectFileTracker) -> None:
        self._state, self._worker, self._file_tracker = state, jobs.write_worker, file_tracker
        self._job: Job | None = None

    def save(self, path: Path, on_success: Callback, on_conflict: Callback, overwrite: bool = False) -> None:
        """Unless `overwrite` is set, call `on_conflict` instead of replacing a file that changed on disk."""
        state, file_tracker = self._state, self._file_tracker
        scene, project = state.scene.current.value, state.project.current.value
        results = state.results.by_camera_id.value

        def handle_success() -> None:
            self._job = None  # It references the scan and its results.
            if state.scene.current.value is scene:
                with defer_signals():
                    state.project.mark_saved(project, path)
                    state.results.mark_saved(results)
                state.status.show_message(f"Saved {path}")
                on_success()

        def handle_error(error: Exception) -> None:
            self._job = None
            if isinstance(error, ProjectChangedError):
                on_conflict()
            else:
                state.status.report_exception(error)

        if self._job:  # The newest job runs first, so a queued save would then write older content.
            self._job.cancel()
        self._job = self._worker.submit_call(
            lambda: file_tracker.write_project(path, project, results, overwrite),
            on_success=handle_success,
            on_error=handle_error,
        )
