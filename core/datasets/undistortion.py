"""Resampling a distorted frame to a pinhole camera with the same intrinsics."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from core.datasets.frame_masks import apply_ignore_mask
from core.geometry.distortion import Distortion
from core.geometry.intrinsics import Intrinsics
from core.structures.scene import RGBDFrame


@dataclass(frozen=True, eq=False)
class _UndistortionMap:
    """The position in the distorted image of each undistorted pixel."""

    coordinates: np.ndarray  # (2, height, width), float32 x and y, clamped to the image
    nearest_indices: np.ndarray  # (height, width), into the flattened image
    out_of_bounds_mask: np.ndarray


def undistort_frame(frame: RGBDFrame, distortion: Distortion) -> RGBDFrame:
    """Interpolate color bilinearly, and depth by nearest neighbor so that no values blend across edges."""
    if not any(distortion):
        return frame
    import cv2  # Imported lazily: few scans have distortion.

    depth_map = _compute_undistortion_map(frame.depth_camera.intrinsics, distortion)
    depth = frame.depth.take(depth_map.nearest_indices) * ~depth_map.out_of_bounds_mask
    color_map = _compute_undistortion_map(frame.color_camera.intrinsics, distortion)
    map_x, map_y = color_map.coordinates
    color = cv2.remap(frame.color, map_x, map_y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    ignore_mask = color_map.out_of_bounds_mask.copy()
    if frame.ignore_mask is not None:
        ignore_mask |= frame.ignore_mask.take(color_map.nearest_indices)
    return apply_ignore_mask(replace(frame, color=color, depth=depth, ignore_mask=None), ignore_mask)


@lru_cache(maxsize=4)
def _compute_undistortion_map(intrinsics: Intrinsics, distortion: Distortion) -> _UndistortionMap:
    rays = intrinsics.compute_rays()
    with np.errstate(all="ignore"):  # A pole of the rational model maps out of bounds.
        x, y = distortion.distort_points(rays[..., 0], rays[..., 1])
        pixels = np.nan_to_num([x * intrinsics.fx + intrinsics.cx, y * intrinsics.fy + intrinsics.cy], nan=-1)
    max_coordinates = np.reshape((intrinsics.width - 1, intrinsics.height - 1), (2, 1, 1))
    coordinates = pixels.clip(0, max_coordinates).astype(np.float32)
    columns, rows = np.rint(coordinates).astype(np.int32)
    out_of_bounds_mask = (np.abs(coordinates - pixels) > 0.5).any(axis=0)
    return _UndistortionMap(coordinates, rows * intrinsics.width + columns, out_of_bounds_mask)
