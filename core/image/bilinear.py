"""Bilinear interpolation for compiled code, whatever the layout of the image."""

from core.runtime.kernels import Index, device_function, floor_float, to_index


@device_function
def locate_neighbors(position: float, last_index: float) -> tuple[Index, Index, float]:
    """Return the indices on both sides of `position`, clamped to the image, and the weight of the second."""
    position = min(max(position, 0.0), last_index)
    return to_index(position), to_index(min(position + 1.0, last_index)), position - floor_float(position)


@device_function
def interpolate_bilinear(
    corners: tuple[float, float, float, float], x_weight: float, y_weight: float
) -> float:
    """`corners` are in row-major order."""
    top = corners[0] + (corners[1] - corners[0]) * x_weight
    bottom = corners[2] + (corners[3] - corners[2]) * x_weight
    return top + (bottom - top) * y_weight
