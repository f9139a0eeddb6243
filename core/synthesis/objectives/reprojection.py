"""A sampled approximation of reprojection consistency (equation 3).

The paper splats every other view's points into each view. Here a sample of each view's inpainted pixels is
looked up in its covisible images. Depths are compared by ratio, so near and far surfaces count alike.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import torch
import torch.nn.functional as F
from torch import Tensor

from core.geometry.camera import Camera
from core.image.filters import compute_threshold_mask
from core.rendering.projection import apply_perspective_divide
from core.synthesis.covisibility import NO_NEIGHBOR, build_covisibility_graph, create_ndc_grid
from core.synthesis.objectives.losses import compute_pseudo_huber
from core.synthesis.objectives.reference_data import ReferenceThumbnail

if TYPE_CHECKING:
    from jaxtyping import Float, Int

SAMPLE_COUNT = 384  # inpainted pixels of each view
OCCLUSION_THRESHOLD = 0.16  # in log depth behind another image's surface
OUTLIER_SCALE = 0.04  # in log depth; larger errors are mostly at edges, and are down-weighted
UNMATCHED_COLOR_LOSS = 0.15


class ReprojectionLoss:
    """The samples and the neighbors are chosen once, from `initial_views`."""

    def __init__(
        self,
        cameras: Sequence[Camera],
        initial_views: Float[Tensor, "view 4 height width"],
        inpainted_mask: Float[Tensor, "view height width"],
        references: Sequence[ReferenceThumbnail],
    ) -> None:
        self._reference_images = torch.stack([reference.rgbd for reference in references])
        reference_masks = torch.stack([reference.valid_mask for reference in references])
        self._valid_masks = torch.cat([torch.ones_like(initial_views[:, :1]), reference_masks])
        self._pixel_indices = _sample_pixels(inpainted_mask.flatten(1))
        graph = build_covisibility_graph(
            [*cameras, *(reference.camera for reference in references)],
            initial_views[:, 3].exp().unbind(),
            inpainted_mask.unbind(),
        )
        self._neighbor_indices = graph.neighbor_indices.clamp(min=0)
        sample_weights = inpainted_mask.mean((1, 2))[:, None] / SAMPLE_COUNT
        self._weights = (sample_weights * (graph.neighbor_indices != NO_NEIGHBOR))[..., None]
        # As its depth changes, a sample moves along this line in each neighbor's clip coordinates.
        ndc_grid = create_ndc_grid(initial_views.shape[2:], initial_views.device)
        rays = self._gather_samples(ndc_grid.expand(len(cameras), -1, -1, -1))
        self._directions = graph.neighbor_from_view[..., :3] @ rays[:, None]
        self._origins = graph.neighbor_from_view[..., 3:]

    def __call__(self, views: Float[Tensor, "view 4 height width"]) -> Float[Tensor, ""]:
        """Return the mean error of `views`, in color and log depth, against their neighbors."""
        color, log_depth = self._gather_samples(views)[:, None].split([3, 1], 2)
        ndc, depth, frustum_mask = apply_perspective_divide(
            self._directions * log_depth.exp() + self._origins
        )
        images = torch.cat([torch.cat([views, self._reference_images]), self._valid_masks], 1)
        neighbor_samples = F.grid_sample(
            images.index_select(0, self._neighbor_indices.flatten()),
            ndc.detach().flatten(0, 1).mT[:, None],
            padding_mode="border",
            align_corners=False,
        ).view(*self._neighbor_indices.shape, -1, SAMPLE_COUNT)
        neighbor_color, neighbor_log_depth, neighbor_mask = neighbor_samples.split([3, 1, 1], 2)

        depth_error = depth.log() - neighbor_log_depth.squeeze(2)
        # Occluded samples, and colors on different surfaces, cost a constant. At no cost, the loss would
        # rise whenever better depths made more of them comparable.
        visible_mask = (
            frustum_mask
            * compute_threshold_mask(-depth_error, -OCCLUSION_THRESHOLD)
            * compute_threshold_mask(neighbor_mask.squeeze(2), 0.5)
        )
        clamped_error = OCCLUSION_THRESHOLD + visible_mask * (depth_error - OCCLUSION_THRESHOLD)
        depth_loss = OUTLIER_SCALE * (compute_pseudo_huber(clamped_error, 0.005) / OUTLIER_SCALE).log1p()
        same_surface_weight = visible_mask / (1 + depth_error.detach().abs() / OUTLIER_SCALE)
        color_error = compute_pseudo_huber(color - neighbor_color, 0.02).mean(2)
        color_loss = UNMATCHED_COLOR_LOSS + same_surface_weight * (color_error - UNMATCHED_COLOR_LOSS)
        return (self._weights * (depth_loss + color_loss)).sum() / len(views)

    def _gather_samples(
        self, images: Float[Tensor, "view channel height width"]
    ) -> Float[Tensor, "view channel sample"]:
        return images.flatten(2).gather(2, self._pixel_indices[:, None].expand(-1, images.shape[1], -1))


def _sample_pixels(weights: Float[Tensor, "view pixel"]) -> Int[Tensor, "view sample"]:
    """Return pixel indices by systematic sampling, in proportion to `weights`."""
    cumulative_weights = weights.cumsum(1)
    quantiles = (torch.arange(SAMPLE_COUNT, device=weights.device) + 0.5) / SAMPLE_COUNT
    indices = torch.searchsorted(cumulative_weights, quantiles * cumulative_weights[:, -1:])
    return indices.clamp(max=weights.shape[1] - 1)
