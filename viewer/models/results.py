"""Completion results, previews and the metrics derived from them."""

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum
from weakref import WeakKeyDictionary

import numpy as np

from core.geometry.camera import Camera
from core.project.model import Project, VirtualCamera
from core.project.results import CameraResult, CameraResults
from core.project.staleness import get_stale_reason
from core.structures.point_cloud import PointCloud
from core.structures.rendered_view import GroundTruth, RenderedView
from viewer.models.observable import Model, Observable, defer_signals
from viewer.models.project import ProjectModel

MAX_UNDO_RESULT_COUNT = 24  # Retained for deleted cameras, and again for moved ones.
LOW_COVERAGE_FRACTION = 0.3


class ResultStage(Enum):
    PARTIAL = "Partial"
    INITIAL = "Initial"
    COMPLETED = "Completed"
    GROUND_TRUTH = "Ground truth"


class CameraStatus(Enum):
    NEW = "preview"
    STALE = "stale"
    MASKED = "masked"  # Has a refill mask that the next run applies.
    RUNNING = "running"
    STOPPED = "stopped"
    DONE = "done"
    LOCKED = "locked"


@dataclass(frozen=True, eq=False)
class Preview:
    """Low-resolution views of a camera that has no current result."""

    camera: Camera
    project: Project  # What it was rendered from.
    partial_view: RenderedView | None = None
    draft_view: RenderedView | None = None
    error_message: str = ""  # Why a view is missing.


@dataclass(frozen=True, eq=False)
class GroundTruthComparison:
    """The scan frame that a camera copies, and the metrics of its result against that frame."""

    view: GroundTruth
    metrics: Mapping[str, float]
    is_held_out: bool  # Neither that frame nor its neighbors were references.


