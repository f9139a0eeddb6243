"""Opening a scan or a project. The open scan stays until the new one has points to show."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from core.datasets.demo import create_demo_cameras
from core.progress import ProgressEvent
from core.project.model import Project, VirtualCamera
from core.project.project_scene import load_project_scene
from core.project.provenance import verify_results
from core.project.results import CameraResults
from core.project.storage import LoadedProject, load_project
from core.reconstruction.point_cloud_lod import PointCloudLOD, reconstruct_point_cloud
from core.runtime.torch_loader import preload_torch_libraries
from core.structures.scene import Scene
from viewer.jobs.job_manager import JobManager
from viewer.jobs.worker import Callback, do_nothing
from viewer.models.observable import defer_signals
from viewer.models.state import AppState
from viewer.platform.process_tuning import preload_extension_modules


@dataclass(frozen=True)
class LoadRequest:
    content: LoadedProject
    file_path: Path | None = None  # Where Save writes.
    is_saved: bool = True
    on_opened: Callback = do_nothing

    @property
    def is_project(self) -> bool:
        return self.file_path is not None or not self.is_saved


@dataclass(frozen=True)
class _LoadUpdate:
    scene: Scene
    point_cloud: PointCloudLOD
    project: Project
    results: CameraResults  # Verified against `scene`.
    warnings: tuple[str, ...]


class SceneLoadingController(QObject):
    opened = Signal(object)  # The LoadRequest.
    failed = Signal(object, object)  # The LoadRequest and the exception.
    interrupted = Signal(object)  # The LoadRequest; the open project was edited while it loaded.

    def __init__(self, state: AppState, jobs: JobManager) -> None:
        super().__init__()
        self._state, self._jobs = state, jobs
        self._cancel_pending_load: Callback = do_nothing

    def open_demo(self) -> None:
        cameras = tuple(
            VirtualCamera(camera_id, f"Camera {camera_id}", camera)
            for camera_id, camera in enumerate(create_demo_cameras(), 1)
        )
        self.load(LoadRequest(LoadedProject(Project(cameras=cameras), {})))

    def open_scan(self, path: Path) -> None:
        self.load(LoadRequest(LoadedProject(Project(path.resolve()), {})))

    def open_project(self, path: Path, file_path: Path | None, on_opened: Callback = do_nothing) -> None:
        """`file_path` is where Save writes. It differs from `path` for an autosaved copy."""
        self._cancel_pending_load()
        job = self._jobs.write_worker.submit_call(  # Never concurrently with a save.
            partial(load_project, path),
            lambda content: self.load(LoadRequest(content, file_path, path == file_path, on_opened)),
        )
        self._cancel_pending_load = job.cancel

    def load(self, request: LoadRequest) -> None:
        state, project = self._state, request.content.project
        previous_project, is_open = state.project.current.value, False

        def apply_update(update: _LoadUpdate) -> None:
            nonlocal is_open
            if is_open:
                state.scene.set_scene(update.scene, update.point_cloud)
            elif state.is_modified and state.project.current.value is not previous_project:
                job.stop()
                self.interrupted.emit(request)
                return
            else:
                is_open, self._cancel_pending_load = True, do_nothing
                self._jobs.cancel_scene_jobs(exempt_job=job)
                self._replace_state(request, update)
            state.scene.set_warnings(update.warnings)

        self._cancel_pending_load()
        job = self._jobs.start_job(
            self._jobs.read_worker,
            f"Reading {project.scene_path.name if project.scene_path else 'the demo room'}",
            _load_scene(request.content),
            on_value=apply_update,
            on_error=partial(self.failed.emit, request),
        )
        self._cancel_pending_load = job.stop

    def _replace_state(self, request: LoadRequest, update: _LoadUpdate) -> None:
        with defer_signals():
            self._state.reset(
                update.scene,
                update.point_cloud,
                update.project,
                update.results,
                request.file_path,
                request.is_saved,
            )
            self.opened.emit(request)
        request.on_opened()


def _load_scene(content: LoadedProject) -> Iterator[ProgressEvent[_LoadUpdate]]:
    preload_torch_libraries()
    preload_extension_modules()
    scene = load_project_scene(content.project)
    project, results = verify_results(content.project, content.results, scene)
    for event in reconstruct_point_cloud(scene):
        warnings = *content.warnings, *scene.warnings
        update = _LoadUpdate(scene, event.value, project, results, warnings) if event.value else None
        yield ProgressEvent(event.fraction, update)
