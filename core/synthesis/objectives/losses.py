"""Loss functions that several objectives share."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from core.runtime.device import create_autocast_context

if TYPE_CHECKING:
    from jaxtyping import Float

type FeatureExtractor = Callable[[Tensor], list[Tensor]]


def compute_pseudo_huber(difference: Tensor, delta: float = 1.0) -> Tensor:
    """Quadratic for differences well below `delta`, linear for those well above it."""
    return (difference.square() + delta**2).sqrt() - delta


def compute_total_variation(color: Float[Tensor, "view 3 height width"]) -> Float[Tensor, ""]:
    view_count, _, height, width = color.shape
    return (color.diff(dim=2).abs().sum() + color.diff(dim=3).abs().sum()) / (view_count * height * width)


def compute_gram_matrices(
    extract_features: FeatureExtractor, color: Float[Tensor, "view 3 height width"]
) -> Float[Tensor, " element"]:
    """Return each layer's Gram matrix, averaged over the views, flattened into one vector (equation 4)."""
    with create_autocast_context(color.device):
        layers = [layer.permute(0, 2, 3, 1).flatten(0, 2) for layer in extract_features(color)]
        return torch.cat([(layer.T @ layer).float().flatten() / len(layer) for layer in layers])
