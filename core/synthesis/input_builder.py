"""From a partial view to the inputs of the denoiser and the refiner."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from core.image.filters import inpaint_push_pull, resize_image, upsample_depth
from core.models.denoiser_io import DENOISER_SIZE, DenoiserInput
from core.models.refiner import PlaneDetail
from core.rendering.free_space import trace_free_space
from core.rendering.partial_view import PartialView
from core.rendering.reference_set import ReferenceSet
from core.surfaces.detail_rendering import render_plane_detail
from core.surfaces.prior_rendering import render_plane_priors

if TYPE_CHECKING:
    from jaxtyping import Float

MAX_EXTRAPOLATION_DISTANCE = 2.0
MIN_TEXTURED_HOLE_FRACTION = 0.03  # Plane textures are skipped for smaller holes.


def build_denoiser_input(
    partial_views: Sequence[PartialView],
    reference_sets: Sequence[ReferenceSet],
    size: tuple[int, int] = DENOISER_SIZE,
) -> Float[Tensor, "view 32 h w"]:
    """`partial_views` have one size."""
    height, width = size
    channels = [
        torch.cat(
            [
                view.color,
                view.color_mask,
                view.depth,
                view.depth_mask,
                view.completed_mask,
                view.back_face_mask,
                view.parallax,
                view.free_space_violation,
            ]
        )
        for view in partial_views
    ]
    color, color_mask, depth, depth_mask, surface_cues, ray_cues = resize_image(
        torch.stack(channels), size
    ).split([3, 1, 1, 1, 2, 2], 1)
    color = inpaint_push_pull(color / color_mask.clamp(min=1e-6), (3 * color_mask).clamp(max=1))
    rendered = torch.cat([color, depth.log()], 1)

    host_depths = torch.cat([depth, depth_mask], 1).cpu().numpy()
    # Free space varies slowly, and marching rays is the costliest cue.
    coarse_depths = depth[:, 0, ::2, ::2].contiguous()
    priors, free_spaces = [], []
    for view, reference_set, host_depth, coarse_depth in zip(
        partial_views, reference_sets, host_depths, coarse_depths, strict=True
    ):
        camera = view.camera.with_intrinsics(view.camera.intrinsics.resize(width, height))
        coarse_intrinsics = camera.intrinsics.resize(coarse_depth.shape[1], coarse_depth.shape[0])
        free_spaces.append(
            trace_free_space(
                reference_set, reference_set.build_table(camera), coarse_intrinsics, coarse_depth
            )
        )
        priors.append(render_plane_priors(reference_set.analysis.plane_priors, camera, *host_depth))
    plane_color, plane_depth, distance, plane_mask = (
        torch.from_numpy(np.stack(priors)).to(depth.device).split([3, 1, 1, 1], 2)
    )
    planes = torch.cat([plane_color, plane_depth.clamp(min=1e-2).log()], 2)
    parts = [
        rendered,
        torch.lerp(rendered[:, None], planes, plane_mask).flatten(1, 2),
        color_mask,
        depth_mask,
        ray_cues,
        distance[:, :, 0].clamp(max=MAX_EXTRAPOLATION_DISTANCE),
        1 - plane_mask[:, :, 0],
        surface_cues,
        resize_image(torch.stack(free_spaces), size),
    ]
    return torch.cat(parts, 1)


def build_plane_detail(
    partial_view: PartialView, reference_set: ReferenceSet, packed_input: Float[Tensor, "32 h w"]
) -> PlaneDetail | None:
    """Render the texture of the planes that border the view's holes, at the camera's own size."""
    if partial_view.color_mask.mean() > 1 - MIN_TEXTURED_HOLE_FRACTION:
        return None
    log_depth = DenoiserInput(packed_input[None]).adjacent_plane_log_depth
    hole_mask = (partial_view.measured_mask * partial_view.color_mask)[0] == 0
    depth = upsample_depth(log_depth[0].exp(), hole_mask.shape)[0]
    detail = render_plane_detail(
        reference_set.analysis.plane_priors, partial_view.camera, depth.cpu().numpy(), hole_mask.cpu().numpy()
    )
    return PlaneDetail(torch.from_numpy(detail).to(depth.device)[None, None], log_depth)
