"""An RGB-D image synthesized for a camera."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from core.geometry.camera import Camera

if TYPE_CHECKING:
    from jaxtyping import Bool, Float32, UInt8


@dataclass(frozen=True, eq=False)
class RenderedView:
    """In a partial view, every array is zero in the holes."""

    camera: Camera
    color: UInt8[np.ndarray, "height width 3"]  # RGB
    depth: Float32[np.ndarray, "height width"]  # z-depth in meters
    measured_mask: Bool[np.ndarray, "height width"]  # false where the pixel is inpainted
    confidence: Float32[np.ndarray, "height width"]  # probability that the depth error is under 5 cm

    @cached_property
    def measured_fraction(self) -> float:
        return float(self.measured_mask.mean())


@dataclass(frozen=True, eq=False)
class GroundTruth(RenderedView):
    """A captured frame. `measured_mask` marks its valid depth, and `color_mask` its valid color."""

    color_mask: Bool[np.ndarray, "height width"]

    def restrict_to(self, region_mask: Bool[np.ndarray, "height width"]) -> GroundTruth:
        return replace(
            self, measured_mask=self.measured_mask & region_mask, color_mask=self.color_mask & region_mask
        )
