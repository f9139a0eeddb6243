"""Fuse inpainted pixels across views: weighted median depth, weighted mean color.

Latent optimization moves whole surfaces, but cannot move a depth edge. Fusion does, by Gauss-Seidel sweeps
over the views: first at half resolution, where large conflicts converge cheaply, then at full resolution.
"""

from __future__ import annotations

import itertools
from collections.abc import Generator, Sequence
from typing import TYPE_CHECKING

import torch
import torch.nn.functional as F
from torch import Tensor

from core.image.filters import (
    blur_image,
    compute_threshold_mask,
    resize_by_matrices,
    resize_image,
    upsample_depth,
)
from core.rendering.reference_view import GEOMETRY_PIXEL_COUNT
from core.runtime.kernels import TILE_WIDTH, get_tiled_shape
from core.structures.rendered_view import RenderedView
from core.synthesis import fusion_kernels
from core.synthesis.config import FusionConfig
from core.synthesis.covisibility import CovisibilityGraph, build_covisibility_graph
from core.synthesis.fusion_kernels import DEPTH, DETAIL_ANCHOR, MEASURED
from core.synthesis.fusion_view import FusionResult, FusionView, compute_anchor_weight
from core.synthesis.view_resampling import downsample_view

if TYPE_CHECKING:
    from jaxtyping import Float

LOW_PASS_SIZE = (6, 8)  # Any finer, and the changes to measured colors would show as stains.
MAX_DETAIL_ANCHOR = 0.8  # in a novel view
FIXED_VIEW_WEIGHT = 2.0  # A fixed view cannot yield, so it outweighs the confidence, at most 1, of the rest.
SAME_SURFACE_TOLERANCE = 0.02  # of the depth, for averaging it when downsampling


def fuse_views(
    views: Sequence[FusionView], fixed_views: Sequence[RenderedView], config: FusionConfig
) -> Generator[float, None, list[FusionResult]]:
    """Make `views` consistent with one another and with `fixed_views`, yielding the completed fraction."""
    device = views[0].depth.device
    images = [*map(_pack_view, views), *(_pack_fixed_view(view, device) for view in fixed_views)]
    graph = build_covisibility_graph(
        [*(view.camera for view in views), *(view.camera for view in fixed_views)],
        [view.depth for view in views],
        [1 - view.measured_depth_mask for view in views],
    )
    sweep_count = config.coarse_sweep_count + config.fine_sweep_count

    coarse_images = list(map(_downsample_packed_image, images))
    coarse_level = FusionLevel(coarse_images, graph)
    for sweep in range(config.coarse_sweep_count):
        for index, view in enumerate(views):
            color_change = coarse_level.update_depth(index)
            if sweep:  # Colors can be matched only after the depths are approximately consistent.
                # Measured colors keep their detail, and take the low-frequency part, which is exposure.
                image = coarse_level.images[index]
                image[:3] += color_change.lerp_(
                    view.novelty * _apply_low_pass_filter(color_change), image[DETAIL_ANCHOR]
                )
        yield (sweep + 1) / sweep_count
    for index in range(len(views) if config.coarse_sweep_count else 0):
        image, fused_image = images[index], coarse_level.images[index]
        image[:3] += resize_image(fused_image[:3] - coarse_images[index][:3], image.shape[1:])
        depth = upsample_depth(fused_image[DEPTH, None], image.shape[1:])[0]
        image[DEPTH] = torch.lerp(depth, image[DEPTH], image[MEASURED])

    fine_level = FusionLevel(images, graph)
    for sweep in range(config.coarse_sweep_count, sweep_count):
        for index in range(len(views)):
            image = fine_level.images[index]
            image[:3].addcmul_(fine_level.update_depth(index), 1 - image[DETAIL_ANCHOR])
        yield (sweep + 1) / sweep_count
    return [
        FusionResult(image[DEPTH].clone(), image[:3] - view.color)
        for view, image in zip(views, fine_level.images, strict=False)
    ]


