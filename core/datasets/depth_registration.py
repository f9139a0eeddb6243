"""Reprojecting a depth map into the color camera of the same rig."""

from dataclasses import replace

import numpy as np

from core.datasets.frame_masks import apply_ignore_mask
from core.geometry.camera import Camera
from core.structures.scene import RGBDFrame


def register_depth(frame: RGBDFrame, color_from_depth: np.ndarray) -> RGBDFrame:
    """Return the frame with z-buffered depth as seen from the color camera."""
    source_intrinsics, color_intrinsics = frame.depth_camera.intrinsics, frame.color_camera.intrinsics
    # A higher sampling density than the source's would leave holes between the points.
    intrinsics = color_intrinsics.scale(min(1.0, source_intrinsics.fx / color_intrinsics.fx))
    points = Camera(source_intrinsics, color_from_depth).unproject(frame.depth)[frame.depth > 0]
    pixels, depths = Camera(intrinsics, np.eye(4)).project(points)
    in_bounds = (pixels > -0.5).all(axis=1) & (pixels + 0.5 < (intrinsics.width, intrinsics.height)).all(
        axis=1
    )
    in_frustum = in_bounds & (depths > 0)
    columns, rows = np.rint(pixels[in_frustum]).astype(int).T
    z_buffer = np.full(intrinsics.height * intrinsics.width, np.inf, np.float32)
    np.minimum.at(z_buffer, rows * intrinsics.width + columns, depths[in_frustum].astype(np.float32))
    depth = np.nan_to_num(z_buffer, posinf=0).reshape(intrinsics.height, intrinsics.width)
    registered_frame = replace(
        frame, depth=depth, depth_camera=frame.color_camera.with_intrinsics(intrinsics)
    )
    return apply_ignore_mask(registered_frame, frame.ignore_mask)
