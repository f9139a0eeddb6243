"""Blending of two reprojected anchor views into one RGB-D frame."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from core.geometry.camera import Camera
from core.geometry.projection import NEAR_PLANE_METERS
from core.runtime.kernels import Array, Task, device_function, inner_range, kernel, outer_range
from core.structures.rendered_view import RenderedView
from core.synthesis.anchor_alignment import AnchorAlignment
from core.synthesis.mesh_warping import (
    INVERSE_DEPTH,
    SOURCE_X,
    SOURCE_Y,
    WEIGHT,
    ViewMesh,
    compute_warp_fields,
    transform_pixel,
)

SAME_SURFACE_DEPTH_RATIO = 1.05
MIN_MEASURED_WEIGHT = 0.5
# A sample stays measured if its own depth reprojects it to within this fraction of the frame's height.
MAX_REPROJECTION_ERROR_FRACTION = 0.005


def blend_anchors(
    anchors: Sequence[ViewMesh], alignments: Sequence[AnchorAlignment], end_weight: float, camera: Camera
) -> RenderedView:
    """Morph from the first of two `anchors` (`end_weight` 0) to the second (1), as seen by `camera`."""
    fields = compute_warp_fields(anchors, camera)
    shape = fields.shape[2:]
    colors, gains = np.empty((2, *shape, 3), np.uint8), np.empty((2, 3), np.float32)
    for side, morph_fraction in enumerate((end_weight, 1 - end_weight)):
        coordinates = cv2.merge([fields[side, SOURCE_X], fields[side, SOURCE_Y]])
        flow = cv2.remap(
            alignments[side].flow, coordinates, None, cv2.INTER_NEAREST, None, cv2.BORDER_REPLICATE
        )
        coordinates = cv2.scaleAdd(flow, -morph_fraction, coordinates)
        cv2.remap(
            anchors[side].view.color, coordinates, None, cv2.INTER_CUBIC, colors[side], cv2.BORDER_REPLICATE
        )
        gains[side] = alignments[side].gain ** morph_fraction
    frame = RenderedView(
        camera,
        np.empty((*shape, 3), np.uint8),
        np.empty(shape, np.float32),
        np.empty(shape, np.bool_),
        np.empty(shape, np.float32),
    )
    start, end = (
        (
            anchor.compute_projection(camera),
            anchor.view.depth,
            anchor.view.measured_mask,
            anchor.view.confidence,
        )
        for anchor in anchors
    )
    _blend_samples.launch(
        shape,
        fields,
        colors,
        gains,
        start,
        end,
        end_weight,
        frame.color,
        frame.depth,
        frame.measured_mask,
        frame.confidence,
    )
    return frame


@kernel
def _blend_samples(
    task: Task,
    fields: Array,
    colors: Array,
    gains: Array,
    start: tuple[Array, ...],
    end: tuple[Array, ...],
    end_weight: float,
    color: Array,
    depth: Array,
    measured_mask: Array,
    confidence: Array,
) -> None:
    for y in outer_range(task, depth.shape[0]):
        for x in inner_range(depth.shape[1]):
            weight = end_weight * fields[1, WEIGHT, y, x]
            weight /= weight + (1 - end_weight) * fields[0, WEIGHT, y, x]
            for channel in range(3):
                start_value = colors[0, y, x, channel] * gains[0, channel]
                end_value = colors[1, y, x, channel] * gains[1, channel]
                color[y, x, channel] = min(start_value + weight * (end_value - start_value) + 0.5, 255.0)

            start_depth, start_measured, start_confidence = _sample_geometry(start, fields, 0, x, y)
            end_depth, end_measured, end_confidence = _sample_geometry(end, fields, 1, x, y)
            measured_weight = start_measured + weight * (end_measured - start_measured)
            # Depths of different surfaces are never averaged: the anchor with the larger weight decides.
            if max(start_depth, end_depth) > SAME_SURFACE_DEPTH_RATIO * min(start_depth, end_depth):
                measured_weight = max(weight * end_measured, (1 - weight) * start_measured)
                weight = 1.0 if weight > 0.5 else 0.0
            depth[y, x] = start_depth + weight * (end_depth - start_depth)
            confidence[y, x] = start_confidence + weight * (end_confidence - start_confidence)
            measured_mask[y, x] = measured_weight > MIN_MEASURED_WEIGHT


@device_function
def _sample_geometry(
    anchor: tuple[Array, ...], fields: Array, side: int, x: int, y: int
) -> tuple[float, float, float]:
    """Return the depth, measured flag and confidence of a frame pixel, from the anchor's unsmoothed depth."""
    projection, depth, measured_mask, confidence = anchor
    source_x, source_y = fields[side, SOURCE_X, y, x], fields[side, SOURCE_Y, y, x]
    column, row = int(source_x + 0.5), int(source_y + 0.5)
    if not (0 <= column < depth.shape[1] and 0 <= row < depth.shape[0]):
        return 1 / fields[side, INVERSE_DEPTH, y, x], 0.0, 0.0
    source_depth = depth[row, column]
    frame_depth = max(transform_pixel(projection, 2, source_x, source_y, source_depth), NEAR_PLANE_METERS)
    x_error = transform_pixel(projection, 0, source_x, source_y, source_depth) - x * frame_depth
    y_error = transform_pixel(projection, 1, source_x, source_y, source_depth) - y * frame_depth
    tolerance = max(MAX_REPROJECTION_ERROR_FRACTION * fields.shape[2], 0.5) * frame_depth
    if x_error * x_error + y_error * y_error > tolerance * tolerance:
        return frame_depth, 0.0, 0.5 * confidence[row, column]
    return frame_depth, 1.0 * measured_mask[row, column], 1.0 * confidence[row, column]
