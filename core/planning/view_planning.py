"""Greedy next-best-view planning: each camera adds the most surface that earlier ones have not seen."""

import heapq
from collections import Counter
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass

import numpy as np

from core.errors import InputError
from core.geometry.camera import Camera
from core.geometry.intrinsics import Intrinsics
from core.geometry.pose_sampling import compute_pose_distances
from core.geometry.validation import check_intrinsics
from core.planning.camera_editing import get_default_view_intrinsics
from core.planning.view_candidates import CandidateSampler, RejectionReason, ViewCandidate
from core.progress import ProgressEvent
from core.reconstruction.room_frame import RoomFrame
from core.structures.point_cloud import PointCloud
from core.structures.scene import Scene

MAX_VIEW_COUNT = 1000
MAX_HEIGHT_METERS = 100
AUTOMATIC_PITCHES = (0.0, -12.0, -24.0, -36.0, -48.0)
MIN_POSITION_COUNT, MAX_POSITION_COUNT, POSITIONS_PER_VIEW = 200, 2000, 10
CANDIDATES_PER_POSITION = 2  # Sampling stops once the candidate count exceeds this times `position_count`.
MIN_CLOUD_COVERAGE = 0.2  # applies even if `min_measured_fraction` is lower
# Planning stops after this many candidates in a row fail the rendered check of the measured fraction.
MAX_CONSECUTIVE_FAILURE_COUNT = 60
SAMPLING_PROGRESS_FRACTION = 0.3
PROGRESS_MESSAGE = "Planning views"


@dataclass(frozen=True)
class ViewPlanningSettings:
    count: int = 8
    height: float | None = None  # meters above the floor; None for the scanner's median height
    pitch: float | None = None  # degrees, positive upward; None to choose it per view
    intrinsics: Intrinsics | None = None  # None for `get_default_view_intrinsics`
    seed: int = 0
    min_measured_fraction: float = 0.5
    min_spacing: float = 0.5  # the pose distance between any two views, in meters

    def __post_init__(self) -> None:
        for name, value, minimum, maximum in (
            ("view count", self.count, 1, MAX_VIEW_COUNT),
            ("height in meters", self.height, 0.01, MAX_HEIGHT_METERS),
            ("pitch in degrees", self.pitch, -90, 90),
            ("seed", self.seed, 0, 2**63 - 1),
            ("minimum measured fraction", self.min_measured_fraction, 0, 1),
            ("minimum spacing in meters", self.min_spacing, 0, 100),
        ):
            if value is not None and not minimum <= value <= maximum:
                raise InputError(f"the {name} must be from {minimum:,} to {maximum:,}, not {value:,}")
        if self.intrinsics:
            check_intrinsics(self.intrinsics)


@dataclass(frozen=True)
class ViewPlan:
    cameras: tuple[Camera, ...]  # in the order of selection
    rejection_summary: str  # why the other candidates were rejected
    requested_count: int

    @property
    def shortfall_message(self) -> str:
        """How many views qualify and why, or an empty string if all requested ones do."""
        if len(self.cameras) >= self.requested_count:
            return ""
        return f"Only {len(self.cameras)} of {self.requested_count} views qualify. {self.rejection_summary}"


class NoViewError(InputError):
    """No candidate pose satisfies the settings."""


def compute_median_camera_height(scene: Scene, room: RoomFrame) -> float:
    return float(np.median([room.get_height(camera.position) for camera in scene.cameras.values()]))


