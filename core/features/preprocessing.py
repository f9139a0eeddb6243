"""Resizing and normalization of images and depth for matching."""

from __future__ import annotations

from typing import TYPE_CHECKING

import cv2
import numpy as np

from core.geometry.intrinsics import Intrinsics
from core.image.resampling import resample_to_intrinsics, resize_nearest
from core.structures.scene import RGBDFrame

if TYPE_CHECKING:
    from jaxtyping import Float, UInt8

# Every matching tolerance in pixels refers to this resolution.
WORKING_WIDTH = 320
WORKING_PIXEL_COUNT = WORKING_WIDTH * 240
NEUTRAL_INTENSITY = 128
_CONTRAST_SIGMA_PIXELS = 5.0
_CONTRAST_FLOOR = 0.02  # in square roots of intensity; lower contrast is noise


def resize_to_pixel_count(
    color: UInt8[np.ndarray, "height width 3"], intrinsics: Intrinsics, pixel_count: int = WORKING_PIXEL_COUNT
) -> tuple[UInt8[np.ndarray, "new_height new_width 3"], Intrinsics]:
    resized = intrinsics.scale((pixel_count / (intrinsics.width * intrinsics.height)) ** 0.5)
    return cv2.resize(color, (resized.width, resized.height), interpolation=cv2.INTER_AREA), resized


def normalize_local_contrast(color: UInt8[np.ndarray, "height width 3"]) -> UInt8[np.ndarray, "height width"]:
    """Return an exposure-invariant band-pass image, centered on `NEUTRAL_INTENSITY`."""
    gray = np.sqrt(cv2.cvtColor(color, cv2.COLOR_RGB2GRAY).astype(np.float32) / 255)
    band_pass = cv2.GaussianBlur(gray, (0, 0), 0.7) - cv2.GaussianBlur(gray, (0, 0), _CONTRAST_SIGMA_PIXELS)
    variance = cv2.GaussianBlur(band_pass * band_pass, (0, 0), _CONTRAST_SIGMA_PIXELS)
    normalized = NEUTRAL_INTENSITY + 50 * band_pass / np.sqrt(variance + _CONTRAST_FLOOR**2)
    return normalized.clip(0, 255).astype(np.uint8)


def resample_measured_depth(frame: RGBDFrame, intrinsics: Intrinsics) -> Float[np.ndarray, "height width"]:
    """Return the depth of `frame` on the pixel grid of `intrinsics`, with 0 at inpainted pixels."""
    depth = frame.depth if frame.inpainted_mask is None else frame.depth * ~frame.inpainted_mask
    return resample_to_intrinsics(depth, frame.depth_camera.intrinsics, intrinsics)


def dilate_foreground_depth(frame: RGBDFrame, intrinsics: Intrinsics) -> Float[np.ndarray, "height width"]:
    """Return the measured depth with the foreground dilated.

    A silhouette edge moves with the foreground, but the sensor gives it background depth or none.
    """
    inverse_depth = _invert_positive(resample_measured_depth(frame, intrinsics))
    dilated = _dilate(inverse_depth, radius=2)
    inverse_depth = np.where(dilated > 1.05 * inverse_depth, dilated, inverse_depth)
    inverse_depth = np.where(inverse_depth > 0, inverse_depth, _dilate(inverse_depth, radius=4))
    if frame.ignore_mask is not None:  # The edge of a black border is not a scene feature.
        ignore_mask = resize_nearest(frame.ignore_mask, inverse_depth.shape)
        inverse_depth *= _dilate(ignore_mask.astype(np.uint8), radius=3) == 0
    return _invert_positive(inverse_depth)


def _dilate(image: np.ndarray, radius: int) -> np.ndarray:
    return cv2.dilate(image, np.ones((2 * radius + 1, 2 * radius + 1), np.uint8))


def _invert_positive(image: np.ndarray) -> np.ndarray:
    return np.divide(1, image, out=np.zeros_like(image), where=image > 0)
