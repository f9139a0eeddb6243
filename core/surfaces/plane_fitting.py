"""Sequential RANSAC detection of the dominant planes in a set of references."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from core.runtime.compilation import device_function, native_function
from core.surfaces.reference import DEPTH_CHANNEL, MEASURED_CHANNEL, NORMAL_CHANNEL, SurfaceReference

MAX_PLANE_COUNT = 16
SAMPLE_COUNT = 6000
CANDIDATE_COUNT = 48  # per detected plane
REFINED_CANDIDATE_COUNT = 3
MIN_INLIER_FRACTION = 0.005
MIN_INLIER_COUNT = 10
MIN_NORMAL_COSINE = 0.85
# The inlier distance grows with depth, like the sensor noise and the pose error.
BASE_TOLERANCE_METERS = 0.01
TOLERANCE_PER_METER = 0.008
# Row indices of a sample array (7, count); the position and the normal take three rows each.
POSITION_ROW, NORMAL_ROW, TOLERANCE_ROW = 0, 3, 6


@dataclass(frozen=True, eq=False)
class DetectedPlane:
    equation: np.ndarray  # (4): unit normal n and offset d in world space; n.x + d > 0 in front
    inlier_points: np.ndarray  # (count, 3), in world space
    is_boundary: bool  # Almost no point lies behind it, so it is a floor, a wall or a ceiling.


def detect_planes(references: Sequence[SurfaceReference]) -> list[DetectedPlane]:
    """Return up to `MAX_PLANE_COUNT` planes in the order of detection, which is about largest first."""
    # float32 samples are relative to `origin`, so a distant world origin costs no precision.
    origin = references[0].camera.position
    samples = np.concatenate(
        [_sample_reference(reference, SAMPLE_COUNT / len(references), origin) for reference in references], 1
    )
    min_inlier_count = max(MIN_INLIER_FRACTION * samples.shape[1], MIN_INLIER_COUNT)
    remaining = samples
    planes: list[DetectedPlane] = []
    while len(planes) < MAX_PLANE_COUNT and remaining.shape[1] >= min_inlier_count:
        equation, inlier_count = _find_best_plane(remaining)
        if inlier_count < min_inlier_count:
            break
        planes.append(_describe_plane(equation, samples, origin))
        # Twice the tolerance, so that a misregistered copy of the surface is not detected again.
        remaining = remaining.compress(~_compute_inlier_mask(equation, remaining, 2.0), axis=1)
    return planes


def _sample_reference(reference: SurfaceReference, count: float, origin: np.ndarray) -> np.ndarray:
    """Return the measured points among about `count` grid pixels, as a sample array."""
    camera, intrinsics = reference.camera, reference.camera.intrinsics
    stride = max(1, round((intrinsics.width * intrinsics.height / count) ** 0.5))
    start = min(stride, intrinsics.width, intrinsics.height) // 2
    grid = reference.surface[start::stride, start::stride]
    rows, columns = np.nonzero(grid[..., MEASURED_CHANNEL])
    pixels = grid[rows, columns].T
    depth = pixels[DEPTH_CHANNEL]
    x = (start + stride * columns - intrinsics.cx) / intrinsics.fx
    y = (start + stride * rows - intrinsics.cy) / intrinsics.fy
    rotation = camera.world_from_camera[:3, :3]
    samples = np.empty((TOLERANCE_ROW + 1, len(depth)), np.float32)
    samples[:NORMAL_ROW] = rotation @ [x * depth, y * depth, depth] + (camera.position - origin)[:, None]
    samples[NORMAL_ROW:TOLERANCE_ROW] = rotation @ pixels[NORMAL_CHANNEL : NORMAL_CHANNEL + 3]
    samples[TOLERANCE_ROW] = BASE_TOLERANCE_METERS + TOLERANCE_PER_METER * depth
    return samples


def _find_best_plane(samples: np.ndarray) -> tuple[np.ndarray, int]:
    """Return the equation and inlier count of the best-supported plane, by locally optimized RANSAC."""
    seeds = samples[:, :: samples.shape[1] // CANDIDATE_COUNT + 1]
    normals = seeds[NORMAL_ROW:TOLERANCE_ROW]
    candidates = np.vstack([normals, -(normals * seeds[:NORMAL_ROW]).sum(0)]).T.copy()
    # A single normal is noisy, so candidates start at twice the tolerance.
    best_indices = np.argsort(-_count_inliers(candidates, samples, 2.0), kind="stable")
    candidates = candidates[best_indices[:REFINED_CANDIDATE_COUNT]]
    for tolerance_scale in (2.0, 1.5, 1.0, 1.0):
        _refit_planes(candidates, samples, tolerance_scale)
    inlier_counts = _count_inliers(candidates, samples, 1.0)
    return candidates[inlier_counts.argmax()], int(inlier_counts.max())


def _describe_plane(equation: np.ndarray, samples: np.ndarray, origin: np.ndarray) -> DetectedPlane:
    inlier_mask = _compute_inlier_mask(equation, samples, 1.5)
    distances = equation[:3] @ samples[:NORMAL_ROW] + equation[3]
    behind_count = np.count_nonzero(distances < -0.1 - 3 * samples[TOLERANCE_ROW])
    is_boundary = behind_count < min(0.02 * len(distances), 0.3 * np.count_nonzero(inlier_mask))
    normal = equation[:3].astype(np.float64)
    normal /= np.sqrt(normal @ normal)
    return DetectedPlane(
        equation=np.append(normal, equation[3] - normal @ origin),
        inlier_points=samples[:NORMAL_ROW].compress(inlier_mask, axis=1).T + origin,
        is_boundary=bool(is_boundary),
    )


def _compute_inlier_mask(equation: np.ndarray, samples: np.ndarray, tolerance_scale: float) -> np.ndarray:
    inlier_mask = np.empty(samples.shape[1], np.bool_)
    _mark_and_count_inliers(equation[None], samples, tolerance_scale, inlier_mask, np.empty(1, np.int64))
    return inlier_mask


@device_function
def _mark_inliers(
    equation: np.ndarray, samples: np.ndarray, tolerance_scale: float, inlier_mask: np.ndarray
) -> int:
    """Write `inlier_mask` and return the inlier count."""
    a, b, c, offset = equation[0], equation[1], equation[2], equation[3]
    scale, inlier_count = np.float32(tolerance_scale), 0
    for index in range(samples.shape[1]):
        distance = a * samples[0, index] + b * samples[1, index] + c * samples[2, index] + offset
        cosine = a * samples[3, index] + b * samples[4, index] + c * samples[5, index]
        is_inlier = (abs(distance) < scale * samples[TOLERANCE_ROW, index]) & (
            cosine > np.float32(MIN_NORMAL_COSINE)
        )
        inlier_mask[index] = is_inlier
        inlier_count += is_inlier
    return inlier_count


@native_function
def _mark_and_count_inliers(
    equations: np.ndarray,
    samples: np.ndarray,
    tolerance_scale: float,
    inlier_mask: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Write each equation's inlier count, and the last one's `inlier_mask`."""
    for index in range(len(equations)):
        counts[index] = _mark_inliers(equations[index], samples, tolerance_scale, inlier_mask)


