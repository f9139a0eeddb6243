"""Warnings for cameras that are inside geometry or behind a surface."""

from collections.abc import Mapping

from core.geometry.camera import Camera
from core.planning.visibility import get_placement_warning
from core.structures.point_cloud import PointCloud
from viewer.jobs.job_manager import JobManager
from viewer.jobs.latest_value_job import LatestValueJob
from viewer.models.state import AppState


class CameraValidationController:
    def __init__(self, state: AppState, jobs: JobManager) -> None:
        self._state = state
        self._cache: dict[tuple[Camera, PointCloud], str] = {}  # Read worker only.
        LatestValueJob(
            jobs.read_worker,
            (state.project.current, state.scene.loaded),
            self._get_arguments,
            self._compute_warnings,
            state.results.set_camera_warnings,
        )

    def _get_arguments(self) -> tuple[Mapping[int, Camera], PointCloud] | None:
        loaded = self._state.scene.loaded.value
        if not (loaded and loaded.point_cloud.is_complete):
            return None
        return {camera.id: camera.camera for camera in self._state.project.cameras}, loaded.point_cloud.sparse

    def _compute_warnings(self, cameras: Mapping[int, Camera], point_cloud: PointCloud) -> dict[int, str]:
        keys = [(camera, point_cloud) for camera in cameras.values()]
        self._cache = {
            key: self._cache[key] if key in self._cache else get_placement_warning(*key) for key in keys
        }
        return {camera_id: self._cache[camera, point_cloud] for camera_id, camera in cameras.items()}
