"""Progressive reconstruction of a scan as a point cloud with three levels of detail."""

from __future__ import annotations

from collections.abc import Generator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from core.errors import InputError
from core.geometry.pose_sampling import embed_pose, sample_farthest_points
from core.progress import ProgressEvent
from core.reconstruction.room_frame import estimate_up_vector
from core.reconstruction.voxel_fusion import SAMPLE_WIDTH, VoxelFusion
from core.structures.point_cloud import PointCloud, group_by_voxel
from core.structures.scene import Scene

if TYPE_CHECKING:
    from jaxtyping import Float

MAX_FUSED_FRAME_COUNT = 250
FIRST_UPDATE_FRAME_COUNT = 2  # The frame count doubles between updates.
COARSE_POINT_COUNT, SPARSE_POINT_COUNT = 70_000, 25_000
DRAW_ORDER_VOXEL_METERS = 0.05


@dataclass(frozen=True, eq=False)
class PointCloudLOD:
    fine: PointCloud  # drawn while the viewport is idle
    coarse: PointCloud  # drawn during navigation
    sparse: PointCloud  # for ray queries
    up: Float[np.ndarray, 3]
    is_complete: bool


def reconstruct_point_cloud(scene: Scene) -> Generator[ProgressEvent[PointCloudLOD]]:
    """Yield an event per frame. Some hold an intermediate point cloud, and the last the complete one."""
    frame_ids = select_diverse_frames(scene, scene.frame_ids, MAX_FUSED_FRAME_COUNT)
    fusion, next_update_count = VoxelFusion(), FIRST_UPDATE_FRAME_COUNT
    for frame_count, frame_id in enumerate(frame_ids, 1):
        if frame := scene.read_frame(frame_id, SAMPLE_WIDTH):
            fusion.integrate_frame(frame_id, frame)
        lod = None
        if next_update_count <= frame_count < 0.8 * len(frame_ids) and len(fusion):
            lod = build_point_cloud_lod(scene, fusion.extract_point_cloud(), is_complete=False)
            next_update_count *= 2
        yield ProgressEvent(frame_count / len(frame_ids), lod)
    if not len(fusion):
        reason = next(iter(scene.skipped_frames.values()), "no surface was measured")
        raise InputError(f"{scene.name} has no frame with usable depth: {reason}")
    yield ProgressEvent(1.0, build_point_cloud_lod(scene, fusion.extract_point_cloud(), is_complete=True))


def select_diverse_frames(scene: Scene, frame_ids: list[int], count: int) -> list[int]:
    """Return up to `count` of `frame_ids`, by farthest-point sampling of their poses."""
    embeddings = np.array([embed_pose(scene.cameras[frame_id].world_from_camera) for frame_id in frame_ids])
    return [frame_ids[index] for index in sample_farthest_points(embeddings, count)]


def build_point_cloud_lod(scene: Scene, cloud: PointCloud, is_complete: bool) -> PointCloudLOD:
    coarse = cloud.downsample_voxels(COARSE_POINT_COUNT)
    sparse = coarse.downsample_voxels(SPARSE_POINT_COUNT)
    up = scene.up
    if up is None:
        up = estimate_up_vector([scene.cameras[frame_id] for frame_id in scene.frame_ids], sparse)
    # Spatial ordering improves cache locality: software OpenGL draws the points 20% faster.
    fine = cloud[group_by_voxel(cloud.positions, DRAW_ORDER_VOXEL_METERS).order] if is_complete else coarse
    return PointCloudLOD(fine, coarse, sparse, np.asarray(up, float), is_complete)
