"""The denoiser's losses."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import torch
import torch.nn.functional as F
from torch import Tensor

from core.image.filters import resize_image
from core.models.denoiser_io import DenoiserInput, Prediction, decode_outputs
from core.models.vgg16 import VGG16Features
from core.runtime.device import create_autocast_context
from core.synthesis.objectives.losses import compute_total_variation
from core.training.batch import TrainingBatch

if TYPE_CHECKING:
    from jaxtyping import Float

HEAD_WEIGHTS = (1.0, 0.25, 0.1)
MAX_CORRECT_LOG_DEPTH_ERROR = 0.06


def compute_pyramid_loss(
    outputs: Sequence[Tensor], batch: TrainingBatch, vgg: VGG16Features | None
) -> Tensor:
    """Sum the losses of the heads, each at its own size. With `vgg`, color has the paper's loss."""
    inputs = batch.denoiser_input
    true_color = resize_image(batch.true_color, inputs.packed.shape[2:])
    ground_truth = torch.cat([true_color, batch.true_log_depth, batch.true_log_depth_mask], 1)
    total_loss = ground_truth.new_zeros(())
    for level, (output, weight) in enumerate(zip(outputs, HEAD_WEIGHTS, strict=True)):
        if level:
            inputs = inputs.downsample_by_two()
            ground_truth = resize_image(ground_truth, inputs.packed.shape[2:])
        total_loss = total_loss + weight * _compute_head_loss(
            decode_outputs(output, inputs), inputs, ground_truth, vgg
        )
    return total_loss


def compute_rms_error(actual: Tensor, expected: Tensor) -> Tensor:
    """The mean of each image's RMS error. Like PSNR, it lets no image dominate."""
    return ((actual - expected).square().mean((1, 2, 3)) + 1e-6).sqrt().mean()


def _compute_head_loss(
    prediction: Prediction,
    inputs: DenoiserInput,
    ground_truth: Float[Tensor, "batch 5 h w"],
    vgg: VGG16Features | None,
) -> Tensor:
    true_color, true_log_depth, true_mask = ground_truth.split([3, 1, 1], 1)
    true_mask = (true_mask > 0.999).float()
    color, log_depth = prediction.composite_over(inputs.rendered, inputs.valid_mask).split(3, 1)
    rendered_color, rendered_log_depth = inputs.rendered.split(3, 1)
    is_depth_correct = (rendered_log_depth - true_log_depth).abs() < MAX_CORRECT_LOG_DEPTH_ERROR
    is_color_correct = is_depth_correct | (
        (rendered_color - true_color).abs().mean(1, keepdim=True) < 0.1 * inputs.brightness
    )
    # Without this term, the keep weights would decrease wherever blur slightly lowers the error.
    is_correct = torch.cat([is_color_correct, is_depth_correct], 1).float()
    keep_loss = F.binary_cross_entropy_with_logits(
        prediction.keep_logits, is_correct, inputs.valid_mask * true_mask
    )

    error = (log_depth - true_log_depth) * true_mask
    laplace_loss = (error.abs() * (-prediction.log_scale).exp() + prediction.log_scale * true_mask).mean()
    gradient_loss = sum(
        (error.diff(dim=axis) * (true_mask.diff(dim=axis) == 0)).abs().mean() for axis in (2, 3)
    )
    depth_loss = 2 * error.abs().mean() + 0.02 * laplace_loss + gradient_loss

    color_weight = 6 - 5 * inputs.valid_mask[:, :1] * is_color_correct
    color_loss = ((color - true_color).abs() * color_weight).mean()
    if vgg:
        color_loss = color_loss + compute_inpainting_feature_loss(color, true_color, vgg)
    else:
        color_loss = 0.5 * color_loss + compute_rms_error(color, true_color)
    return color_loss + depth_loss + 0.1 * keep_loss


def compute_inpainting_feature_loss(color: Tensor, true_color: Tensor, vgg: VGG16Features) -> Tensor:
    """Return the perceptual, style and total variation terms of the inpainting loss of Liu et al. 2018."""
    total_loss = 0.1 * compute_total_variation(color) / 3
    with create_autocast_context(color.device):
        blocks = list(
            zip(vgg.extract_block_features(color, 3), vgg.extract_block_features(true_color, 3), strict=True)
        )
    for pair in blocks:
        actual, expected = (F.max_pool2d(features, 2).float().flatten(2) for features in pair)
        gram_difference = (actual @ actual.mT - expected @ expected.mT) / actual[0].numel()
        total_loss = total_loss + 0.05 * (actual - expected).abs().mean() + 120 * gram_difference.abs().mean()
    return total_loss
