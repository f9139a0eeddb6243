"""The expected error of a completed depth, and the confidence that follows from it."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from core.image.filters import blur_image, dilate_image, resize_image

if TYPE_CHECKING:
    from jaxtyping import Float

type Image = Float[Tensor, "height width"]

# Errors are larger on real scans than on the training data. These factors correct for that.
INPAINTED_ERROR_FACTOR, MEASURED_ERROR_FACTOR = 1.5, 0.5
EDGE_ERROR_FACTOR = 0.8  # of the depth step behind an outline, which sensors and pose errors displace
# Logistic regression on the log expected error and the log depth noise. `benchmarks.calibration` fits it.
CONFIDENCE_COEFFICIENTS = (-7.19, -1.22, -0.86)


def estimate_depth_error(
    log_scale: Float[Tensor, "1 small_height small_width"],
    depth: Image,
    measured_mask: Image,
) -> Image:
    """Return meters: the denoiser's estimate, plus a term for depth edges."""
    coarse_depth = resize_image(depth[None], log_scale.shape[1:])
    extra_error = blur_image(EDGE_ERROR_FACTOR * (dilate_image(coarse_depth) - coarse_depth))
    scale, extra_error = resize_image(torch.cat([log_scale.exp(), extra_error]), depth.shape)
    factor = INPAINTED_ERROR_FACTOR + (MEASURED_ERROR_FACTOR - INPAINTED_ERROR_FACTOR) * measured_mask
    return torch.addcmul(extra_error, scale * depth, factor)


def compute_confidence(expected_error: Image, depth_noise: float) -> Image:
    """Return the probability that the depth is within 5 cm."""
    bias, error_slope, noise_slope = CONFIDENCE_COEFFICIENTS
    return expected_error.log().mul_(error_slope).add_(bias + noise_slope * math.log(depth_noise)).sigmoid_()
