"""The image regions that classification averages over. A box is (left, top, right, bottom) in pixels."""

from __future__ import annotations

from typing import TYPE_CHECKING

import cv2
import numpy as np
import torch

if TYPE_CHECKING:
    from jaxtyping import Float, Int, UInt8

    type Box = Float[np.ndarray, "4"]
    type Boxes = Float[np.ndarray, "box 4"]

CONCENTRIC_SCALES = np.linspace(0.6, 1.0, 5)
_CROP_FRACTION = 0.875  # of the shorter side, as in ImageNet evaluation
_SEARCH_SIDE_PIXELS = 64
_WINDOW_SCALES = (0.3, 0.4, 0.52, 0.66, 0.82)
_WINDOW_ASPECT_RATIOS = (0.7, 1.0, 1.4)
_WINDOW_STRIDE_PIXELS = 3
_WINDOW_BORDER_PIXELS = 2
_MAX_IOU = 0.55


def get_image_bounds(color: np.ndarray) -> Box:
    return np.array([0.0, 0.0, color.shape[1], color.shape[0]])


def expand_box(box: Box, bounds: Box, fraction: float) -> Box:
    """Interpolate linearly from `box` (at 0) to `bounds` (at 1)."""
    return box + fraction * (bounds - box)


def generate_concentric_boxes(box: Box) -> Boxes:
    center = np.tile((box[:2] + box[2:]) / 2, 2)
    return center + CONCENTRIC_SCALES[:, None] * (box - center)


def generate_five_crop_boxes(box: Box) -> Boxes:
    """Return squares at the four corners and the center of `box`."""
    side = _CROP_FRACTION * (box[2:] - box[:2]).min()
    anchors = np.array([(0, 0), (1, 0), (0, 1), (1, 1), (0.5, 0.5)])
    top_left = box[:2] + anchors * (box[2:] - box[:2] - side)
    return np.hstack([top_left, top_left + side])


def crop_and_resize(
    color: UInt8[np.ndarray, "height width 3"], box: Box, side: int
) -> UInt8[np.ndarray, "side side 3"]:
    left, top = np.floor(box[:2].clip(0, get_image_bounds(color)[2:] - 1)).astype(int)
    right, bottom = np.maximum(np.ceil(box[2:]).astype(int), (left + 1, top + 1))
    crop = color[top:bottom, left:right]
    interpolation = cv2.INTER_AREA if min(crop.shape[:2]) > 1.5 * side else cv2.INTER_LINEAR
    return cv2.resize(crop, (side, side), interpolation=interpolation)


def generate_object_proposals(color: UInt8[np.ndarray, "height width 3"], box: Box, max_count: int) -> Boxes:
    """Return up to `max_count` windows of `box` with high interior and low border edge density."""
    from torchvision.ops import nms  # Imported lazily: it takes over a second.

    crop = crop_and_resize(color, box, _SEARCH_SIDE_PIXELS).astype(np.float32)
    gradients = (cv2.Sobel(crop, cv2.CV_32F, *order) for order in ((1, 0), (0, 1)))
    integral_image = cv2.integral(np.hypot(*gradients).max(axis=2))
    windows = _generate_sliding_windows()
    edge_sums, areas = _integrate_boxes(integral_image, windows)
    interiors = windows + _WINDOW_BORDER_PIXELS * np.array([1, 1, -1, -1])
    interior_sums, interior_areas = _integrate_boxes(integral_image, interiors)
    border_densities = (edge_sums - interior_sums) / (areas - interior_areas)
    scores = (interior_sums / interior_areas - border_densities / 2) * areas**0.25
    indices = nms(torch.from_numpy(windows).double(), torch.from_numpy(scores), _MAX_IOU)[:max_count].numpy()
    return np.tile(box[:2], 2) + windows[indices] / _SEARCH_SIDE_PIXELS * np.tile(box[2:] - box[:2], 2)


def _generate_sliding_windows() -> Int[np.ndarray, "box 4"]:
    side = _SEARCH_SIDE_PIXELS
    sizes = [
        (min(side, round(side * scale * aspect_ratio**0.5)), round(side * scale / aspect_ratio**0.5))
        for scale in _WINDOW_SCALES
        for aspect_ratio in _WINDOW_ASPECT_RATIOS
    ]
    return np.array(
        [
            (left, top, left + width, top + height)
            for width, height in sizes
            for left in range(0, side - width + 1, _WINDOW_STRIDE_PIXELS)
            for top in range(0, side - height + 1, _WINDOW_STRIDE_PIXELS)
        ]
    )


def _integrate_boxes(integral: np.ndarray, boxes: Int[np.ndarray, "box 4"]) -> tuple[np.ndarray, np.ndarray]:
    """Return the sum and the area of each box."""
    left, top, right, bottom = boxes.T
    sums = integral[bottom, right] - integral[top, right] - integral[bottom, left] + integral[top, left]
    return sums, (right - left) * (bottom - top)
