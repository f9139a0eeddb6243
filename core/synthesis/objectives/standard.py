"""The `standard` preset's objective: the paper's terms, less its style loss, at low resolution."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from core.image.filters import resize_image
from core.models.denoiser_io import decode_outputs
from core.synthesis.compositing import ViewCompositor, stack_exposure_gains
from core.synthesis.config import StandardObjectiveConfig
from core.synthesis.fusion_view import compute_anchor_weight
from core.synthesis.latent_optimization import LatentViews, add_output_offsets
from core.synthesis.objectives.losses import compute_pseudo_huber, compute_total_variation
from core.synthesis.objectives.reference_data import ReferenceThumbnail
from core.synthesis.objectives.reprojection import ReprojectionLoss

if TYPE_CHECKING:
    from jaxtyping import Float


def get_standard_size(denoiser_size: Sequence[int]) -> tuple[int, ...]:
    """Return the (height, width) of this objective's images: that of the inputs, halved twice."""
    return tuple((length + 3) // 4 for length in denoiser_size)


class StandardObjective:
    def __init__(
        self,
        latents: LatentViews,
        compositors: Sequence[ViewCompositor],
        references: Sequence[ReferenceThumbnail],
        config: StandardObjectiveConfig,
    ) -> None:
        self._config = config
        self._inputs = latents.inputs.downsample_by_two().downsample_by_two()
        rendered, valid_mask = self._inputs.rendered, self._inputs.valid_mask
        self._initial_outputs = resize_image(latents.initial_outputs.contiguous(), rendered.shape[2:])
        prediction = decode_outputs(self._initial_outputs, self._inputs)
        self._initial_rgbd, self._keep_weights = prediction.rgbd, prediction.compute_keep_weights(valid_mask)
        # Where two views conflict, the less confident one yields. The lower bound keeps every view anchored,
        # because the only view that predicts an unscanned wall is often right.
        self._depth_confidence = (0.03 / prediction.log_scale.exp()).clamp(1, 3)
        novelty = torch.stack([compositor.novelty for compositor in compositors])
        self._anchor_weights = compute_anchor_weight(novelty)[:, None, None, None]
        # Colors are compared as they will be output, each in its own view's exposure.
        self._exposure_gains = stack_exposure_gains(compositors)
        self._reprojection_loss = ReprojectionLoss(
            [compositor.camera for compositor in compositors],
            prediction.composite_over(rendered, valid_mask),
            1 - self._keep_weights[:, 3],
            references,
        )

    def compute_views(self, output_offsets: Tensor) -> Float[Tensor, "view 4 height width"]:
        return decode_outputs(add_output_offsets(self._initial_outputs, output_offsets), self._inputs).rgbd

    def iterate_loss_terms(self, rgbd: Float[Tensor, "view 4 height width"]) -> Iterator[Tensor]:
        config, rendered = self._config, self._inputs.rendered
        views = torch.lerp(rgbd, rendered, self._keep_weights)
        # The prediction is anchored under kept pixels too: at full size it fills the cracks between them.
        drift = self._anchor_weights * compute_pseudo_huber(rgbd - self._initial_rgbd, 0.01)
        partial_view_loss = (self._keep_weights * compute_pseudo_huber(views - rendered, 0.02)).mean()
        yield len(views) * (
            config.reprojection_weight * self._reprojection_loss(views * self._exposure_gains)
            + config.partial_view_weight * partial_view_loss
            + config.color_anchor_weight * drift[:, :3].mean()
            + config.depth_anchor_weight * (self._depth_confidence * drift[:, 3:]).mean()
            + config.smoothness_weight * compute_total_variation(views[:, :3])
        )
