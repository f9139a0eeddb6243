"""Sampling of candidate poses in free space, with the surface patches visible from each."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from core.geometry.camera import Camera
from core.geometry.intrinsics import Intrinsics
from core.geometry.pose_sampling import sample_farthest_points
from core.geometry.projection import cull_to_frustum
from core.geometry.transforms import compose_pose
from core.planning.panorama import PANORAMA_WIDTH, Panorama, compute_view_pixels, render_panorama
from core.reconstruction.room_frame import RoomFrame
from core.structures.point_cloud import PointCloud, group_by_voxel
from core.structures.scene import Scene

CLEARANCE_METERS = 0.28  # from every surface but the floor
FLOOR_THICKNESS_METERS = 0.07
MAX_ENCLOSURE_FRACTION = 0.3  # of back faces in the panorama
MAX_BACK_FACE_FRACTION = 0.1
# A view is obstructed if more than MAX_NEAR_FRACTION of it shows surfaces this near, other than the floor.
NEAR_DISTANCE_METERS, MAX_NEAR_FRACTION = 0.8, 0.3
YAW_COUNT = 16
RAY_GRID_WIDTH, RAY_GRID_HEIGHT = 20, 15
PATCH_SIZE_METERS, CONTENT_VOXEL_METERS = 0.25, 0.5
PLAIN_SURFACE_WEIGHT = 0.1  # of bare walls and floors, relative to objects
PREFERRED_DISTANCE_METERS = 2.2
OBSERVATION_FRAME_COUNT = 64


class RejectionReason(Enum):
    NO_FREE_SPACE = auto()
    OBSTRUCTED = auto()
    LOW_COVERAGE = auto()
    TOO_CLOSE = auto()


@dataclass(frozen=True, eq=False)
class ViewCandidate:
    position: np.ndarray
    yaw: float
    pitch: float
    # One element per ray: the surface patch that it hits, and the weight of its first observation.
    patch_indices: np.ndarray
    ray_weights: np.ndarray

    def create_camera(self, intrinsics: Intrinsics, room: RoomFrame) -> Camera:
        return Camera(intrinsics, compose_pose(room.euler_to_rotation(self.yaw, self.pitch), self.position))


class CandidateSampler:
    """Evaluates poses against `cloud`, and counts the rejected ones in `rejection_counts`."""

    def __init__(
        self, scene: Scene, cloud: PointCloud, room: RoomFrame, intrinsics: Intrinsics, seed: Sequence[int]
    ) -> None:
        self._scene, self._cloud, self._room = scene, cloud, room
        self._ray_grid = intrinsics.resize(RAY_GRID_WIDTH, RAY_GRID_HEIGHT)
        self._rng = np.random.default_rng(seed)
        self._points = (room.axes @ cloud.compute_offsets(room.center)).astype(np.float32)
        self._normals = (room.axes @ cloud.normals.T).astype(np.float32)
        self._floor_mask = np.abs(self._points[2] + room.get_height(room.center)) < FLOOR_THICKNESS_METERS
        self._point_weights = self._estimate_content_weights() * self._estimate_observation_weights()
        self._patch_indices = _label_voxels(self._points.T, PATCH_SIZE_METERS)
        self.patch_count = int(self._patch_indices.max()) + 1
        self.rejection_counts: Counter[RejectionReason] = Counter()

    def sample_positions(self, height: float, count: int) -> list[np.ndarray]:
        """Return up to `count` evenly spread positions at `height`, above or below observed free space."""
        # A recovered pose can be undone while `cloud` still contains its points.
        valid_indices = np.flatnonzero(np.isin(self._cloud.frame_ids, list(self._scene.cameras)))
        if not len(valid_indices):
            return []
        indices = self._rng.choice(valid_indices, 4 * count)
        origins = np.array(
            [self._scene.cameras[frame_id].position for frame_id in self._cloud.frame_ids[indices]]
        )
        fractions = self._rng.uniform(0, 0.8, (len(indices), 1))
        positions = origins + fractions * (self._cloud.positions[indices] - origins)
        positions += (height - np.array([self._room.get_height(point) for point in positions]))[
            :, None
        ] * self._room.up
        return [positions[index] for index in sample_farthest_points(positions, count)]

    def sample_views(
        self, position: np.ndarray, pitches: Sequence[float], min_coverage: float
    ) -> list[ViewCandidate]:
        """Return the valid views from `position`: for each yaw, the best of `pitches`."""
        panorama = self._render_panorama(position)
        obstacle_mask = (panorama.front_face_mask | panorama.back_face_mask) & ~self._floor_mask[
            panorama.point_indices
        ]
        is_colliding = (panorama.distances[obstacle_mask] < CLEARANCE_METERS).any()
        if is_colliding or panorama.back_face_mask.mean() > MAX_ENCLOSURE_FRACTION:
            self.rejection_counts[RejectionReason.NO_FREE_SPACE] += YAW_COUNT
            return []

        column_shifts = (
            self._rng.uniform(0, PANORAMA_WIDTH) + np.arange(YAW_COUNT) * PANORAMA_WIDTH / YAW_COUNT
        )
        rows, columns = np.stack(
            [
                compute_view_pixels(self._ray_grid, self._room.axes @ self._room.euler_to_rotation(0, pitch))
                for pitch in pitches
            ],
            axis=1,
        )
        # Flat panorama indices of shape (yaw, pitch, ray).
        pixels = (
            rows * PANORAMA_WIDTH
            + (columns + np.rint(column_shifts).astype(int)[:, None, None]) % PANORAMA_WIDTH
        )
        coverages = panorama.front_face_mask.take(pixels).mean(2)
        near_fractions = (obstacle_mask & (panorama.distances < NEAR_DISTANCE_METERS)).take(pixels).mean(2)
        back_face_fractions = panorama.back_face_mask.take(pixels).mean(2)
        clear_mask = (near_fractions <= MAX_NEAR_FRACTION) & (back_face_fractions <= MAX_BACK_FACE_FRACTION)
        valid_mask = clear_mask & (coverages >= min_coverage)
        # Farther surfaces put more area in the image, until they become too small to be useful.
        distance_ratios = panorama.distances / PREFERRED_DISTANCE_METERS
        distance_weights = np.minimum(distance_ratios**1.5, distance_ratios**-0.5)
        pixel_weights = (
            self._point_weights[panorama.point_indices] * distance_weights * panorama.front_face_mask
        )
        ray_weights = pixel_weights.take(pixels) * ((coverages - back_face_fractions) ** 2)[..., None]

        candidates = []
        for yaw_index, pitch_index in enumerate(np.where(valid_mask, ray_weights.sum(2), -1).argmax(1)):
            if not valid_mask[yaw_index, pitch_index]:
                is_clear = clear_mask[yaw_index].any()
                self.rejection_counts[
                    RejectionReason.LOW_COVERAGE if is_clear else RejectionReason.OBSTRUCTED
                ] += 1
                continue
            candidates.append(
                ViewCandidate(
                    position=position,
                    yaw=float(column_shifts[yaw_index] * 360 / PANORAMA_WIDTH),
                    pitch=pitches[pitch_index],
                    patch_indices=self._patch_indices[
                        panorama.point_indices.take(pixels[yaw_index, pitch_index])
                    ],
                    ray_weights=ray_weights[yaw_index, pitch_index].astype(np.float32),
                )
            )
        return candidates

    def find_visible_patches(self, camera: Camera) -> np.ndarray:
        panorama = self._render_panorama(camera.position)
        ray_grid = camera.intrinsics.resize(RAY_GRID_WIDTH, RAY_GRID_HEIGHT)
        pixels = compute_view_pixels(ray_grid, self._room.axes @ camera.world_from_camera[:3, :3])
        return self._patch_indices[panorama.point_indices[pixels][panorama.front_face_mask[pixels]]]

    def _render_panorama(self, position: np.ndarray) -> Panorama:
        center = (self._room.axes @ (position - self._room.center)).astype(np.float32)
        return render_panorama(self._points - center[:, None], self._normals, self._cloud.spacing)

    def _estimate_content_weights(self) -> np.ndarray:
        """Return a weight per point that is high where normals or colors vary locally, as on objects."""
        voxel_indices = 2 * _label_voxels(self._points.T, CONTENT_VOXEL_METERS) + self._floor_mask
        point_counts = np.maximum(np.bincount(voxel_indices), 1)

        def compute_local_variance(channels: np.ndarray) -> np.ndarray:
            means = np.array([np.bincount(voxel_indices, channel) for channel in channels]) / point_counts
            mean_squares = np.bincount(voxel_indices, (channels**2).sum(0)) / point_counts
            return np.maximum(mean_squares - (means**2).sum(0), 0)[voxel_indices]

        variation = 2 * compute_local_variance(self._normals) + 8 * compute_local_variance(
            self._cloud.colors.T
        )
        return np.clip(variation * ~self._floor_mask, PLAIN_SURFACE_WEIGHT, 1)

    def _estimate_observation_weights(self) -> np.ndarray:
        """Return a weight per point that is high where many nearby frames observe it."""
        cameras = list(self._scene.cameras.values())
        counts = np.full(len(self._cloud), 0.1, np.float32)
        for camera in cameras[:: len(cameras) // OBSERVATION_FRAME_COUNT + 1]:
            points = cull_to_frustum(self._cloud.positions, camera)
            counts[points.indices] += np.minimum(PREFERRED_DISTANCE_METERS / points.depth, 1) ** 2
        return np.sqrt(np.minimum(counts / np.quantile(counts, 0.95), 1))


def _label_voxels(points: np.ndarray, voxel_size: float) -> np.ndarray:
    """Return each point's index among the occupied voxels."""
    groups = group_by_voxel(points, voxel_size)
    labels = np.empty(len(points), np.int32)
    labels[groups.order] = np.repeat(
        np.arange(len(groups.starts)), np.diff(groups.starts, append=len(points))
    )
    return labels
