"""Latent optimization: Adam on residuals added to the decoder's features (the paper's equations 2 and 5)."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.optim.adam import adam
from torch.utils.checkpoint import checkpoint

from core.image.filters import resize_image
from core.models.denoiser import Denoiser
from core.models.denoiser_io import RGBD_OUTPUT_COUNT, DenoiserInput, Prediction, decode_outputs
from core.runtime.device import create_autocast_context
from core.synthesis.config import OptimizerConfig

if TYPE_CHECKING:
    from jaxtyping import Float

DEFAULT_BATCH_SIZES = {"cpu": 8, "cuda": 64}  # On a CPU, larger batches overflow the cache.

type FeaturePyramid = Sequence[Tensor]  # finest level first


class Objective(Protocol):
    def compute_views(self, output_offsets: Tensor) -> Tensor:
        """Return the images that the loss terms read, given the change in the denoiser's outputs."""

    def iterate_loss_terms(self, views: Tensor, /) -> Iterator[Tensor]:
        """Yield the terms of the loss. Each is differentiated and freed before the next is computed."""


@dataclass(frozen=True, eq=False)
class LatentViews:
    """Views as the decoder's input features, from `finest_level` on."""

    denoiser: Denoiser
    inputs: DenoiserInput
    pyramids: tuple[FeaturePyramid, ...]  # one for each batch
    finest_level: int
    initial_outputs: Float[Tensor, "view output height width"]  # of the full decoder
    use_checkpointing: bool

    def create_residuals(self) -> list[Tensor]:
        """Return zeros for each level of each batch."""
        return [
            torch.zeros_like(features, dtype=torch.float32, requires_grad=True)
            for pyramid in self.pyramids
            for features in pyramid
        ]

    def compute_output_offsets(
        self, residuals: Sequence[Tensor]
    ) -> Float[Tensor, "view output height width"]:
        """Return the change that `residuals` cause in the RGB-D outputs of the head at `finest_level`.

        The other outputs appear in no loss term, so they would only drift.
        """
        remaining_residuals = iter(residuals)
        pyramids = [
            [features + next(remaining_residuals).to(features) for features in pyramid]
            for pyramid in self.pyramids
        ]
        return self._decode_rgbd_outputs(pyramids) - self._initial_rgbd_outputs

    @torch.no_grad()
    def predict(self, residuals: Sequence[Tensor] = ()) -> Prediction:
        outputs = self.initial_outputs
        if residuals:
            outputs = add_output_offsets(outputs, self.compute_output_offsets(residuals))
        return decode_outputs(outputs, self.inputs)

    @functools.cached_property
    def _initial_rgbd_outputs(self) -> Tensor:
        if self.finest_level == 0:
            return self.initial_outputs[:, :RGBD_OUTPUT_COUNT]
        return self._decode_rgbd_outputs(self.pyramids)

    def _decode_rgbd_outputs(self, pyramids: Sequence[FeaturePyramid]) -> Tensor:
        def decode_batch(*pyramid: Tensor) -> Tensor:
            with create_autocast_context(pyramid[0].device):
                return self.denoiser.decode(pyramid, self.finest_level)[:, :RGBD_OUTPUT_COUNT].float()

        if self.use_checkpointing:
            return torch.cat(
                [checkpoint(decode_batch, *pyramid, use_reentrant=False) for pyramid in pyramids]
            )
        return torch.cat([decode_batch(*pyramid) for pyramid in pyramids])


@dataclass(frozen=True, eq=False)
class OptimizerStep:
    loss: Float[Tensor, ""]  # before the step
    residuals: Sequence[Tensor]  # after the step; the next step overwrites them


def encode_views(
    denoiser: Denoiser, inputs: DenoiserInput, finest_level: int = 0, batch_size: int | None = None
) -> LatentViews:
    """Run the denoiser once. With a `batch_size`, only that many views' activations are ever held."""
    device = inputs.packed.device
    pyramids, outputs = [], []
    for packed in inputs.packed.split(batch_size or DEFAULT_BATCH_SIZES[device.type]):
        features = DenoiserInput(packed).compute_features()
        with create_autocast_context(device):
            pyramid = denoiser.encode(features)
            outputs.append(denoiser.decode(pyramid).float())
        pyramids.append(pyramid[finest_level:])
    return LatentViews(
        denoiser, inputs, tuple(pyramids), finest_level, torch.cat(outputs), batch_size is not None
    )


def add_output_offsets(outputs: Tensor, offsets: Tensor) -> Tensor:
    """Add `offsets`, resized, to the first channels of `outputs`."""
    offsets = resize_image(offsets.contiguous(), outputs.shape[2:])
    return outputs + F.pad(offsets, (0, 0, 0, 0, 0, outputs.shape[1] - offsets.shape[1]))


def optimize_latents(
    latents: LatentViews, objective: Objective, config: OptimizerConfig
) -> Iterator[OptimizerStep]:
    residuals = latents.create_residuals()
    first_moments, second_moments = ([torch.zeros_like(residual) for residual in residuals] for _ in range(2))
    step_counts = [residual.new_zeros(()) for residual in residuals]
    losses = []
    for step in range(config.step_count):
        loss, gradients = compute_loss_and_gradients(latents, objective, residuals)
        losses.append(loss)
        # The fused step needs each gradient in the memory format of its residual.
        gradients = [
            torch.empty_like(residual).copy_(gradient)
            for residual, gradient in zip(residuals, gradients, strict=True)
        ]
        with torch.no_grad():
            adam(
                residuals, gradients, first_moments, second_moments, [], step_counts,
                lr=config.get_learning_rate(step), beta1=config.betas[0], beta2=config.betas[1], eps=1e-8,
                weight_decay=0, amsgrad=False, maximize=False, fused=True,
            )  # fmt: skip
            if config.discard_if_worse and step == config.step_count - 1:
                torch._foreach_mul_(residuals, (loss <= losses[0]).float())
        yield OptimizerStep(loss, residuals)


def compute_loss_and_gradients(
    latents: LatentViews, objective: Objective, residuals: Sequence[Tensor]
) -> tuple[Tensor, list[Tensor]]:
    views = objective.compute_views(latents.compute_output_offsets(residuals))
    detached_views = views.detach().requires_grad_()
    loss, view_gradient = views.new_zeros(()), torch.zeros_like(detached_views)
    for term in objective.iterate_loss_terms(detached_views):
        view_gradient += torch.autograd.grad(term, detached_views)[0]
        loss += term.detach()
    # Passing `view_gradient` to grad(), or using the Adam class, imports torch's compiler: over a second.
    return loss, list(torch.autograd.grad((views * view_gradient).sum(), residuals))
