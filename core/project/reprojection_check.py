"""Validate a result that has no provenance by reprojecting its measured pixels into its references."""

from collections.abc import Mapping

import numpy as np

from core.geometry.camera import Camera
from core.image.resampling import resize_nearest
from core.project.results import CameraResult, StaleReason
from core.structures.scene import RGBDFrame, Scene

MAX_SAMPLE_COUNT = 20_000
DECODE_WIDTH = 320
RELATIVE_DEPTH_TOLERANCE = 0.03
MIN_MATCHED_FRACTION = 0.8
# Allows for samples that fall just inside the outline of a mask that the result did honor.
MAX_MASKED_FRACTION = 0.002


def detect_input_change(
    result: CameraResult, scene: Scene, frame_masks: Mapping[int, np.ndarray]
) -> StaleReason | None:
    """Return a reason if measured pixels match no reference, or match only masked reference pixels."""
    view = result.completed
    points = view.camera.unproject(view.depth)[view.measured_mask]
    points = points[:: 1 + len(points) // MAX_SAMPLE_COUNT]
    is_matched = np.zeros(len(points), bool)
    is_matched_unmasked = np.zeros(len(points), bool)
    for frame_id in result.reference_ids:
        frame = scene.read_frame(frame_id, DECODE_WIDTH) if frame_id in scene.cameras else None
        if frame is None:
            return StaleReason.REFERENCE_CONTENT
        is_frame_match = _match_depth(points, frame)
        is_matched |= is_frame_match
        if frame_id in frame_masks:
            mask = resize_nearest(frame_masks[frame_id], frame.color.shape)
            is_frame_match &= ~_sample_nearest(mask, frame.color_camera, points)[0]
        is_matched_unmasked |= is_frame_match
    if is_matched.sum() < MIN_MATCHED_FRACTION * len(points):
        return StaleReason.REFERENCE_CONTENT
    if (is_matched & ~is_matched_unmasked).sum() > MAX_MASKED_FRACTION * len(points):
        return StaleReason.MASKS
    return None


def _match_depth(points: np.ndarray, frame: RGBDFrame) -> np.ndarray:
    sampled_depth, point_depth = _sample_nearest(frame.depth, frame.depth_camera, points)
    return np.abs(sampled_depth - point_depth) < RELATIVE_DEPTH_TOLERANCE * point_depth


def _sample_nearest(image: np.ndarray, camera: Camera, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the value of `image` at each of `points` (zero outside it), and the depth of each point."""
    pixels, depth = camera.project(points)
    height, width = image.shape
    columns, rows = np.rint(pixels.clip(-1, (width, height))).astype(int).T
    return np.pad(image, 1)[rows + 1, columns + 1], depth
