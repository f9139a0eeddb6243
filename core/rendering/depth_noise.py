"""How accurate a scan's depths and poses are, measured by reprojecting its references into each other."""

from collections.abc import Sequence

import numpy as np

from core.geometry.intrinsics import Intrinsics
from core.geometry.projection import cull_to_frustum
from core.rendering.reference_view import DEPTH, SOURCE_CONFIDENCE, ReferenceView

SAMPLE_STRIDE = 12
MAX_RELATIVE_RESIDUAL = 0.1  # A larger difference is an occlusion, not noise.
# References that barely overlap get about the noise of a typical handheld scan.
PRIOR_DEPTH_NOISE = 0.004
PRIOR_SAMPLE_COUNT = 30
MIN_DEPTH_NOISE = 0.001  # Frames from one pose agree with each other, whatever the scan's accuracy.


def estimate_depth_noise(references: Sequence[ReferenceView]) -> float:
    """Return the median of |residual| / depth², in 1/m. Sensor error grows with the depth's square."""
    samples = [_sample_points(reference) for reference in references]
    noise_samples = [np.full(PRIOR_SAMPLE_COUNT, PRIOR_DEPTH_NOISE)]
    for index, reference in enumerate(references):
        points = np.concatenate([np.empty((0, 3)), *samples[:index], *samples[index + 1 :]])
        visible = cull_to_frustum(points, reference.camera)
        surface = reference.surface[visible.rows, visible.columns]
        depth = surface[:, DEPTH]
        residuals = np.abs(visible.depth - depth)
        inlier_mask = (surface[:, SOURCE_CONFIDENCE] == 1) & (residuals < MAX_RELATIVE_RESIDUAL * depth)
        noise_samples.append(residuals[inlier_mask] / depth[inlier_mask] ** 2)
    return max(MIN_DEPTH_NOISE, float(np.median(np.concatenate(noise_samples))))


def _sample_points(reference: ReferenceView) -> np.ndarray:
    """Return the world positions of measured pixels on a sparse grid."""
    surface, intrinsics = reference.surface[::SAMPLE_STRIDE, ::SAMPLE_STRIDE], reference.camera.intrinsics
    strided = Intrinsics.from_matrix(surface.shape[1], surface.shape[0], intrinsics.matrix / SAMPLE_STRIDE)
    points = reference.camera.with_intrinsics(strided).unproject(surface[..., DEPTH])
    return points[surface[..., SOURCE_CONFIDENCE] == 1]
