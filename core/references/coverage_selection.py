"""Greedy selection of the frames that best cover a camera's image."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from core.geometry.camera import Camera
from core.geometry.projection import cull_to_frustum
from core.image.resampling import resize_nearest
from core.references.frame_loading import FrameCache
from core.structures.scene import RGBDFrame, Scene

if TYPE_CHECKING:
    from jaxtyping import Float, Int

MAX_UNFILTERED_FRAME_COUNT = 6  # With no more frames than this, all are references.
MAX_REFERENCE_COUNT = 10
CANDIDATE_COUNT = 24  # frames whose depth is decoded for one camera
MIN_COVERAGE_GAIN = 0.015  # for one more reference
ASSUMED_DEPTHS_METERS = (1.0, 2.0, 3.5)  # for frames whose depth has not been decoded
# Frames whose positions and viewing directions round to the same multiples of these count as one.
KEYFRAME_POSITION_STEP_METERS, KEYFRAME_DIRECTION_STEP = 0.15, 0.2
OCCLUSION_DEPTH_RATIO = 1.3
POINT_GRID_SIZE, COARSE_GRID_SIZE, FINE_GRID_SIZE = (40, 30), (8, 6), (16, 12)  # width, height
POINT_CACHE_BYTES = 64 * 2**20


class CoverageSelector:
    """Finds candidates by pose alone, so that a long scan need not be decoded, then ranks them by depth."""

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._frame_ids = np.array(list(scene.cameras))
        self._poses = np.array([camera.world_from_camera for camera in scene.cameras.values()])
        positions, directions = self._poses[:, :3, 3], self._poses[:, :3, 2]
        pose_cells = np.hstack(
            [positions / KEYFRAME_POSITION_STEP_METERS, directions / KEYFRAME_DIRECTION_STEP]
        )
        self._pose_cell_indices = np.unique(pose_cells.round(), return_inverse=True, axis=0)[1].ravel()
        self._point_cache = FrameCache[np.ndarray](scene, POINT_CACHE_BYTES, lambda points: points.nbytes)
        rays = scene.default_intrinsics.resize(*COARSE_GRID_SIZE).compute_rays().reshape(-1, 3)
        self._assumed_points = np.concatenate([rays * depth for depth in ASSUMED_DEPTHS_METERS])

    def select_frames(
        self, camera: Camera, excluded_ids: frozenset[int], ignore_masks: Mapping[int, np.ndarray]
    ) -> list[int]:
        while True:
            allowed_indices = np.flatnonzero(
                ~np.isin(self._frame_ids, [*excluded_ids, *self._scene.skipped_frames])
            )
            candidate_ids = self._frame_ids[self._find_candidates(camera, allowed_indices)].tolist()
            points = self._load_points(candidate_ids, ignore_masks)
            if len(points) == len(candidate_ids):  # Otherwise `skipped_frames` has grown.
                break
        if len(allowed_indices) <= MAX_UNFILTERED_FRAME_COUNT:
            return candidate_ids
        scores = self._score_frames(points, camera, FINE_GRID_SIZE)
        return [
            candidate_ids[row] for row in _select_greedily(scores, MAX_REFERENCE_COUNT, MIN_COVERAGE_GAIN)
        ]

    def estimate_coverage(
        self, camera: Camera, frame_ids: Sequence[int], ignore_masks: Mapping[int, np.ndarray]
    ) -> float:
        points = self._load_points(frame_ids, ignore_masks)
        return float(self._score_frames(points, camera, FINE_GRID_SIZE).any(0).mean()) if points else 0.0

    def _load_points(
        self, frame_ids: Sequence[int], ignore_masks: Mapping[int, np.ndarray]
    ) -> dict[int, np.ndarray]:
        return self._point_cache.load(frame_ids, ignore_masks, 1, _unproject_coarse_grid)

    def _score_frames(
        self, points: Mapping[int, np.ndarray], camera: Camera, grid_size: tuple[int, int]
    ) -> Float[np.ndarray, "frame cell"]:
        positions = np.array([self._scene.cameras[frame_id].position for frame_id in points])
        return _score_cells(
            np.array(list(points.values())), positions, camera, grid_size, test_occlusion=True
        )

    def _find_candidates(
        self, camera: Camera, allowed_indices: Int[np.ndarray, " frame"]
    ) -> Int[np.ndarray, " candidate"]:
        if len(allowed_indices) <= CANDIDATE_COUNT:
            return allowed_indices
        keyframe_indices = allowed_indices[np.unique(self._pose_cell_indices[allowed_indices], True)[1]]
        pose_differences = np.abs(self._poses[allowed_indices] - camera.world_from_camera).sum((1, 2))
        nearest_index = allowed_indices[pose_differences.argmin()]
        indices = np.union1d(keyframe_indices, [nearest_index])
        rotations, positions = self._poses[indices, :3, :3], self._poses[indices, :3, 3]
        points = self._assumed_points @ rotations.transpose(0, 2, 1) + positions[:, None]
        scores = _score_cells(points, positions, camera, COARSE_GRID_SIZE, test_occlusion=False)
        return np.union1d(indices[_select_greedily(scores, CANDIDATE_COUNT - 1, -1)], [nearest_index])


def _unproject_coarse_grid(frame: RGBDFrame) -> Float[np.ndarray, "point 3"]:
    """Return world points on a grid of `POINT_GRID_SIZE`, NaN where the frame has no depth."""
    depth = resize_nearest(frame.depth, POINT_GRID_SIZE[::-1])
    camera = frame.depth_camera.with_intrinsics(frame.depth_camera.intrinsics.resize(*POINT_GRID_SIZE))
    return camera.unproject(np.where(depth > 0, depth, np.nan)).reshape(-1, 3)


def _score_cells(
    points: Float[np.ndarray, "frame point 3"],
    frame_positions: Float[np.ndarray, "frame 3"],
    camera: Camera,
    grid_size: tuple[int, int],
    test_occlusion: bool,
) -> Float[np.ndarray, "frame cell"]:
    """Return how well each frame's points cover each cell of the camera's image, from 0 to 1."""
    cell_count = grid_size[0] * grid_size[1]
    visible = cull_to_frustum(
        points.reshape(-1, 3), camera.with_intrinsics(camera.intrinsics.resize(*grid_size))
    )
    frame_indices, cell_indices = visible.indices // points.shape[1], visible.pixel_indices
    # A long baseline shows another side of a surface, or shows it at a lower resolution.
    baselines = np.linalg.norm(frame_positions - camera.position, axis=1)[frame_indices]
    point_scores = 0.25 + 0.6 / (1 + baselines / (0.15 * visible.depth))
    if test_occlusion:
        z_buffer = np.full(cell_count, np.inf)
        np.minimum.at(z_buffer, cell_indices, visible.depth)
        point_scores[visible.depth >= OCCLUSION_DEPTH_RATIO * z_buffer[cell_indices]] *= 0.2
    scores = np.zeros(len(points) * cell_count)
    np.maximum.at(scores, frame_indices * cell_count + cell_indices, point_scores)
    return scores.reshape(len(points), cell_count)


def _select_greedily(scores: Float[np.ndarray, "frame cell"], max_count: int, min_gain: float) -> list[int]:
    """Return rows in the order of their marginal gain. Covering a cell again has diminishing returns."""
    cell_weights = np.full(scores.shape[1], 1 / scores.shape[1])
    rows: list[int] = []
    while len(rows) < min(max_count, len(scores)):
        gains = scores @ cell_weights
        gains[rows] = -np.inf
        if rows and gains.max() < min_gain:
            break
        rows.append(int(gains.argmax()))
        cell_weights *= 1 - scores[rows[-1]]
    return rows