def plan_views(
    scene: Scene,
    cloud: PointCloud,
    room: RoomFrame,
    settings: ViewPlanningSettings,
    existing_cameras: Sequence[Camera] = (),
    measure_fraction: Callable[[Camera], float] | None = None,
) -> Generator[ProgressEvent[ViewPlan]]:
    """Plan views that complement `existing_cameras`. The last event holds the plan.

    `measure_fraction` returns a camera's measured fraction; without it, that is estimated from `cloud`.
    """
    height = compute_median_camera_height(scene, room) if settings.height is None else settings.height
    intrinsics = settings.intrinsics or get_default_view_intrinsics(scene)
    pitches = AUTOMATIC_PITCHES if settings.pitch is None else (settings.pitch,)
    sampler = CandidateSampler(scene, cloud, room, intrinsics, (settings.seed, len(existing_cameras)))
    position_count = min(MIN_POSITION_COUNT + POSITIONS_PER_VIEW * settings.count, MAX_POSITION_COUNT)
    positions = sampler.sample_positions(height, position_count)
    candidates: list[ViewCandidate] = []
    for index, position in enumerate(positions):
        yield ProgressEvent(SAMPLING_PROGRESS_FRACTION * index / len(positions), message=PROGRESS_MESSAGE)
        candidates += sampler.sample_views(
            position, pitches, max(settings.min_measured_fraction, MIN_CLOUD_COVERAGE)
        )
        if len(candidates) > CANDIDATES_PER_POSITION * position_count:
            break

    coverage = _CoverageState(
        sampler.patch_count, _estimate_position_spacing(candidates, settings.count + len(existing_cameras))
    )
    for camera in existing_cameras:
        yield ProgressEvent(SAMPLING_PROGRESS_FRACTION, message=PROGRESS_MESSAGE)
        coverage.add_view(camera, sampler.find_visible_patches(camera))

    # Lazy greedy: gains only decrease, so a recomputed gain that still tops the heap is the maximum.
    heap = [(-float(candidate.ray_weights.sum()), index) for index, candidate in enumerate(candidates)]
    heapq.heapify(heap)
    cameras: list[Camera] = []
    rejection_counts, failure_count = sampler.rejection_counts.copy(), 0
    while heap and len(cameras) < settings.count and failure_count < MAX_CONSECUTIVE_FAILURE_COUNT:
        _, index = heapq.heappop(heap)
        candidate = candidates[index]
        gain = coverage.compute_gain(candidate)
        if heap and gain < -heap[0][0]:
            heapq.heappush(heap, (-gain, index))
            continue
        yield ProgressEvent(
            SAMPLING_PROGRESS_FRACTION + (1 - SAMPLING_PROGRESS_FRACTION) * len(cameras) / settings.count,
            message=PROGRESS_MESSAGE,
        )
        camera = candidate.create_camera(intrinsics, room)
        if coverage.compute_min_pose_distance(camera) < settings.min_spacing:
            rejection_counts[RejectionReason.TOO_CLOSE] += 1
        elif measure_fraction and measure_fraction(camera) < settings.min_measured_fraction:
            rejection_counts[RejectionReason.LOW_COVERAGE] += 1
            failure_count += 1
            # Marking its patches as observed lowers the scores of candidates in this region.
            coverage.add_patches(candidate.patch_indices)
        else:
            cameras.append(camera)
            coverage.add_view(camera, candidate.patch_indices)
            failure_count = 0

    summary = _summarize_rejections(rejection_counts, settings)
    if not cameras:
        raise NoViewError(f"No view {height:.2f} m above the floor qualifies. {summary}")
    yield ProgressEvent(1.0, ViewPlan(tuple(cameras), summary, settings.count), PROGRESS_MESSAGE)


class _CoverageState:
    """The poses selected so far, and how many of them see each surface patch."""

    def __init__(self, patch_count: int, position_spacing: float) -> None:
        self._view_counts = np.zeros(patch_count, np.float32)
        self._poses = np.empty((0, 4, 4))
        self._position_spacing = position_spacing

    def add_view(self, camera: Camera, patch_indices: np.ndarray) -> None:
        self._poses = np.concatenate([self._poses, camera.world_from_camera[None]])
        self.add_patches(patch_indices)

    def add_patches(self, patch_indices: np.ndarray) -> None:
        self._view_counts[patch_indices] += 1  # Repeated indices count once.

    def compute_min_pose_distance(self, camera: Camera) -> float:
        return float(compute_pose_distances(camera.world_from_camera, self._poses).min(initial=np.inf))

    def compute_gain(self, candidate: ViewCandidate) -> float:
        """Return the weight of newly seen surface, reduced near a position that is already selected."""
        surface_gain = (candidate.ray_weights / (1 + self._view_counts[candidate.patch_indices])).sum()
        squared_distances = ((self._poses[:, :3, 3] - candidate.position) ** 2).sum(1)
        return float(
            surface_gain * min(0.02 + squared_distances.min(initial=np.inf) / self._position_spacing**2, 1)
        )


def _estimate_position_spacing(candidates: Sequence[ViewCandidate], view_count: int) -> float:
    """Return the spacing of `view_count` positions that evenly fill the area of the valid candidates."""
    cell_size = 0.3
    cells = {tuple(np.floor(candidate.position / cell_size).tolist()) for candidate in candidates}
    return cell_size * (max(len(cells), 1) / view_count) ** 0.5


def _summarize_rejections(rejection_counts: Counter[RejectionReason], settings: ViewPlanningSettings) -> str:
    min_fraction = max(settings.min_measured_fraction, MIN_CLOUD_COVERAGE)
    descriptions = {
        RejectionReason.NO_FREE_SPACE: "inside or too near a surface",
        RejectionReason.OBSTRUCTED: "facing a nearby surface or a back face",
        RejectionReason.LOW_COVERAGE: f"under {min_fraction:.0%} measured",
        RejectionReason.TOO_CLOSE: f"within {settings.min_spacing:g} m in pose distance of another view",
    }
    reasons = "; ".join(
        f"{count:,} {descriptions[reason]}" for reason, count in rejection_counts.most_common()
    )
    return f"Rejected candidates: {reasons or 'none'}."
