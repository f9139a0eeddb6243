"""Changing the resolution of a completed view."""

from __future__ import annotations

import cv2
import numpy as np

from core.geometry.camera import Camera
from core.image.resampling import resize_nearest
from core.structures.rendered_view import RenderedView

TILE_PIXEL_COUNT = 2**20
MAX_SURFACE_DEPTH_RATIO = 1.02  # Depths are not interpolated where neighboring ones differ by more.


def downsample_view(view: RenderedView, max_pixel_count: int) -> RenderedView:
    intrinsics = view.camera.intrinsics.limit_pixel_count(max_pixel_count)
    size = intrinsics.height, intrinsics.width
    if size == view.depth.shape:
        return view
    return RenderedView(
        view.camera.with_intrinsics(intrinsics),
        cv2.resize(view.color, size[::-1], interpolation=cv2.INTER_AREA),
        *(resize_nearest(image, size) for image in (view.depth, view.measured_mask, view.confidence)),
    )


def upsample_view(view: RenderedView, camera: Camera) -> RenderedView:
    """Resample `view` for `camera`, which has the same pose and field of view at a higher resolution."""
    width, height = camera.intrinsics.width, camera.intrinsics.height
    if view.depth.shape == (height, width):
        return view
    kernel = np.ones((3, 3), np.uint8)
    is_edge = cv2.dilate(view.depth, kernel) > MAX_SURFACE_DEPTH_RATIO * cv2.erode(view.depth, kernel)
    depth = cv2.resize(view.depth, (width, height), interpolation=cv2.INTER_LINEAR)
    rows, columns = (
        (2 * np.arange(length) + 1) * source_length // (2 * length)
        for length, source_length in zip((height, width), view.depth.shape, strict=True)
    )
    tile_height = max(1, TILE_PIXEL_COUNT // width)
    for top in range(0, height, tile_height):
        tile = slice(top, top + tile_height)
        nearest_depth, edge_mask = (image[rows[tile]].take(columns, 1) for image in (view.depth, is_edge))
        np.copyto(depth[tile], nearest_depth, where=edge_mask)
    return RenderedView(
        camera,
        cv2.resize(view.color, (width, height), interpolation=cv2.INTER_CUBIC),
        depth,
        resize_nearest(view.measured_mask, (height, width)),
        resize_nearest(view.confidence, (height, width)),
    )
