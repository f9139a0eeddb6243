"""The table that relates a target camera to each reference, and the device functions that read it."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from core.geometry.camera import Camera
from core.geometry.pose_sampling import compute_pose_distances
from core.geometry.projection import NEAR_PLANE_METERS
from core.rendering.reference_view import ReferenceView
from core.runtime.kernels import Array, device_function, to_float, to_index

type Vector = tuple[float, float, float]

# Columns of the table. Points stay in the target camera's frame, so float32 suffices anywhere in the world.
TO_REFERENCE = 0  # 3x4: a target point to (column * depth, row * depth, depth) of the reference's surface
FROM_REFERENCE = 12  # 3x4, its inverse; the last column is the reference's position
ROTATION = 24  # 3x4: the same without intrinsics, for normals
IMAGE_MAP = 36  # scale and offset from surface to image pixels, for columns and then rows
SURFACE_SIZE = 40  # width, height
IMAGE_SIZE = 42
INDEX = 44  # of the reference in its set
COLUMN_COUNT = 45

BLENDING_EXPONENT = 4  # of the similarity, in blending weights


def build_reprojection_table(references: Sequence[ReferenceView], camera: Camera) -> np.ndarray:
    """Return a row for each reference, from the nearest pose to the farthest."""
    poses = camera.camera_from_world @ np.array(
        [reference.camera.world_from_camera for reference in references]
    )
    matrices = np.tile(np.eye(4), (len(references), 1, 1))
    table = np.empty((len(references), COLUMN_COUNT), np.float32)
    for index, reference in enumerate(references):
        surface, image = reference.camera.intrinsics, reference.image_intrinsics
        matrices[index, :3, :3] = surface.matrix
        scale_x, scale_y = image.fx / surface.fx, image.fy / surface.fy
        table[index, IMAGE_MAP:] = (
            *(scale_x, image.cx - scale_x * surface.cx, scale_y, image.cy - scale_y * surface.cy),
            *(surface.width, surface.height, image.width, image.height),
            index,
        )
    from_reference = poses @ np.linalg.inv(matrices)
    table[:, :IMAGE_MAP] = np.hstack(
        [matrix[:, :3].reshape(-1, 12) for matrix in (np.linalg.inv(from_reference), from_reference, poses)]
    )
    distances = compute_pose_distances(np.eye(4), poses)
    return table[distances.argsort(kind="stable")]


@device_function
def transform_vector(table: Array, row: int, start: int, x: float, y: float, z: float, w: float) -> Vector:
    """Multiply the 3x4 matrix at column `start` by (x, y, z, w)."""
    return (
        table[row, start] * x
        + table[row, start + 1] * y
        + table[row, start + 2] * z
        + table[row, start + 3] * w,
        table[row, start + 4] * x
        + table[row, start + 5] * y
        + table[row, start + 6] * z
        + table[row, start + 7] * w,
        table[row, start + 8] * x
        + table[row, start + 9] * y
        + table[row, start + 10] * z
        + table[row, start + 11] * w,
    )


@device_function
def project_to_reference(table: Array, row: int, point: Vector) -> Vector:
    """Return the point's column, row and depth in the reference. All are 0 outside its frustum."""
    x, y, depth = transform_vector(table, row, TO_REFERENCE, point[0], point[1], point[2], 1.0)
    inverse_depth = 1.0 / max(depth, NEAR_PLANE_METERS)
    x, y = x * inverse_depth, y * inverse_depth
    is_inside = (
        (depth > NEAR_PLANE_METERS)
        & (x > -0.5)
        & (y > -0.5)
        & (x < table[row, SURFACE_SIZE] - 0.5)
        & (y < table[row, SURFACE_SIZE + 1] - 0.5)
    )
    return x if is_inside else 0.0, y if is_inside else 0.0, depth if is_inside else 0.0


@device_function
def sample_nearest(image: Array, x: float, y: float) -> Any:
    """(`x`, `y`) must round to a pixel of `image`."""
    return image[to_index(y + 0.5), to_index(x + 0.5)]


@device_function
def unproject_pixel(
    pinhole: tuple[float, float, float, float], column: float, row: float, depth: float
) -> Vector:
    fx, fy, cx, cy = pinhole
    return (to_float(column) - cx) * (1.0 / fx) * depth, (to_float(row) - cy) * (1.0 / fy) * depth, depth


@device_function
def compute_parallax(table: Array, row: int, point: Vector) -> tuple[float, float]:
    """Return the angle at `point` between the two cameras, as a chord from 0 to 2, and their similarity.

    The similarity is highest for a reference that saw the point from the target's direction and distance.
    """
    x, y, z = point
    other_x = x - table[row, FROM_REFERENCE + 3]
    other_y = y - table[row, FROM_REFERENCE + 7]
    other_z = z - table[row, FROM_REFERENCE + 11]
    own_square, other_square = x * x + y * y + z * z, other_x**2 + other_y**2 + other_z**2
    scale = 1.0 / math.sqrt(own_square * other_square + 1e-20)
    angle = math.sqrt(max(2.0 - 2.0 * (x * other_x + y * other_y + z * other_z) * scale, 0.0))
    # With r as the ratio of the distances, |r - 1 / r| / 2 approximates |log r|.
    dissimilarity = angle + 0.01 + 0.05 * abs(own_square - other_square) * scale
    return angle, 1.0 / dissimilarity