class FusionLevel:
    """A copy of all packed images at one resolution, in the layout of the kernels."""

    def __init__(self, images: Sequence[Tensor], graph: CovisibilityGraph) -> None:
        self._graph = graph
        self._pixels = torch.cat([image.flatten(1) for image in images], 1)
        sizes = [image.shape[1:] for image in images]
        pixel_counts = [size.numel() for size in sizes]
        self.images = [
            pixels.unflatten(1, size)
            for pixels, size in zip(self._pixels.split(pixel_counts, 1), sizes, strict=True)
        ]
        starts = itertools.accumulate(pixel_counts, initial=0)
        layouts = [(start, width, height) for start, (height, width) in zip(starts, sizes, strict=False)]
        self._layouts = torch.tensor(layouts, device=self._pixels.device)
        self._max_height = max(height for height, _ in sizes)
        self._samples = self._pixels.new_empty(2, graph.neighbor_indices.shape[1], max(pixel_counts))
        self._fused_depth = self._pixels.new_empty(max(pixel_counts))
        self._color_change = self._pixels.new_empty(3, max(pixel_counts))

    def update_depth(self, index: int) -> Float[Tensor, "3 height width"]:
        """Fuse one view's depth in place. Return its color change, which is valid until the next call."""
        size, graph = self.images[index].shape[1:], self._graph
        arguments = index, self._pixels, self._layouts, graph.neighbor_indices[index]
        shape, neighbor_from_view = get_tiled_shape(*size), graph.neighbor_from_view[index].flatten(1)
        fusion_kernels.splat_neighbors.launch(
            (graph.neighbor_indices.shape[1], self._max_height, TILE_WIDTH),
            *arguments,
            graph.view_from_neighbor[index].flatten(1),
            self._samples.zero_(),
        )
        fusion_kernels.fuse_depth.launch(
            shape, *arguments, neighbor_from_view, self._samples, self._fused_depth
        )
        fusion_kernels.store_depth_and_fuse_color.launch(
            shape, *arguments, neighbor_from_view, self._fused_depth, self._color_change
        )
        return self._color_change[:, : size.numel()].unflatten(1, size)


def _pack_view(view: FusionView) -> Float[Tensor, "8 height width"]:
    """Stack the channels that `fusion_kernels` names."""
    depth_weight = view.depth_confidence + view.measured_depth_mask
    # In a view with low novelty, measured colors and thin holes do not change at all.
    blurred_weight = _apply_low_pass_filter(view.measured_color_weight[None])[0]
    local_measured_weight = (1 - view.novelty) * blurred_weight.square()
    anchor_weight = MAX_DETAIL_ANCHOR * compute_anchor_weight(view.novelty)
    detail_anchor = (view.measured_color_weight.maximum(local_measured_weight) * anchor_weight).clamp_(max=1)
    color_weight = depth_weight + view.measured_color_weight
    return torch.stack(
        [*view.color, view.depth, depth_weight, color_weight, view.measured_depth_mask, detail_anchor]
    )


def _pack_fixed_view(view: RenderedView, device: torch.device) -> Float[Tensor, "8 height width"]:
    """Pixels without depth get no weight."""
    view = downsample_view(view, GEOMETRY_PIXEL_COUNT)
    color = torch.tensor(view.color, device=device).permute(2, 0, 1) / 255
    depth = torch.tensor(view.depth, device=device)
    weight = FIXED_VIEW_WEIGHT * depth.sign()
    measured_mask = torch.tensor(view.measured_mask, device=device).maximum(depth == 0).float()
    return torch.stack([*color, depth, weight, weight + measured_mask, measured_mask, torch.ones_like(depth)])


def _downsample_packed_image(image: Float[Tensor, "8 height width"]) -> Tensor:
    size = tuple((length + 1) // 2 for length in image.shape[1:])
    result = resize_image(image, size).clone()
    nearest_depth = F.interpolate(image[None, DEPTH, None], size, mode="nearest")[0, 0]
    edge_mask = compute_threshold_mask(
        (result[DEPTH] - nearest_depth).abs_(), SAME_SURFACE_TOLERANCE * nearest_depth
    )
    result[DEPTH].lerp_(nearest_depth, edge_mask)
    result[MEASURED] = compute_threshold_mask(result[MEASURED], 0.9)
    return result


def _apply_low_pass_filter(
    image: Float[Tensor, "channel height width"],
) -> Float[Tensor, "channel height width"]:
    return resize_by_matrices(blur_image(resize_by_matrices(image, LOW_PASS_SIZE)), image.shape[1:])