def _count_inliers(equations: np.ndarray, samples: np.ndarray, tolerance_scale: float) -> np.ndarray:
    counts = np.empty(len(equations), np.int64)
    _mark_and_count_inliers(equations, samples, tolerance_scale, np.empty(samples.shape[1], np.bool_), counts)
    return counts


def _refit_planes(equations: np.ndarray, samples: np.ndarray, tolerance_scale: float) -> None:
    for equation in equations:
        _fit_least_squares(equation, samples, _compute_inlier_mask(equation, samples, tolerance_scale))


@native_function
def _fit_least_squares(equation: np.ndarray, samples: np.ndarray, inlier_mask: np.ndarray) -> None:
    """Replace `equation` by the total least-squares plane of the inliers, keeping its orientation."""
    total = mean_x = mean_y = mean_z = xx = xy = xz = yy = yz = zz = 0.0
    for index in range(samples.shape[1]):
        weight = np.float64(np.float32(inlier_mask[index]) / samples[TOLERANCE_ROW, index])
        x, y, z = samples[0, index], samples[1, index], samples[2, index]
        total += weight
        mean_x, mean_y, mean_z = mean_x + weight * x, mean_y + weight * y, mean_z + weight * z
        xx, xy, xz = xx + weight * x * x, xy + weight * x * y, xz + weight * x * z
        yy, yz, zz = yy + weight * y * y, yz + weight * y * z, zz + weight * z * z
    if total == 0:
        return
    mean_x, mean_y, mean_z = mean_x / total, mean_y / total, mean_z / total
    regularization = 1e-6  # keeps the covariance of collinear or noise-free points invertible
    xx, xy = xx / total - mean_x * mean_x + regularization, xy / total - mean_x * mean_y
    yy, xz = yy / total - mean_y * mean_y + regularization, xz / total - mean_x * mean_z
    zz, yz = zz / total - mean_z * mean_z + regularization, yz / total - mean_y * mean_z
    # Inverse iteration with the adjugate converges to the eigenvector of the smallest eigenvalue.
    a, b, c = np.float64(equation[0]), np.float64(equation[1]), np.float64(equation[2])
    for _ in range(2):
        a, b, c = (
            (yy * zz - yz * yz) * a + (xz * yz - xy * zz) * b + (xy * yz - xz * yy) * c,
            (xz * yz - xy * zz) * a + (xx * zz - xz * xz) * b + (xy * xz - xx * yz) * c,
            (xy * yz - xz * yy) * a + (xy * xz - xx * yz) * b + (xx * yy - xy * xy) * c,
        )
        length = np.sqrt(a * a + b * b + c * c)
        a, b, c = a / length, b / length, c / length
    equation[0], equation[1], equation[2] = a, b, c
    equation[3] = -(a * mean_x + b * mean_y + c * mean_z)
