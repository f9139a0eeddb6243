"""The Brown-Conrady lens distortion model, with OpenCV's rational extension."""

from typing import NamedTuple

import numpy as np

from core.errors import InputError

_MAX_COEFFICIENT = 1000


class Distortion(NamedTuple):
    """Coefficients in nerfstudio's order, then the denominator of OpenCV's rational model."""

    k1: float = 0.0
    k2: float = 0.0
    k3: float = 0.0
    k4: float = 0.0  # of r^8
    p1: float = 0.0
    p2: float = 0.0
    denominator_k1: float = 0.0
    denominator_k2: float = 0.0
    denominator_k3: float = 0.0

    def distort_points(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Map undistorted normalized image coordinates to distorted ones."""
        r2 = x * x + y * y
        numerator = 1 + r2 * (self.k1 + r2 * (self.k2 + r2 * (self.k3 + r2 * self.k4)))
        denominator = 1 + r2 * (self.denominator_k1 + r2 * (self.denominator_k2 + r2 * self.denominator_k3))
        radial_factor = numerator / denominator
        return (
            x * radial_factor + 2 * self.p1 * x * y + self.p2 * (r2 + 2 * x * x),
            y * radial_factor + 2 * self.p2 * x * y + self.p1 * (r2 + 2 * y * y),
        )


NO_DISTORTION = Distortion()


def check_distortion(distortion: Distortion) -> None:
    for name, coefficient in distortion._asdict().items():
        if not abs(coefficient) < _MAX_COEFFICIENT:
            raise InputError(f"the distortion coefficient {name}={coefficient:g} is out of range")
