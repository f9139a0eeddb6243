"""Metrics, inconsistency masks and the point cloud of the current results, computed on demand."""

from collections.abc import Mapping, Sequence

import numpy as np

from core.evaluation.metrics import compute_metrics
from core.evaluation.multiview_consistency import compute_inconsistency_masks
from core.project.comparison import load_ground_truth
from core.project.model import Project, VirtualCamera
from core.project.project_scene import find_nearby_frames
from core.project.results import CameraResult, CameraResults
from core.project.staleness import get_current_result
from core.reconstruction.view_points import unproject_views
from core.structures.point_cloud import PointCloud
from core.structures.rendered_view import RenderedView
from core.structures.scene import Scene
from viewer.jobs.job_manager import JobManager
from viewer.jobs.latest_value_job import LatestValueJob
from viewer.models.results import GroundTruthComparison
from viewer.models.state import AppState
from viewer.models.viewport import Layer

MAX_COMPLETED_POINT_COUNT = 600_000


class ResultAnalysisController:
    def __init__(self, state: AppState, jobs: JobManager) -> None:
        self._state = state
        # Read worker only.
        self._comparisons: dict[CameraResult, GroundTruthComparison] = {}
        self._frame_masks: Mapping[int, np.ndarray] = {}
        results, viewport, worker = state.results, state.viewport, jobs.read_worker
        dependencies = state.scene.current, state.project.current, results.by_camera_id, results.is_completing
        LatestValueJob(
            worker,
            (*dependencies, viewport.is_dragging),
            self._get_ground_truth_arguments,
            self._compare_with_frames,
            results.set_ground_truths,
        )
        LatestValueJob(
            worker,
            (*dependencies, viewport.layer),
            lambda: self._get_results_if(viewport.layer.value is Layer.INCONSISTENCY),
            _compute_stage_inconsistency_masks,
            results.set_inconsistency_masks,
        )
        LatestValueJob(
            worker,
            (*dependencies, viewport.display),
            lambda: self._get_results_if(viewport.display.value.show_completed_points),
            _unproject_results,
            results.set_completed_point_cloud,
        )

    def _get_ground_truth_arguments(self) -> tuple[Scene, Project, CameraResults] | None:
        state, scene = self._state, self._state.scene.current.value
        if scene is None or state.results.is_completing.value or state.viewport.is_dragging.value:
            return None
        return scene, state.project.current.value, state.results.by_camera_id.value

    def _compare_with_frames(
        self, scene: Scene, project: Project, results: CameraResults
    ) -> dict[CameraResult, GroundTruthComparison]:
        """Reuses the previous comparisons unless the masks changed."""
        previous = self._comparisons if project.frame_masks is self._frame_masks else {}
        self._frame_masks, self._comparisons = project.frame_masks, {}
        for camera in project.cameras:
            result = (
                get_current_result(project, camera, results) if camera.source_frame_id is not None else None
            )
            if result and (
                comparison := previous.get(result) or _compare_with_frame(scene, project, camera, result)
            ):
                self._comparisons[result] = comparison
        return self._comparisons

    def _get_results_if(self, is_shown: bool) -> tuple[Sequence[CameraResult]] | None:
        results = self._state.results
        return (results.current_results,) if is_shown and not results.is_completing.value else None


def _compare_with_frame(
    scene: Scene, project: Project, camera: VirtualCamera, result: CameraResult
) -> GroundTruthComparison | None:
    if (ground_truth := load_ground_truth(project, camera, scene)) is None:
        return None
    is_held_out = find_nearby_frames(scene, camera.camera).isdisjoint(result.reference_ids)
    return GroundTruthComparison(ground_truth, compute_metrics(result.completed, ground_truth), is_held_out)


def _compute_stage_inconsistency_masks(results: Sequence[CameraResult]) -> dict[RenderedView, np.ndarray]:
    stages = [result.denoised for result in results], [result.completed for result in results]
    return {
        view: mask
        for views in filter(None, stages)
        for view, mask in zip(views, compute_inconsistency_masks(views), strict=True)
    }


def _unproject_results(results: Sequence[CameraResult]) -> PointCloud | None:
    views = [result.completed for result in results]
    return unproject_views(views, MAX_COMPLETED_POINT_COUNT) if views else None
