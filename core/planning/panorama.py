"""An equirectangular z-buffer of a point cloud, from which every view direction at a position is read."""

from dataclasses import dataclass

import numpy as np

from core.geometry.intrinsics import Intrinsics
from core.planning.visibility import BACK_FACE_MIN_COSINE

PANORAMA_WIDTH, PANORAMA_HEIGHT = 128, 64
PIXEL_RADIANS = 2 * np.pi / PANORAMA_WIDTH
LEVEL_COUNT = 4
SPLAT_SCALE = 1.15  # the minimum pixel size in point spacings
INDEX_BITS = 32
_EMPTY_KEY = np.iinfo(np.int64).max


@dataclass(frozen=True, eq=False)
class Panorama:
    """Arrays of (PANORAMA_HEIGHT, PANORAMA_WIDTH). Rows rise from the nadir; columns run clockwise."""

    point_indices: np.ndarray  # of the nearest point; 0 where there is none
    distances: np.ndarray
    front_face_mask: np.ndarray
    back_face_mask: np.ndarray


def render_panorama(offsets: np.ndarray, normals: np.ndarray, spacing: float) -> Panorama:
    """Render points at `offsets` (3, count) from the center, in (east, north, up) coordinates.

    Each point is drawn at the pyramid level whose pixels cover its `spacing`, so surfaces have no gaps.
    """
    distances = np.sqrt((offsets * offsets).sum(0)) + np.float32(1e-6)
    rows, columns = compute_panorama_pixels(offsets)
    levels = (
        np.ceil(np.log2(SPLAT_SCALE * spacing / PIXEL_RADIANS / distances))
        .clip(0, LEVEL_COUNT - 1)
        .astype(np.intp)
    )
    keys = (1000 * distances).astype(np.int64) << INDEX_BITS | np.arange(len(distances))
    pyramid = np.full((LEVEL_COUNT, PANORAMA_HEIGHT, PANORAMA_WIDTH), _EMPTY_KEY)
    flat_indices = (levels * PANORAMA_HEIGHT + (rows >> levels)) * PANORAMA_WIDTH + (columns >> levels)
    np.minimum.at(pyramid.reshape(-1), flat_indices, keys)
    nearest_keys = pyramid[0]
    for level in range(1, LEVEL_COUNT):
        level_keys = pyramid[level, : PANORAMA_HEIGHT >> level, : PANORAMA_WIDTH >> level]
        nearest_keys = np.minimum(nearest_keys, level_keys.repeat(1 << level, 1).repeat(1 << level, 0))
    hit_mask = nearest_keys != _EMPTY_KEY
    point_indices = (nearest_keys & (1 << INDEX_BITS) - 1) * hit_mask
    back_face_mask = ((normals * offsets).sum(0) > BACK_FACE_MIN_COSINE * distances)[point_indices]
    return Panorama(
        point_indices, distances[point_indices], hit_mask & ~back_face_mask, hit_mask & back_face_mask
    )


def compute_panorama_pixels(directions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows and columns of (east, north, up) `directions` (3, ...)."""
    east, north, up = directions
    elevations = np.arctan2(up, np.sqrt(east * east + north * north))
    rows = np.minimum((elevations / PIXEL_RADIANS + PANORAMA_HEIGHT / 2).astype(np.intp), PANORAMA_HEIGHT - 1)
    return rows, (np.arctan2(east, north) / PIXEL_RADIANS + PANORAMA_WIDTH).astype(np.intp) % PANORAMA_WIDTH


def compute_view_pixels(
    intrinsics: Intrinsics, room_from_camera: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the panorama rows and columns of each pixel of a camera with the given rotation."""
    return compute_panorama_pixels(room_from_camera @ intrinsics.compute_rays().reshape(-1, 3).T)
