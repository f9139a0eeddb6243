"""How well a reference shows a point: by its depth, and by its distance from the image's border."""

from core.rendering.reprojection import SURFACE_SIZE
from core.runtime.kernels import Array, device_function

# A point is visible to a reference within these fractions of the reference's depth.
DEPTH_TOLERANCE = 0.03
FILLED_DEPTH_TOLERANCE = 0.15  # added where the reference has no measurement
PARALLAX_TOLERANCE = 0.004  # radians: at low parallax, depth errors do not change the sampled color
FEATHER_FRACTION = 0.25  # A reference's weight fades over this fraction of its half-width, to hide seams.


@device_function
def compute_depth_gap(occluder_depth: float, depth: float, angle: float, tolerance: float) -> float:
    """Return how far the reference's surface is behind the point, in tolerances."""
    tolerance += FILLED_DEPTH_TOLERANCE if occluder_depth < 0.0 else 0.0
    angle += 1e-4
    return (
        (abs(occluder_depth) - depth)
        * angle
        / ((tolerance * angle + PARALLAX_TOLERANCE) * abs(occluder_depth))
    )


@device_function
def compute_visibility(gap: float) -> float:
    """Approximate exp(-gap ** 2)."""
    return max(1.0 - gap * gap / 8.0, 0.0) ** 8


@device_function
def compute_border_distance(table: Array, layer: int, x: float, y: float) -> tuple[float, float]:
    """Return the distances to the nearest vertical and horizontal border, from 0 there to 1 at the center."""
    return (
        1.0 - abs((2.0 * x + 1.0) / table[layer, SURFACE_SIZE] - 1.0),
        1.0 - abs((2.0 * y + 1.0) / table[layer, SURFACE_SIZE + 1] - 1.0),
    )


@device_function
def compute_feather(distance_x: float, distance_y: float) -> float:
    return (
        min(distance_x / FEATHER_FRACTION + 0.02, 1.0) * min(distance_y / FEATHER_FRACTION + 0.02, 1.0)
    ) ** 2
