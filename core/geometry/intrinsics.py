"""Pinhole intrinsics, with pixel centers at integer coordinates."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from jaxtyping import Float


@dataclass(frozen=True)
class Intrinsics:
    """An image size, focal lengths and a principal point, all in pixels."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float

    @classmethod
    def from_matrix(cls, width: int, height: int, matrix: np.ndarray) -> Intrinsics:
        fx, fy, cx, cy = (float(matrix[index]) for index in ((0, 0), (1, 1), (0, 2), (1, 2)))
        return cls(width, height, fx, fy, cx, cy)

    @classmethod
    def from_focal_length(cls, width: int, height: int, focal_length: float) -> Intrinsics:
        """Return intrinsics with square pixels and the principal point at the image center."""
        return cls(width, height, focal_length, focal_length, (width - 1) / 2, (height - 1) / 2)

    @property
    def matrix(self) -> Float[np.ndarray, "3 3"]:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]])

    def resize(self, width: int, height: int) -> Intrinsics:
        """Return intrinsics with the same field of view at `width` x `height`."""
        scale_x, scale_y = width / self.width, height / self.height
        cx, cy = (self.cx + 0.5) * scale_x - 0.5, (self.cy + 0.5) * scale_y - 0.5
        return Intrinsics(width, height, self.fx * scale_x, self.fy * scale_y, cx, cy)

    def scale(self, factor: float) -> Intrinsics:
        return self.resize(max(1, round(self.width * factor)), max(1, round(self.height * factor)))

    def limit_pixel_count(self, max_pixel_count: int) -> Intrinsics:
        """Downscale to about `max_pixel_count` pixels. Smaller images are unchanged."""
        return self.scale(min(1.0, (max_pixel_count / (self.width * self.height)) ** 0.5))

    def pad(self, x_padding: int, y_padding: int) -> Intrinsics:
        """Widen the field of view by `x_padding` pixels left and right, and `y_padding` above and below."""
        width, height = self.width + 2 * x_padding, self.height + 2 * y_padding
        return Intrinsics(width, height, self.fx, self.fy, self.cx + x_padding, self.cy + y_padding)

    def compute_rays(self) -> Float[np.ndarray, "height width 3"]:
        """Return each pixel's position in camera coordinates at a z-depth of 1."""
        rays = np.ones((self.height, self.width, 3), np.float32)
        rays[..., 0] = (np.arange(self.width) - self.cx) / self.fx
        rays[..., 1] = (np.arange(self.height)[:, None] - self.cy) / self.fy
        return rays
