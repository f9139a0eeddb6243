"""Unprojecting completed views into a point cloud."""

from collections.abc import Sequence

import numpy as np

from core.image.resampling import resize_nearest
from core.reconstruction.normals import estimate_oriented_points, transform_oriented_points
from core.reconstruction.voxel_fusion import VOXEL_SIZE_METERS
from core.structures.point_cloud import (
    INPAINTED_VIEW_ID,
    MEASURED_VIEW_ID,
    PointCloud,
    concatenate_point_clouds,
)
from core.structures.rendered_view import RenderedView


def unproject_views(views: Sequence[RenderedView], max_point_count: int) -> PointCloud:
    """Return the points of `views`, with `MEASURED_VIEW_ID` or `INPAINTED_VIEW_ID` as their frame IDs."""
    max_pixel_count = min(320 * 240, 10 * max_point_count // len(views))
    clouds = [_unproject_view(view, max_pixel_count) for view in views]
    return concatenate_point_clouds(clouds).downsample_voxels(max_point_count)


def _unproject_view(view: RenderedView, max_pixel_count: int) -> PointCloud:
    intrinsics = view.camera.intrinsics.limit_pixel_count(max_pixel_count)
    color, depth, measured_mask = (
        resize_nearest(image, (intrinsics.height, intrinsics.width))
        for image in (view.color, view.depth, view.measured_mask)
    )
    pixel_indices, points, normals = estimate_oriented_points(intrinsics, depth)
    positions, normals = transform_oriented_points(view.camera, points, normals)
    frame_ids = np.where(measured_mask.take(pixel_indices), MEASURED_VIEW_ID, INPAINTED_VIEW_ID)
    colors = color.reshape(-1, 3)[pixel_indices] / np.float32(255)
    return PointCloud(positions.T, colors, normals.T, frame_ids, VOXEL_SIZE_METERS)
