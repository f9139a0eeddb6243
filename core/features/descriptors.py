"""Domain-size pooled descriptors: mid-level CNN features, averaged over several scales of a region."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from core.models.resnet18 import ResNet18

if TYPE_CHECKING:
    from jaxtyping import Bool, Float, Int, UInt8

REGION_DOMAIN_SIZES = tuple(np.linspace(0.7, 1.5, 6))
GRID_DOMAIN_SIZES = (0.7, 1.0, 1.4)
PATCH_SIDE_PIXELS = 64
GRID_STRIDE_PIXELS = 8  # the stride of the network's second stage
_STAGE_COUNT = 3
_BATCH_SIZE = 64


class NearestNeighbors(NamedTuple):
    indices: Int[np.ndarray, " query"]
    similarities: Float[np.ndarray, " query"]
    is_mutual: Bool[np.ndarray, " query"]


def compute_region_descriptors(
    network: ResNet18,
    color: UInt8[np.ndarray, "height width 3"],
    regions: Float[np.ndarray, "region 2 3"],
    domain_sizes: Sequence[float] = REGION_DOMAIN_SIZES,
) -> Float[Tensor, "region feature"]:
    """Each of `regions` is an affine map from the square [-1, 1] x [-1, 1] to pixel coordinates."""
    pyramid = [network.convert_image(color)]
    while min(pyramid[-1].shape[2:]) >= PATCH_SIDE_PIXELS:
        pyramid.append(F.interpolate(pyramid[-1], scale_factor=0.5, mode="bilinear", antialias=True))

    def compute_at_size(domain_size: float) -> Tensor:
        scaled_regions = torch.tensor(regions * (domain_size, domain_size, 1), device=network.device)
        batches = _extract_patches(pyramid, scaled_regions.float()).split(_BATCH_SIZE)
        return torch.cat([network.extract_features(batch, _STAGE_COUNT)[-1].flatten(1) for batch in batches])

    return _pool_domain_sizes(map(compute_at_size, domain_sizes))


def get_grid_pixels(height: int, width: int) -> Int[np.ndarray, "row column 2"]:
    """Return the x and y at which `compute_dense_descriptors` samples an image."""
    x, y = (np.arange(GRID_STRIDE_PIXELS // 2, side, GRID_STRIDE_PIXELS) for side in (width, height))
    return np.stack(np.meshgrid(x, y), axis=-1)


def compute_dense_descriptors(
    network: ResNet18,
    color: UInt8[np.ndarray, "height width 3"],
    domain_sizes: Sequence[float] = GRID_DOMAIN_SIZES,
) -> Float[Tensor, "row*column feature"]:
    """Use one forward pass per domain size: downscaling the image enlarges every receptive field."""
    image, (height, width) = network.convert_image(color), color.shape[:2]
    normalized_grid = image.new_tensor((get_grid_pixels(height, width) + 0.5) / (width, height))

    def compute_at_size(domain_size: float) -> Tensor:
        resized = F.interpolate(
            image, scale_factor=1 / domain_size, mode="bilinear", antialias=domain_size > 1
        )
        pixels = normalized_grid * image.new_tensor(resized.shape[:1:-1]) - 0.5
        feature_maps = network.extract_features(resized, _STAGE_COUNT)[1:]
        samples = [
            _sample_bilinear(feature_map, pixels / (GRID_STRIDE_PIXELS << level))
            for level, feature_map in enumerate(feature_maps)
        ]
        # The mean feature encodes illumination, not location.
        return torch.cat([F.normalize(sample - sample.mean(0), dim=1) for sample in samples], dim=1)

    return _pool_domain_sizes(map(compute_at_size, domain_sizes))


def find_nearest_neighbors(
    queries: Float[Tensor, "query feature"], candidates: Float[Tensor, "candidate feature"]
) -> NearestNeighbors:
    """Return the candidate with the largest dot product for each query."""
    similarities = queries @ candidates.T
    max_similarities, indices = similarities.max(1)
    is_mutual = max_similarities >= similarities.amax(0)[indices]
    return NearestNeighbors(
        indices.cpu().numpy(), max_similarities.float().cpu().numpy(), is_mutual.cpu().numpy()
    )


def _pool_domain_sizes(features_by_size: Iterable[Float[Tensor, "n feature"]]) -> Float[Tensor, "n feature"]:
    normalized = torch.stack([F.normalize(features, dim=1) for features in features_by_size])
    return F.normalize(normalized.sum(0), dim=1)


def _sample_bilinear(
    image: Float[Tensor, "1 channel height width"], pixels: Float[Tensor, "row column 2"]
) -> Float[Tensor, "row*column channel"]:
    ndc = (2 * pixels + 1) / pixels.new_tensor(image.shape[:1:-1]) - 1
    return F.grid_sample(image, ndc[None], padding_mode="border", align_corners=False)[0].flatten(1).T


def _extract_patches(
    pyramid: list[Tensor], regions: Float[Tensor, "region 2 3"]
) -> Float[Tensor, "region 3 side side"]:
    """Sample each region from the pyramid level nearest to its own resolution, to avoid aliasing."""
    side = PATCH_SIDE_PIXELS
    pixels = F.affine_grid(regions, [len(regions), 3, side, side], align_corners=False)
    sample_spacings = 2 * regions[:, :, :2].det().abs().sqrt() / side
    levels = sample_spacings.log2().round().clamp(0, len(pyramid) - 1).int()
    patches = regions.new_empty(len(regions), side, side, 3)
    for level in levels.unique().tolist():
        level_pixels = (pixels[levels == level].flatten(0, 1) + 0.5) / 2**level - 0.5
        patches[levels == level] = _sample_bilinear(pyramid[level], level_pixels).reshape(-1, side, side, 3)
    return patches.permute(0, 3, 1, 2)
