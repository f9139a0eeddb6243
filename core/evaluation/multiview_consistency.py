"""Reprojection consistency of inpainted pixels between views."""

from __future__ import annotations

import heapq
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from core.geometry.projection import cull_to_frustum
from core.structures.rendered_view import RenderedView

if TYPE_CHECKING:
    from jaxtyping import Bool, Float, Int

RELATIVE_DEPTH_TOLERANCE = 0.02
COLOR_TOLERANCE = 20  # mean over the channels, on a scale of 0 to 255
OCCLUSION_DEPTH_RATIO = 1.15  # A point at this multiple of a view's depth, or more, is occluded in that view.
MAX_NEIGHBOR_COUNT = 10  # Each view is compared with the views that overlap it most.
OVERLAP_SAMPLE_COUNT = 500


def compute_inconsistency_masks(views: Sequence[RenderedView]) -> list[Bool[np.ndarray, "_ _"]]:
    """For each view, return a mask of the inpainted pixels that are inconsistent with another view."""
    return [_count_inconsistencies(view, views)[0] > 0 for view in views]


def compute_inconsistency_rate(views: Sequence[RenderedView]) -> float:
    """Return the fraction of visible reprojections of inpainted pixels that are inconsistent."""
    inconsistent_count = visible_count = 0
    for view in views:
        pixel_counts, view_visible_count = _count_inconsistencies(view, views)
        inconsistent_count += int(pixel_counts.sum())
        visible_count += view_visible_count
    return inconsistent_count / max(1, visible_count)


def _count_inconsistencies(
    view: RenderedView, views: Sequence[RenderedView]
) -> tuple[Int[np.ndarray, "height width"], int]:
    """Return the count of inconsistent reprojections at each pixel, and the total count of visible ones."""
    pixel_indices = np.flatnonzero(~view.measured_mask & (view.depth > 0))
    points = view.camera.unproject(view.depth).reshape(-1, 3)[pixel_indices]
    colors = view.color.reshape(-1, 3)[pixel_indices].astype(np.int16)
    samples = points[:: len(points) // OVERLAP_SAMPLE_COUNT + 1]
    overlaps = {
        neighbor: len(cull_to_frustum(samples, neighbor.camera).indices)
        for neighbor in views
        if neighbor is not view
    }
    pixel_counts, visible_count = np.zeros(view.depth.size, int), 0
    for neighbor in heapq.nlargest(MAX_NEIGHBOR_COUNT, overlaps, overlaps.__getitem__):
        visible_indices, inconsistent_mask = _compare_points(points, colors, neighbor)
        pixel_counts[pixel_indices[visible_indices[inconsistent_mask]]] += 1
        visible_count += len(visible_indices)
    return pixel_counts.reshape(view.depth.shape), visible_count


def _compare_points(
    points: Float[np.ndarray, "point 3"], colors: Int[np.ndarray, "point 3"], view: RenderedView
) -> tuple[Int[np.ndarray, " visible"], Bool[np.ndarray, " visible"]]:
    """Return the indices of the `points` visible in `view`, and whether each is inconsistent with it."""
    projected = cull_to_frustum(points, view.camera)
    depth_ratio = projected.depth / np.maximum(view.depth.take(projected.pixel_indices), 1e-3)
    view_colors = view.color.reshape(-1, 3).take(projected.pixel_indices, axis=0)
    red, green, blue = np.abs(colors.take(projected.indices, axis=0) - view_colors).T
    inconsistent_mask = np.abs(depth_ratio - 1) > RELATIVE_DEPTH_TOLERANCE
    inconsistent_mask |= red + green + blue > 3 * COLOR_TOLERANCE
    visible_mask = depth_ratio < OCCLUSION_DEPTH_RATIO
    return projected.indices[visible_mask], inconsistent_mask[visible_mask]
