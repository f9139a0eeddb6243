"""The partial view of one camera: depth by splatting, color by reprojection."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from core.geometry.camera import Camera
from core.image.filters import (
    compute_threshold_mask,
    dilate_image,
    erode_image,
    inpaint_push_pull,
    resize_by_matrices,
    resize_image,
    upsample_depth,
)
from core.rendering.depth_rendering import render_geometry, smooth_depth
from core.rendering.reference_set import ReferenceSet
from core.rendering.reference_view import (
    COMPLETED_DEPTH_CONFIDENCE,
    GEOMETRY_PIXEL_COUNT,
    MIN_INPAINTED_CONFIDENCE,
)
from core.rendering.reprojection import INDEX
from core.rendering.view_blending import BlendedColor, blend_reference_colors

if TYPE_CHECKING:
    from jaxtyping import Float

type Mask = Float[Tensor, "1 h w"]  # 0 or 1

MIN_INVERSE_DEPTH = 1e-2
BACK_FACE_CLOSING_RADIUS = 4
BACK_FACE_SHADE_SIZE = (3, 4)
BACK_FACE_BRIGHTNESS = 0.6


@dataclass(frozen=True, eq=False)
class PartialView:
    camera: Camera
    color: Float[Tensor, "3 h w"]  # in the references' common exposure, 0 in its holes
    color_mask: Mask  # Images also show what the depth sensor missed.
    depth: Float[Tensor, "1 h w"]  # its holes smoothly filled
    depth_mask: Mask
    completed_mask: Mask  # The depth comes from color-guided hole filling.
    measured_mask: Mask  # The depth came from a sensor that observed this side of the surface.
    back_face_mask: Mask
    max_confidence: Float[Tensor, "1 small_h small_w"]  # below 1 where the depth was itself inpainted
    parallax: Float[Tensor, "1 h w"]
    free_space_violation: Float[Tensor, "1 h w"]
    gain: Float[Tensor, " 3"]  # from the common exposure to that of the references that show most of the view


def render_partial_view(reference_set: ReferenceSet, camera: Camera) -> PartialView:
    return render_partial_views([reference_set], [camera])[0]


def render_partial_views(
    reference_sets: Sequence[ReferenceSet], cameras: Sequence[Camera]
) -> list[PartialView]:
    """`cameras` have one size. Between the kernels, their images are filtered together, as channels."""
    tables = [
        reference_set.build_table(camera)
        for reference_set, camera in zip(reference_sets, cameras, strict=True)
    ]
    targets = list(zip(reference_sets, tables, cameras, strict=True))
    geometries = [
        render_geometry(reference_set, table, camera.intrinsics.limit_pixel_count(GEOMETRY_PIXEL_COUNT))
        for reference_set, table, camera in targets
    ]
    inverse_depth, confidence, back_face = torch.stack(geometries, 1)
    covered = inverse_depth.sign()
    # Noisy normals leave specks in a back face, which would take the color of its front.
    back_face = erode_image(dilate_image(back_face, BACK_FACE_CLOSING_RADIUS), BACK_FACE_CLOSING_RADIUS)
    wide_back_face = dilate_image(erode_image(back_face, BACK_FACE_CLOSING_RADIUS), BACK_FACE_CLOSING_RADIUS)
    filled = inpaint_push_pull(inverse_depth, covered).clamp_(min=MIN_INVERSE_DEPTH)

    size = cameras[0].intrinsics.height, cameras[0].intrinsics.width
    measured = compute_threshold_mask(confidence, 0.5) * (1 - back_face)
    valid = compute_threshold_mask(confidence, (COMPLETED_DEPTH_CONFIDENCE + MIN_INPAINTED_CONFIDENCE) / 2)
    depth_mask, completed_mask, measured_mask, back_face_mask = (
        _upsample_mask(mask, size) for mask in (valid, covered - valid, measured, back_face)
    )
    color_depths = upsample_depth(
        torch.cat([smooth_depth(image) for image in filled.split(1)]), size
    ).reciprocal_()
    color_depths *= 1 - _upsample_mask(back_face - wide_back_face, size)  # Thin ones are left to inpainting.
    depth, max_confidence = 1 / upsample_depth(filled, size), (2 * confidence + 1 - valid).clamp_(max=1)
    views = []
    for index, (reference_set, table, camera) in enumerate(targets):
        blended = blend_reference_colors(reference_set, table, camera.intrinsics, color_depths[index])
        views.append(
            PartialView(
                camera,
                _shade_back_faces(blended.color, back_face_mask[index] * blended.color_mask),
                blended.color_mask,
                depth[index, None],
                depth_mask[index, None],
                completed_mask[index, None],
                measured_mask[index, None],
                back_face_mask[index, None],
                max_confidence[index, None],
                blended.parallax,
                blended.free_space_violation,
                compute_view_gain(reference_set, table, blended),
            )
        )
    return views


def compute_view_gain(
    reference_set: ReferenceSet, table: Tensor, blended: BlendedColor
) -> Float[Tensor, " 3"]:
    """Return the gain from the common exposure to that of the references that color most of the view."""
    fractions, gains = blended.reference_fractions, reference_set.gains[table[:, INDEX].long()]
    return (-(fractions @ gains.log()) / fractions.sum().clamp(min=1e-6)).exp()


def _shade_back_faces(color: Float[Tensor, "3 h w"], back_face_mask: Mask) -> Float[Tensor, "3 h w"]:
    """Replace what is on the front with a plain, darker average, as of the same material in shadow.

    Left as a hole, a large back face makes the denoiser overrule the measured surfaces around it.
    """
    sums = resize_by_matrices(torch.cat([color * back_face_mask, back_face_mask]), BACK_FACE_SHADE_SIZE)
    total, weight = resize_by_matrices(sums, color.shape[1:]).split(3)
    return torch.lerp(color, total * (BACK_FACE_BRIGHTNESS / (weight + 1e-6)), back_face_mask)


def _upsample_mask(mask: Mask, size: tuple[int, int]) -> Mask:
    return mask if mask.shape[1:] == size else compute_threshold_mask(resize_image(mask, size), 0.5)
