"""Incremental fusion of RGB-D frames into a point cloud of bounded size."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from core.geometry.camera import Camera
from core.geometry.intrinsics import Intrinsics
from core.geometry.projection import cull_to_frustum
from core.reconstruction.normals import estimate_oriented_points, transform_oriented_points
from core.structures.point_cloud import PointCloud, group_by_voxel
from core.structures.scene import RGBDFrame

if TYPE_CHECKING:
    from jaxtyping import Float, Int

SAMPLE_WIDTH = 320  # about one sample per voxel at the far wall of a room
VOXEL_SIZE_METERS = 0.0125
VOXEL_GROWTH_FACTOR = 1.3
POSITION, COLOR, NORMAL, WEIGHT = slice(0, 3), slice(3, 6), slice(6, 9), slice(9, 10)


class VoxelFusion:
    """Weighted sums per occupied voxel. The voxel size grows whenever `max_point_count` is exceeded."""

    def __init__(self, max_point_count: int = 1_500_000, voxel_size: float = VOXEL_SIZE_METERS) -> None:
        self._max_point_count, self._voxel_size = max_point_count, voxel_size
        self._sums = np.empty((max_point_count + 2 * SAMPLE_WIDTH**2, WEIGHT.stop), np.float32)
        self._frame_ids = np.empty(len(self._sums), np.int64)
        self._clear_voxels()

    def __len__(self) -> int:
        return len(self._keys)

    def integrate_frame(self, frame_id: int, frame: RGBDFrame) -> None:
        samples = _extract_samples(frame)
        self._merge_samples(samples, np.full(samples.shape[1], frame_id))
        while len(self) > self._max_point_count:
            sums, frame_ids = self._sums[: len(self)].T.copy(), self._frame_ids[: len(self)].copy()
            self._voxel_size *= VOXEL_GROWTH_FACTOR
            self._clear_voxels()
            self._merge_samples(sums, frame_ids)

    def extract_point_cloud(self) -> PointCloud:
        sums = self._sums[: len(self)]
        norms = np.maximum(np.linalg.norm(sums[:, NORMAL], axis=1, keepdims=True), 1e-12)
        return PointCloud(
            sums[:, POSITION] / sums[:, WEIGHT],
            sums[:, COLOR] / sums[:, WEIGHT],
            sums[:, NORMAL] / norms,
            self._frame_ids[: len(self)].copy(),
            self._voxel_size,
        )

    def _clear_voxels(self) -> None:
        self._keys = np.empty(0, np.int64)  # sorted
        self._rows = np.empty(0, np.int32)  # each key's row in `_sums`

    def _merge_samples(
        self, samples: Float[np.ndarray, "channel sample"], frame_ids: Int[np.ndarray, " sample"]
    ) -> None:
        if not len(frame_ids):
            return
        keys, order, starts = group_by_voxel((samples[POSITION] / samples[WEIGHT]).T, self._voxel_size)
        voxel_indices = np.empty_like(order)
        voxel_indices[order] = np.repeat(np.arange(len(keys)), np.diff(starts, append=len(order)))
        sums = np.array([np.bincount(voxel_indices, channel) for channel in samples], np.float32).T.copy()

        key_indices = np.searchsorted(self._keys, keys)
        exists = self._keys.take(key_indices, mode="clip") == keys if len(self) else np.zeros(len(keys), bool)
        existing_indices, new_indices = np.flatnonzero(exists), np.flatnonzero(~exists)
        rows = self._rows[key_indices[existing_indices]]
        self._sums[rows] = self._sums.take(rows, axis=0) + sums.take(existing_indices, axis=0)
        new_rows = np.arange(len(self), len(self) + len(new_indices), dtype=np.int32)
        self._sums[new_rows] = sums.take(new_indices, axis=0)
        self._frame_ids[new_rows] = frame_ids[order[starts[new_indices]]]
        self._keys = np.insert(self._keys, key_indices[new_indices], keys[new_indices])
        self._rows = np.insert(self._rows, key_indices[new_indices], new_rows)


def _extract_samples(frame: RGBDFrame) -> Float[np.ndarray, "channel sample"]:
    """Return weighted position, color and normal, and the weight, for each valid depth pixel."""
    # An integer stride keeps every sample on the ray that measured it.
    intrinsics = frame.depth_camera.intrinsics
    stride = int(np.ceil((intrinsics.width * intrinsics.height) ** 0.5 / SAMPLE_WIDTH))
    depth = np.ascontiguousarray(frame.depth[::stride, ::stride])
    strided_intrinsics = Intrinsics.from_matrix(depth.shape[1], depth.shape[0], intrinsics.matrix / stride)
    _, points, normals = estimate_oriented_points(strided_intrinsics, depth)

    # Color and depth share a pose, so `points` are in the color camera's coordinates too.
    visible = cull_to_frustum(points.T, Camera(frame.color_camera.intrinsics, np.eye(4)), near=0)
    indices, pixel_indices = visible.indices, visible.pixel_indices
    if frame.ignore_mask is not None:
        valid_mask = ~frame.ignore_mask.take(pixel_indices)
        indices, pixel_indices = indices[valid_mask], pixel_indices[valid_mask]
    points, normals = points.take(indices, axis=1), normals.take(indices, axis=1)
    colors = frame.color.reshape(-1, 3).take(pixel_indices, axis=0).T / np.float32(255)
    positions, normals = transform_oriented_points(frame.depth_camera, points, normals)
    samples = np.vstack([positions, colors, normals, np.ones_like(points[2])])
    samples /= np.maximum(points[2], 0.3) ** 2  # Sampling density falls with the square of the depth.
    return samples
