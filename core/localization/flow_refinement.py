"""Subpixel correspondences from a coarse pose: warp the query onto a keyframe, then compute optical flow."""

from __future__ import annotations

from typing import TYPE_CHECKING

import cv2
import numpy as np

from core.features.preprocessing import NEUTRAL_INTENSITY, normalize_local_contrast
from core.geometry.camera import Camera
from core.localization.keyframe_database import Keyframe
from core.localization.pnp import Correspondences

if TYPE_CHECKING:
    from jaxtyping import Float, Int, UInt8

_PATCH_SIDE_PIXELS = 11
_PATCH_STRIDE_PIXELS = 6
# Standard deviations of the normalized intensity in a patch.
_MIN_TEXTURED_DEVIATION = 15
_MIN_MATCHABLE_DEVIATION = 8
_MIN_CORRELATION = 0.7
# Beyond these ratios of projected area, a patch is seen edge-on or from behind.
_MIN_AREA_RATIO, _MAX_AREA_RATIO = 0.15, 8
_OCCLUSION_DEPTH_RATIO = 1.15
_MIN_DEPTH_METERS = 0.1


class FlowMatcher:
    """Matches one query image with keyframes."""

    def __init__(self, color: UInt8[np.ndarray, "height width 3"]) -> None:
        self._texture = normalize_local_contrast(color)
        dx, dy = (cv2.Sobel(self._texture, cv2.CV_32F, *order) for order in ((1, 0), (0, 1)))
        self._structure_tensor = [_average_patches(product) for product in (dx * dx, dx * dy, dy * dy)]
        self._optical_flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
        self._optical_flow.setFinestScale(1)
        self._optical_flow.setVariationalRefinementIterations(0)
        self._optical_flow.setGradientDescentIterations(12)

    def match_keyframe(self, keyframe: Keyframe, camera: Camera) -> tuple[Correspondences, int]:
        """Return the matched patches, and the number that should match if `camera` is correct."""
        query_pixels, query_depth = _reproject_keyframe(keyframe, camera)
        x, y = _select_visible_patches(keyframe, query_pixels, query_depth, camera).T
        warped = cv2.remap(self._texture, query_pixels, None, cv2.INTER_LINEAR, borderValue=NEUTRAL_INTENSITY)
        flow = self._optical_flow.calc(keyframe.texture, warped, None)  # type: ignore[call-overload]
        aligned = cv2.remap(warped, flow, None, cv2.INTER_LINEAR | cv2.WARP_RELATIVE_MAP)
        deviations, covariances = _compute_patch_statistics(keyframe.texture, aligned, x, y)

        # Texture in either image counts: what only the query shows is evidence against the pose too.
        is_textured = deviations.max(0) > _MIN_TEXTURED_DEVIATION
        is_matched = is_textured & (deviations.min(0) > _MIN_MATCHABLE_DEVIATION)
        is_matched &= covariances > _MIN_CORRELATION * deviations.prod(0)

        x, y = x[is_matched], y[is_matched]
        centers, depths = np.column_stack([x, y]), keyframe.depth[y, x].astype(float)
        pixels, _ = camera.project(keyframe.unproject_pixels(centers + flow[y, x], depths))
        matches = Correspondences(
            pixels,
            keyframe.unproject_pixels(centers, depths),
            np.full(len(x), keyframe.frame_id),
            self._get_information_matrices(pixels),
        )
        return matches, int(is_textured.sum())

    def _get_information_matrices(self, pixels: Float[np.ndarray, "n 2"]) -> Float[np.ndarray, "n 2 2"]:
        """Return the structure tensor at `pixels`, normalized to unit trace."""
        x, y = np.rint(pixels.clip(0, np.array(self._texture.shape[::-1]) - 1)).astype(int).T
        xx, xy, yy = (component[y, x] for component in self._structure_tensor)
        return (np.stack([xx, xy, xy, yy], axis=1) / (xx + yy + 1e-3)[:, None]).reshape(-1, 2, 2)


def _reproject_keyframe(
    keyframe: Keyframe, camera: Camera
) -> tuple[Float[np.ndarray, "height width 2"], Float[np.ndarray, "height width"]]:
    """Return the pixel coordinates and depth, in `camera`, of every pixel of `keyframe`."""
    depth = keyframe.depth.astype(np.float32)
    depth[depth == 0] = depth.sum() / max(1, int(np.count_nonzero(depth)))  # Keeps the warp continuous.
    camera_in_keyframe = Camera(
        camera.intrinsics, keyframe.camera.camera_from_world @ camera.world_from_camera
    )
    pixels, depth = camera_in_keyframe.project(keyframe.camera.intrinsics.compute_rays() * depth[..., None])
    return pixels.astype(np.float32), depth


def _select_visible_patches(
    keyframe: Keyframe,
    query_pixels: Float[np.ndarray, "height width 2"],
    query_depth: Float[np.ndarray, "height width"],
    camera: Camera,
) -> Int[np.ndarray, "patch 2"]:
    """Return the x and y, on a grid over `keyframe`, of the patches that `camera` should see."""
    margin, stride, (height, width) = _PATCH_SIDE_PIXELS // 2, _PATCH_STRIDE_PIXELS, query_depth.shape
    y, x = np.mgrid[margin : height - margin : stride, margin : width - margin : stride].reshape(2, -1)
    upper_bounds = camera.intrinsics.width - margin, camera.intrinsics.height - margin
    in_frustum = (query_pixels[y, x] >= margin).all(1) & (query_pixels[y, x] < upper_bounds).all(1)
    is_valid = in_frustum & (query_depth[y, x] > _MIN_DEPTH_METERS) & (keyframe.depth[y, x] > 0)
    x, y = x[is_valid], y[is_valid]

    half_stride = stride // 2
    x_axes = query_pixels[y, x + half_stride] - query_pixels[y, x - half_stride]
    y_axes = query_pixels[y + half_stride, x] - query_pixels[y - half_stride, x]
    area_ratios = (x_axes[:, 0] * y_axes[:, 1] - x_axes[:, 1] * y_axes[:, 0]) / stride**2
    cells = tuple((query_pixels[y, x] // stride).astype(int).T)
    z_buffer = np.full(np.array(upper_bounds) // stride + 1, np.inf, np.float32)
    np.minimum.at(z_buffer, cells, query_depth[y, x])
    is_visible = (area_ratios > _MIN_AREA_RATIO) & (area_ratios < _MAX_AREA_RATIO)
    is_visible &= query_depth[y, x] < _OCCLUSION_DEPTH_RATIO * z_buffer[cells]
    return np.column_stack([x, y])[is_visible]


def _compute_patch_statistics(
    first_texture: np.ndarray, second_texture: np.ndarray, x: np.ndarray, y: np.ndarray
) -> tuple[Float[np.ndarray, "2 patch"], Float[np.ndarray, " patch"]]:
    """Return each image's standard deviation, and their covariance, in the patches centered at `x`, `y`."""
    first, second = (
        image.astype(np.float32) - NEUTRAL_INTENSITY for image in (first_texture, second_texture)
    )
    means = np.array([_average_patches(image)[y, x] for image in (first, second)])
    mean_squares = np.array([_average_patches(image * image)[y, x] for image in (first, second)])
    covariances = _average_patches(first * second)[y, x] - means.prod(0)
    return np.sqrt(np.maximum(mean_squares - means * means, 0)), covariances


def _average_patches(image: np.ndarray) -> np.ndarray:
    return cv2.boxFilter(image, -1, (_PATCH_SIDE_PIXELS, _PATCH_SIDE_PIXELS))
