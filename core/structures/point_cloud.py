"""Point clouds with colors and normals: voxel downsampling and ray picking."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from core.geometry.projection import NEAR_PLANE_METERS
from core.geometry.vectors import compute_dot_products, compute_squared_norms

if TYPE_CHECKING:
    from jaxtyping import Float, Float32, Int64, UInt32

# Values of `PointCloud.frame_ids` for points unprojected from a completed view.
MEASURED_VIEW_ID, INPAINTED_VIEW_ID = -1, -2
VOXEL_KEY_BITS = 21  # per axis


@dataclass(frozen=True, eq=False)
class PointCloud:
    positions: Float32[np.ndarray, "point 3"]
    colors: Float32[np.ndarray, "point 3"]  # RGB from 0 to 1
    normals: Float32[np.ndarray, "point 3"]  # oriented toward the observing camera
    frame_ids: Int64[np.ndarray, " point"]  # the first frame that observed each point
    spacing: float  # approximate distance between neighbors, in meters

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, selection: np.ndarray) -> PointCloud:
        """Select points by a boolean mask or by indices."""
        indices = np.flatnonzero(selection) if selection.dtype == bool else selection
        arrays = (self.positions, self.colors, self.normals, self.frame_ids)
        # `take` is faster than advanced indexing.
        positions, colors, normals, frame_ids = (array.take(indices, axis=0) for array in arrays)
        return PointCloud(positions, colors, normals, frame_ids, self.spacing)

    def compute_offsets(self, origin: Float[np.ndarray, 3]) -> Float32[np.ndarray, "3 point"]:
        """Return `positions - origin`, transposed: NumPy is several times faster along the long axis."""
        return np.subtract(self.positions.T, origin.astype(np.float32)[:, None], order="C")

    def downsample_voxels(self, max_point_count: int) -> PointCloud:
        """Keep one point per voxel, growing the voxels until at most `max_point_count` remain."""
        cloud = self
        while len(cloud) > max_point_count:
            spacing = cloud.spacing * max(1.1, (len(cloud) / max_point_count) ** 0.45)
            groups = group_by_voxel(cloud.positions, spacing)
            cloud = replace(cloud[np.minimum.reduceat(groups.order, groups.starts)], spacing=spacing)
        return cloud

    def pick_point(
        self,
        origin: Float[np.ndarray, 3],
        direction: Float[np.ndarray, 3],
        tolerance_radians: float,
        cull_back_faces: bool,
    ) -> Float[np.ndarray, 3] | None:
        """Return the first point within `tolerance_radians` of a ray with unit `direction`, if any."""
        offsets = self.compute_offsets(origin)
        ray_distances = compute_dot_products(direction[None], offsets)[0]
        squared_errors = compute_squared_norms(offsets) - ray_distances**2
        radii = np.maximum(ray_distances * tolerance_radians, 0.75 * self.spacing)
        hits = np.flatnonzero((ray_distances > NEAR_PLANE_METERS) & (squared_errors < radii**2))
        if cull_back_faces:
            hits = hits[self.normals[hits] @ direction < 0]
        if not len(hits):
            return None
        nearest_hits = hits[ray_distances[hits] < ray_distances[hits].min() + 3 * radii[hits]]
        return self.positions[nearest_hits[squared_errors[nearest_hits].argmin()]].astype(float)


@dataclass(frozen=True, eq=False)
class TriangleMesh:
    vertices: PointCloud
    triangles: UInt32[np.ndarray, "triangle 3"]


class VoxelGroups(NamedTuple):
    keys: Int64[np.ndarray, " voxel"]  # of the occupied voxels, ascending
    order: Int64[np.ndarray, " point"]  # the permutation that sorts the points by key
    starts: Int64[np.ndarray, " voxel"]  # index in `order` of each voxel's first point


def concatenate_point_clouds(clouds: Sequence[PointCloud]) -> PointCloud:
    return PointCloud(
        np.concatenate([cloud.positions for cloud in clouds]),
        np.concatenate([cloud.colors for cloud in clouds]),
        np.concatenate([cloud.normals for cloud in clouds]),
        np.concatenate([cloud.frame_ids for cloud in clouds]),
        max(cloud.spacing for cloud in clouds),
    )


def group_by_voxel(positions: Float[np.ndarray, "point 3"], voxel_size: float) -> VoxelGroups:
    # The half-voxel offset keeps a wall at a round coordinate within one layer of voxels.
    x, y, z = (
        np.floor(axis / voxel_size + 0.5).astype(np.int64) & (2**VOXEL_KEY_BITS - 1) for axis in positions.T
    )
    keys = x << 2 * VOXEL_KEY_BITS | y << VOXEL_KEY_BITS | z
    order = keys.argsort()
    keys = keys[order]
    starts = np.flatnonzero(np.diff(keys, prepend=-1) > 0)
    return VoxelGroups(keys[starts], order, starts)
