"""Completed views that guide later ones, and the merging of refilled regions into them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from core.geometry.camera import Camera
from core.image.resampling import resize_nearest
from core.rendering.reference_view import ReferenceView, prepare_reference
from core.structures.rendered_view import RenderedView
from core.structures.scene import RGBDFrame
from core.synthesis.chunking import find_nearest_cameras
from core.synthesis.types import ViewRequest


@dataclass(frozen=True, eq=False)
class GuideView:
    view: RenderedView  # with zero depth where it must not guide
    reference_ids: tuple[int, ...]  # every frame that contributed


def create_guide_views(view_requests: Sequence[ViewRequest]) -> list[GuideView]:
    guides = []
    for request in view_requests:
        if request.fixed_view and request.guides_others:
            view = request.fixed_view
            if request.refill_mask is not None:
                view = replace(
                    view, depth=view.depth * ~resize_nearest(request.refill_mask, view.depth.shape)
                )
            guides.append(GuideView(view, request.fixed_reference_ids))
    return guides


def find_nearest_guides(
    guides: Sequence[GuideView], cameras: Sequence[Camera], count: int
) -> list[GuideView]:
    guide_cameras = [guide.view.camera for guide in guides]
    return [guides[index] for index in find_nearest_cameras(guide_cameras, cameras, count)]


def convert_view_to_reference(view: RenderedView) -> ReferenceView:
    frame = RGBDFrame(view.color, view.camera, view.depth, view.camera, view.depth == 0, ~view.measured_mask)
    return prepare_reference(frame, view.depth.size, view.confidence)


def merge_refilled_view(request: ViewRequest, view: RenderedView) -> RenderedView:
    """Return `view` under the request's refill mask and its fixed view elsewhere, if it has those."""
    fixed_view = request.fixed_view
    if fixed_view is None or request.refill_mask is None:
        return view
    mask = resize_nearest(request.refill_mask, view.depth.shape)
    return RenderedView(
        view.camera,
        np.where(mask[..., None], view.color, fixed_view.color),
        np.where(mask, view.depth, fixed_view.depth),
        np.where(mask, view.measured_mask, fixed_view.measured_mask),
        np.where(mask, view.confidence, fixed_view.confidence),
    )
