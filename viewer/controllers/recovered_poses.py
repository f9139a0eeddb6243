"""Reloading the scan when the project's recovered poses change, including by undo and redo."""

from functools import partial

from core.progress import ProgressEvent
from core.project.model import Project
from core.project.project_scene import load_project_scene
from core.project.provenance import verify_results
from core.project.results import CameraResults
from core.reconstruction.point_cloud_lod import PointCloudLOD, reconstruct_point_cloud
from core.structures.scene import Scene
from viewer.jobs.job_manager import JobManager
from viewer.jobs.worker import Job
from viewer.models.observable import defer_signals, subscribe
from viewer.models.state import AppState


class RecoveredPoseController:
    def __init__(self, state: AppState, jobs: JobManager) -> None:
        self._state, self._worker = state, jobs.read_worker
        self._job: Job | None = None
        self._applied_poses = state.project.current.value.recovered_poses
        subscribe(self._reload_if_changed, state.project.current)

    def mark_applied(self) -> None:
        """Call when the scan has just been loaded with the project's poses."""
        self._applied_poses, self._job = self._state.project.current.value.recovered_poses, None

    def _reload_if_changed(self) -> None:
        project = self._state.project.current.value
        if project.recovered_poses is self._applied_poses:
            return
        self._applied_poses = project.recovered_poses
        if self._job:
            self._job.cancel()
        self._job = self._worker.submit_call(
            partial(_reload_scene, project, self._state.results.by_camera_id.value),
            lambda reloaded: self._replace_scene(*reloaded),
        )

    def _replace_scene(self, scene: Scene, verified_results: CameraResults) -> None:
        state = self._state
        with defer_signals():
            state.results.apply_verification(verified_results)
            state.results.set_reference_ids(())
            state.results.set_previews({})
            if state.selection.frame_id.value not in scene.cameras:
                state.selection.select_frame(None)
            state.scene.set_scene(scene, state.scene.require_loaded().point_cloud)
        self._job = self._worker.submit(
            reconstruct_point_cloud(scene), partial(self._replace_point_cloud, scene)
        )

    def _replace_point_cloud(self, scene: Scene, event: ProgressEvent[PointCloudLOD]) -> None:
        if event.value and event.value.is_complete:
            self._state.scene.set_scene(scene, event.value)


def _reload_scene(project: Project, results: CameraResults) -> tuple[Scene, CameraResults]:
    scene = load_project_scene(project)
    return scene, verify_results(project, results, scene)[1]
