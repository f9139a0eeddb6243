"""Tracking which frames the engine uses as references, and the point cloud that they cover."""

from dataclasses import replace

from core.errors import InputError
from core.progress import ProgressEvent
from core.project.completion import ProjectRunner
from core.project.model import Project
from core.reconstruction.point_cloud_lod import PointCloudLOD, reconstruct_point_cloud
from core.structures.scene import Scene
from viewer.controllers.runner_provider import RunnerProvider
from viewer.jobs.job_manager import JobManager
from viewer.jobs.latest_value_job import LatestValueJob
from viewer.jobs.worker import Job
from viewer.models.observable import subscribe
from viewer.models.state import AppState


class ReferenceController:
    def __init__(self, state: AppState, jobs: JobManager, runners: RunnerProvider) -> None:
        self._state, self._runners = state, runners
        self._had_reference_list: bool | None = None
        self._read_worker = jobs.read_worker
        self._point_cloud_key: tuple[Scene, tuple[int, ...]] | None = None
        self._point_cloud_job: Job | None = None
        scene, project, results, viewport = state.scene, state.project, state.results, state.viewport
        LatestValueJob(
            jobs.engine_worker,
            (scene.loaded, project.current, viewport.is_dragging, results.is_completing),
            self._get_selection_arguments,
            _select_references,
            self._store_references,
        )
        subscribe(self._update_point_cloud, scene.current, results.reference_ids, viewport.display)
        subscribe(self._follow_reference_mode, project.current)

    def _follow_reference_mode(self) -> None:
        """Restrict the point cloud to the references while the user lists them."""
        references = self._state.project.current.value.settings.references
        if (has_reference_list := isinstance(references, tuple)) != self._had_reference_list:
            self._had_reference_list = has_reference_list
            self._state.viewport.update_display(show_only_references=has_reference_list)

    def _get_selection_arguments(self) -> tuple[ProjectRunner, Project] | None:
        state = self._state
        project, loaded = state.project.current.value, state.scene.loaded.value
        if loaded is None or state.viewport.is_dragging.value or state.results.is_completing.value:
            return None
        if not (project.cameras or loaded.point_cloud.is_complete):  # Importing torch would slow loading.
            return None
        return self._runners.get_runner(), project

    def _store_references(self, selection: tuple[tuple[int, ...], str]) -> None:
        reference_ids, device_name = selection
        self._state.results.set_reference_ids(reference_ids)
        self._state.status.set_device_name(device_name)

    def _update_point_cloud(self) -> None:
        state, scene = self._state, self._state.scene.current.value
        is_shown = state.viewport.display.value.show_only_references
        frame_ids = state.results.reference_ids.value if is_shown else ()
        if scene is None or (scene, frame_ids) == self._point_cloud_key:
            return
        self._point_cloud_key = scene, frame_ids
        if self._point_cloud_job:
            self._point_cloud_job.cancel()
        if cameras := {
            frame_id: scene.cameras[frame_id] for frame_id in sorted(scene.cameras.keys() & frame_ids)
        }:
            events = reconstruct_point_cloud(replace(scene, cameras=cameras))
            self._point_cloud_job = self._read_worker.submit(events, self._store_point_cloud)
        else:
            state.scene.set_reference_point_cloud(None)

    def _store_point_cloud(self, event: ProgressEvent[PointCloudLOD]) -> None:
        if event.value and event.value.is_complete:
            self._state.scene.set_reference_point_cloud(event.value)


def _select_references(runner: ProjectRunner, project: Project) -> tuple[tuple[int, ...], str]:
    """Return the reference IDs and the device name. This also loads the engine ahead of the first camera."""
    engine, settings = runner.engine, project.effective_settings
    listed_ids = settings.references if isinstance(settings.references, tuple) else ()
    try:
        device_name = engine.describe_device(settings)
        if cameras := [camera.camera for camera in project.cameras]:
            return engine.select_references(cameras, settings, project.frame_masks), device_name
        return listed_ids, device_name
    except InputError:  # A completion reports the cause.
        return listed_ids, ""
