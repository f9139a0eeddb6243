"""The sampling functions shared by this package's compiled functions."""

import numpy as np

from core.image.bilinear import interpolate_bilinear, locate_neighbors
from core.runtime.compilation import device_function


@device_function
def sample_bilinear(image: np.ndarray, x: float, y: float, channel: int) -> float:
    """Sample one `channel` of a (height, width, channels) `image`, clamping to its border."""
    left, right, x_weight = locate_neighbors(x, image.shape[1] - 1.0)
    top, bottom, y_weight = locate_neighbors(y, image.shape[0] - 1.0)
    index = np.uint32(channel)
    corners = (
        image[top, left, index],
        image[top, right, index],
        image[bottom, left, index],
        image[bottom, right, index],
    )
    return interpolate_bilinear(corners, x_weight, y_weight)


@device_function
def apply_homography(homography: np.ndarray, x: float, y: float) -> tuple[float, float, float]:
    """Return the mapped point and its homogeneous coordinate, which must be positive for a valid point."""
    scale = homography[2, 0] * x + homography[2, 1] * y + homography[2, 2]
    inverse_scale = 1 / max(scale, 1e-6)
    return (
        (homography[0, 0] * x + homography[0, 1] * y + homography[0, 2]) * inverse_scale,
        (homography[1, 0] * x + homography[1, 1] * y + homography[1, 2]) * inverse_scale,
        scale,
    )


@device_function
def is_inside_image(image: np.ndarray, x: float, y: float) -> bool:
    """Return whether (`x`, `y`) rounds to a pixel of `image`."""
    return (x > -0.5) & (y > -0.5) & (x < image.shape[1] - 0.5) & (y < image.shape[0] - 0.5)


@device_function
def clip_span(start: float, stop: float, slope: float, intercept: float) -> tuple[float, float]:
    """Restrict the interval from `start` to `stop` to the x for which `slope` * x + `intercept` > 0."""
    if slope > 1e-12:
        return max(start, -intercept / slope), stop
    if slope < -1e-12:
        return start, min(stop, -intercept / slope)
    return start, stop if intercept > 0 else start - 1


@device_function
def compute_row_span(
    homography: np.ndarray, y: int, width: int, target_width: int, target_height: int
) -> tuple[int, int]:
    """Return the range of columns of row `y` that `homography` maps onto pixels of the target image."""
    start, stop = 0.0, width - 1.0
    scale_slope, scale = homography[2, 0], homography[2, 1] * y + homography[2, 2]
    for axis in range(2):
        slope, intercept = homography[axis, 0], homography[axis, 1] * y + homography[axis, 2]
        limit = (target_height if axis else target_width) - 0.51
        start, stop = clip_span(start, stop, slope + 0.49 * scale_slope, intercept + 0.49 * scale)
        start, stop = clip_span(start, stop, limit * scale_slope - slope, limit * scale - intercept)
    return (int(np.ceil(start)), int(stop) + 1) if start <= stop else (0, 0)