class ResultModel(Model):
    """Results are outside the undo history: undoing a move makes the earlier result current again."""

    def __init__(self, project: ProjectModel) -> None:
        super().__init__()
        self._project = project
        self.by_camera_id = Observable[CameraResults]({})
        self.saved = Observable[CameraResults]({})
        self.previews = Observable[Mapping[int, Preview]]({})  # By camera ID.
        self.camera_warnings = Observable[Mapping[int, str]]({})  # By camera ID.
        self.ground_truths = Observable[Mapping[CameraResult, GroundTruthComparison]]({})
        self.inconsistency_masks = Observable[Mapping[RenderedView, np.ndarray]]({})
        self.completed_point_cloud = Observable[PointCloud | None](None)
        self.playback_view = Observable[RenderedView | None](None)  # The engine's view at the playhead.
        self.reference_ids = Observable[tuple[int, ...]](())
        self.losses = Observable[tuple[float, ...]](())
        self.is_completing = Observable(False)
        self._replaced_results = deque[tuple[int, CameraResult]](maxlen=MAX_UNDO_RESULT_COUNT)
        self._memo_project = project.current.value
        self._memo = WeakKeyDictionary[CameraResult, tuple[VirtualCamera, bool]]()
        project.restored.connect(self._restore_replaced_results)

    @property
    def is_modified(self) -> bool:
        return self.by_camera_id.value != self.saved.value

    @property
    def current_results(self) -> list[CameraResult]:
        return list(filter(None, map(self.get_current_result, self._project.cameras)))

    def get_current_result(self, camera: VirtualCamera | None) -> CameraResult | None:
        """Return the result of `camera`, unless it is stale."""
        result = self.by_camera_id.value.get(camera.id) if camera else None
        return result if camera and result and self._is_current(camera, result) else None

    def is_locked(self, camera: VirtualCamera) -> bool:
        return camera.locked and self.get_current_result(camera) is not None

    def get_status(self, camera: VirtualCamera) -> CameraStatus:
        result = self.get_current_result(camera)
        if result is None:
            return CameraStatus.STALE if camera.id in self.by_camera_id.value else CameraStatus.NEW
        if camera.refill_mask is not None:
            return CameraStatus.MASKED
        if camera.locked:
            return CameraStatus.LOCKED
        if result.finished:
            return CameraStatus.DONE
        return CameraStatus.RUNNING if self.is_completing.value else CameraStatus.STOPPED

    def get_stale_reason(self, camera: VirtualCamera) -> str:
        """Return why the result of `camera` is stale, or an empty string."""
        result = self.by_camera_id.value.get(camera.id)
        return (result and get_stale_reason(self._project.current.value, camera, result)) or ""

    def get_ground_truth(self, camera: VirtualCamera | None) -> GroundTruthComparison | None:
        result = self.get_current_result(camera)
        return self.ground_truths.value.get(result) if result else None

    def get_view(
        self, camera: VirtualCamera, stage: ResultStage = ResultStage.COMPLETED
    ) -> RenderedView | None:
        """Return a view of the current result, or else of the preview."""
        if stage is ResultStage.GROUND_TRUTH:
            ground_truth = self.get_ground_truth(camera)
            return ground_truth.view if ground_truth else None
        if result := self.get_current_result(camera):
            views = {ResultStage.PARTIAL: result.partial, ResultStage.INITIAL: result.denoised}
            return views.get(stage, result.completed)
        if (preview := self.previews.value.get(camera.id)) is None:
            return None
        return (
            preview.partial_view
            if stage is ResultStage.PARTIAL
            else preview.draft_view or preview.partial_view
        )

    def get_coverage(self, camera: VirtualCamera) -> float | None:
        """Return the measured fraction of the result, or the preview's prediction of it."""
        view = self.get_view(camera)
        return view.measured_fraction if view else None

    def is_coverage_upper_bound(self, camera: VirtualCamera) -> bool:
        """Return whether `get_coverage` comes from a partial view, of which the denoiser may discard part."""
        preview = self.previews.value.get(camera.id)
        return bool(preview and not preview.draft_view and not self.get_current_result(camera))

    def get_warning(self, camera: VirtualCamera) -> str:
        """Return why `camera` is poorly placed, or an empty string."""
        if warning := self.camera_warnings.value.get(camera.id):
            return warning
        coverage = self.get_coverage(camera)
        if coverage is not None and coverage < LOW_COVERAGE_FRACTION:
            return f"Low coverage: under {LOW_COVERAGE_FRACTION:.0%} of this view is measured."
        return ""

    def add_results(self, results: CameraResults) -> None:
        previous = self.by_camera_id.value
        orphan_ids = [camera_id for camera_id in previous if not self._project.get_camera(camera_id)]
        evicted_ids = set(orphan_ids[:-MAX_UNDO_RESULT_COUNT])
        retained = {
            camera_id: result for camera_id, result in previous.items() if camera_id not in evicted_ids
        }
        for camera_id in results.keys() & previous.keys():
            camera = self._project.get_camera(camera_id)
            if camera and not self.get_current_result(camera):  # Undo can make it current again.
                self._replaced_results.append((camera_id, previous[camera_id]))
        self._assign(self.by_camera_id, {**retained, **results})

    def _restore_replaced_results(self) -> None:
        """After undo or redo, swap stale results for replaced ones that are current again."""
        restored_results = {
            camera_id: result
            for camera_id, result in self._replaced_results
            if (camera := self._project.get_camera(camera_id)) and not self.get_current_result(camera)
            if self._is_current(camera, result)
        }
        for entry in restored_results.items():
            self._replaced_results.remove(entry)
        self.add_results(restored_results)

    def _is_current(self, camera: VirtualCamera, result: CameraResult) -> bool:
        """Memoized, because views call it hundreds of times per mouse event."""
        project = self._project.current.value
        if project is not self._memo_project:
            self._memo_project, self._memo = project, WeakKeyDictionary()
        if (entry := self._memo.get(result)) is None or entry[0] is not camera:
            entry = self._memo[result] = camera, get_stale_reason(project, camera, result) is None
        return entry[1]

    def apply_verification(self, verified_results: CameraResults) -> None:
        """Replace results with their verified copies, which is not a modification."""
        copies_by_id = {result.id: result for result in verified_results.values()}
        self._replaced_results.clear()
        with defer_signals():
            for observable in (self.by_camera_id, self.saved):
                results = observable.value.items()
                self._assign(
                    observable,
                    {camera_id: copies_by_id.get(result.id, result) for camera_id, result in results},
                )

    def mark_saved(self, results: CameraResults) -> None:
        self._assign(self.saved, results)

    def begin_completion(self) -> None:
        with defer_signals():
            self._assign(self.losses, ())
            self._assign(self.is_completing, True)

    def end_completion(self) -> None:
        self._assign(self.is_completing, False)

    def append_loss(self, loss: float) -> None:
        self._assign(self.losses, (*self.losses.value, loss))

    def set_previews(self, previews: Mapping[int, Preview]) -> None:
        self._assign(self.previews, previews)

    def set_camera_warnings(self, warnings: Mapping[int, str]) -> None:
        self._assign(self.camera_warnings, warnings)

    def set_ground_truths(self, ground_truths: Mapping[CameraResult, GroundTruthComparison]) -> None:
        self._assign(self.ground_truths, ground_truths)

    def set_inconsistency_masks(self, masks: Mapping[RenderedView, np.ndarray]) -> None:
        with defer_signals():
            self._assign(self.inconsistency_masks, {})  # Mappings of arrays cannot be compared.
            self._assign(self.inconsistency_masks, masks)

    def set_completed_point_cloud(self, point_cloud: PointCloud | None) -> None:
        self._assign(self.completed_point_cloud, point_cloud)

    def set_playback_view(self, view: RenderedView | None) -> None:
        self._assign(self.playback_view, view)

    def set_reference_ids(self, frame_ids: tuple[int, ...]) -> None:
        self._assign(self.reference_ids, frame_ids)

    def reset(self, results: CameraResults) -> None:
        self._replaced_results.clear()
        self._memo_project, self._memo = self._project.current.value, WeakKeyDictionary()
        with defer_signals():
            self._assign(self.by_camera_id, results)
            self.mark_saved(results)
            self._assign(self.losses, ())
            self.set_previews({})
            self.set_camera_warnings({})
            self.set_ground_truths({})
            self.set_inconsistency_masks({})
            self.set_completed_point_cloud(None)
            self.set_playback_view(None)
            self.set_reference_ids(())
