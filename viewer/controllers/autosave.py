"""Keeping a copy of unsaved changes, for recovery after a crash."""

import json
import logging
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

from PySide6.QtCore import QLockFile, QTimer

from core.project.results import CameraResults
from core.project.storage import PROJECT_SUFFIX, ProjectFileState
from viewer.controllers.project_saving import ProjectFileTracker
from viewer.jobs.job_manager import JobManager
from viewer.jobs.worker import Job
from viewer.models.observable import subscribe
from viewer.models.state import AppState

AUTOSAVE_DELAY_MS = 2000
PROJECT_FILE_NAME = f"unsaved{PROJECT_SUFFIX}"
ORIGIN_FILE_NAME, ORIGIN_DIGEST_FILE_NAME = "origin.json", "origin.sha256"


@dataclass(frozen=True)
class RecoveryDirectory:
    """One window's unsaved changes. `lock` is held until that window's process exits."""

    path: Path
    lock: QLockFile

    @classmethod
    def try_lock(cls, path: Path) -> RecoveryDirectory | None:
        lock = QLockFile(str(path.with_suffix(".lock")))
        lock.setStaleLockTime(0)  # The lock is stale only when its process has exited.
        return cls(path, lock) if lock.tryLock(0) else None

    @property
    def project_path(self) -> Path:
        return self.path / PROJECT_FILE_NAME

    def read_origin_path(self) -> Path | None:
        """Return the project file that the changes belong to, if there is one."""
        with suppress(OSError, ValueError, TypeError):
            return Path(json.loads((self.path / ORIGIN_FILE_NAME).read_text("utf-8")))
        return None

    def read_origin_state(self) -> ProjectFileState | None:
        """Without a stored digest, the origin counts as changed on disk."""
        origin_path, digest = self.read_origin_path(), ""
        with suppress(OSError, ValueError):
            digest = (self.path / ORIGIN_DIGEST_FILE_NAME).read_text("ascii")
        return ProjectFileState(origin_path.resolve(), digest, frozenset()) if origin_path else None

    def write_origin(self, origin_path: Path | None, origin_state: ProjectFileState | None) -> None:
        self.path.mkdir(exist_ok=True)
        (self.path / ORIGIN_FILE_NAME).write_text(json.dumps(origin_path and str(origin_path)))
        (self.path / ORIGIN_DIGEST_FILE_NAME).write_text(origin_state.sha256 if origin_state else "")

    def delete_contents(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)

    def discard(self) -> None:
        self.delete_contents()
        self.lock.unlock()


class AutosaveController:
    def __init__(
        self, state: AppState, jobs: JobManager, file_tracker: ProjectFileTracker, root_directory: Path
    ) -> None:
        self._state, self._worker, self._file_tracker = state, jobs.write_worker, file_tracker
        self._root_directory = root_directory
        self._job: Job | None = None
        self._stable_results: CameraResults = {}
        with suppress(OSError):
            root_directory.mkdir(parents=True, exist_ok=True)
        self._directory = RecoveryDirectory.try_lock(root_directory / uuid4().hex)
        self._timer = QTimer(singleShot=True, interval=AUTOSAVE_DELAY_MS)
        self._timer.timeout.connect(self._write_copy)
        subscribe(self._snapshot_results, state.scene.current)
        subscribe(
            self._schedule_copy,
            state.project.current,
            state.project.saved,
            state.results.saved,
            state.results.is_completing,
        )

    def find_abandoned_directory(self) -> RecoveryDirectory | None:
        """Lock and return the newest recovery directory of a window that crashed."""
        paths = sorted(
            self._root_directory.glob(f"*/{PROJECT_FILE_NAME}"), key=lambda path: -path.stat().st_mtime
        )
        return next(filter(None, (RecoveryDirectory.try_lock(path.parent) for path in paths)), None)

    def adopt_directory(self, directory: RecoveryDirectory) -> None:
        """Continue in a recovered directory, so that a copy exists at all times."""
        if previous_directory := self._directory:
            self._worker.submit_call(
                previous_directory.delete_contents, on_success=previous_directory.lock.unlock
            )
        self._directory = directory
        self._file_tracker.record_state(directory.read_origin_state())

    def close(self) -> None:
        """Call after the write worker has stopped."""
        self._timer.stop()
        if self._directory:
            self._directory.discard()

    def _snapshot_results(self) -> None:
        self._stable_results = self._state.results.by_camera_id.value

    def _schedule_copy(self) -> None:
        if not self._timer.isActive():
            self._timer.start()

    def _write_copy(self) -> None:
        state, directory, file_tracker = self._state, self._directory, self._file_tracker
        if directory is None:
            return
        if self._job and self._job.is_active:
            self._timer.start()
            return
        if not state.results.is_completing.value:  # Intermediate results change too quickly to write.
            self._snapshot_results()
        project, results, origin_path = (
            state.project.current.value,
            self._stable_results,
            state.project.file_path.value,
        )

        def write_files() -> None:
            directory.write_origin(origin_path, file_tracker.get_state(origin_path) if origin_path else None)
            file_tracker.write_project(directory.project_path, project, results, overwrite=True)

        self._job = self._worker.submit_call(
            write_files if state.is_modified else directory.delete_contents, on_error=self._report_error
        )

    def _report_error(self, error: Exception) -> None:
        logging.getLogger(__name__).warning("Autosave failed", exc_info=error)
        self._state.status.show_message(f"Autosave failed, so save the project manually: {error}")
