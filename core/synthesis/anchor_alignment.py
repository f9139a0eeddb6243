"""Residual alignment of two neighboring anchor views, in exposure and by optical flow.

Anchors have different references, so pose errors shift their content by a few pixels. Morphing along the
residual flow keeps a cross-fade as sharp as its inputs.
"""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from core.synthesis.mesh_warping import SOURCE_X, SOURCE_Y, WEIGHT, ViewMesh, compute_warp_fields

FLOW_PIXEL_COUNT = 320 * 240
MIN_FLOW_SIDE = 32  # DIS needs a few pyramid levels.
FLOW_SMOOTHING_FRACTION = 0.005  # the Gaussian's sigma, as a fraction of the image diagonal
MAX_FLOW_FRACTION = 0.08
MIN_GAIN_LEVEL, MAX_GAIN_LEVEL = 12, 245  # Levels outside this range are noisy or clipped.


@dataclass(frozen=True, eq=False)
class AnchorAlignment:
    gain: np.ndarray  # (3): from this anchor's exposure to its neighbor's
    flow: np.ndarray  # (height, width, 2): from its pixels to their matches in the reprojected neighbor


def align_anchor(anchor: ViewMesh, neighbor: ViewMesh) -> AnchorAlignment:
    field = compute_warp_fields([neighbor], anchor.view.camera)[0]
    warped_color = cv2.remap(
        neighbor.view.color, field[SOURCE_X], field[SOURCE_Y], cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE
    )
    intrinsics = anchor.view.camera.intrinsics
    reduced_intrinsics = intrinsics.limit_pixel_count(FLOW_PIXEL_COUNT)
    size = max(reduced_intrinsics.width, MIN_FLOW_SIDE), max(reduced_intrinsics.height, MIN_FLOW_SIDE)
    color, warped_color, weights = (
        cv2.resize(image, size, interpolation=cv2.INTER_AREA)
        for image in (anchor.view.color, warped_color, field[WEIGHT])
    )
    valid_mask = weights > 0.8
    gain = _estimate_gain(color[valid_mask][::4], warped_color[valid_mask][::4])
    color = cv2.transform(color, np.diag(gain))
    flow = _estimate_smooth_flow(color, np.where(valid_mask[..., None], warped_color, color), valid_mask)
    flow *= intrinsics.width / size[0], intrinsics.height / size[1]
    return AnchorAlignment(gain, cv2.resize(flow, (intrinsics.width, intrinsics.height)))


def _estimate_gain(colors: np.ndarray, target_colors: np.ndarray) -> np.ndarray:
    """Return the median ratio of `target_colors` to `colors` (count, 3) per channel."""
    valid_mask = (np.minimum(colors, target_colors) > MIN_GAIN_LEVEL) & (
        np.maximum(colors, target_colors) < MAX_GAIN_LEVEL
    )
    ratios = target_colors / np.maximum(colors, 1)
    return np.array(
        [
            np.median(ratio[mask]) if mask.any() else 1.0
            for ratio, mask in zip(ratios.T, valid_mask.T, strict=True)
        ]
    )


def _estimate_smooth_flow(color: np.ndarray, target_color: np.ndarray, valid_mask: np.ndarray) -> np.ndarray:
    """Return DIS flow, averaged over the pixels that have texture and that it matches well."""
    gray, target_gray = (cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) for image in (color, target_color))
    flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM).calc(gray, target_gray, None)  # type: ignore[call-overload]
    matched_gray = cv2.remap(
        target_gray, flow, None, cv2.INTER_LINEAR | cv2.WARP_RELATIVE_MAP, None, cv2.BORDER_REPLICATE
    )
    errors = cv2.blur(cv2.absdiff(gray, matched_gray), (7, 7)).astype(np.float32)
    gradients = cv2.magnitude(
        *(cv2.Sobel(gray, cv2.CV_32F, *order, scale=1 / 8) for order in ((1, 0), (0, 1)))
    )
    diagonal = np.hypot(*gray.shape)
    is_small = np.hypot(flow[..., 0], flow[..., 1]) < MAX_FLOW_FRACTION * diagonal
    weights = (gradients + 0.5) * valid_mask * is_small / (1 + (errors / 12) ** 2)
    sums = cv2.GaussianBlur(
        np.dstack([flow * weights[..., None], weights]), (0, 0), FLOW_SMOOTHING_FRACTION * diagonal
    )
    return sums[..., :2] / (sums[..., 2:] + np.float32(0.1))
