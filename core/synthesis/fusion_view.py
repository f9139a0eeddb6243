"""The input and output of multiview fusion for one view."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from torch import Tensor

from core.geometry.camera import Camera

if TYPE_CHECKING:
    from jaxtyping import Float


@dataclass(frozen=True, eq=False)
class FusionView:
    """A completed view at the resolution of its geometry."""

    camera: Camera
    color: Float[Tensor, "3 height width"]  # in the view's output exposure
    depth: Float[Tensor, "height width"]
    depth_confidence: Float[Tensor, "height width"]  # from 0 to 1
    measured_color_weight: Float[
        Tensor, "height width"
    ]  # the fraction of the color that comes from references
    measured_depth_mask: Float[Tensor, "height width"]  # 1 where the depth is measured, and must not change
    # 0 if the references cover most of the view from a similar direction, rising to 1.
    novelty: Float[Tensor, ""]


@dataclass(frozen=True, eq=False)
class FusionResult:
    depth: Float[Tensor, "height width"]
    color_offset: Float[Tensor, "3 height width"]  # to add to FusionView.color


def compute_anchor_weight(novelty: Tensor) -> Tensor:
    """Return the weight of a view's own prediction. At low `novelty` it exceeds any neighbor's."""
    return 10 - 9 * novelty
