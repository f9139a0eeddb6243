"""Compositing a partial view with the denoiser's prediction, at the camera's own size."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from core.geometry.projection import NEAR_PLANE_METERS
from core.image.filters import compute_threshold_mask, resize_image, resize_masked, upsample_depth
from core.io.limits import MAX_DEPTH_METERS
from core.models.denoiser_io import DENOISER_SIZE, Prediction
from core.models.refiner import PlaneDetail, RefinerInput
from core.rendering.depth_noise import PRIOR_DEPTH_NOISE
from core.rendering.partial_view import PartialView
from core.rendering.reference_view import GEOMETRY_PIXEL_COUNT
from core.structures.rendered_view import RenderedView
from core.synthesis.confidence import compute_confidence, estimate_depth_error
from core.synthesis.fusion_view import FusionResult, FusionView

if TYPE_CHECKING:
    from jaxtyping import Float

FUSION_ERROR_SCALE_METERS = 0.05  # Beyond this expected error, a pixel's weight in fusion falls.
# Novelty rises from 0 to 1 over this range of a view's mean parallax plus its fraction of holes.
MIN_NOVELTY_SCORE, MAX_NOVELTY_SCORE = 0.2, 0.3
# A pixel stays measured while its log depth and its mean color change by less than these.
MAX_MEASURED_DEPTH_CHANGE = 0.02
MAX_MEASURED_COLOR_CHANGE = 0.1


class _Composite(NamedTuple):
    color: Float[Tensor, "3 height width"]  # in the view's own exposure
    depth: Float[Tensor, "height width"]
    keep_weight: Float[Tensor, "height width"]  # how much of the color is the partial view's
    kept_depth_mask: Float[Tensor, "height width"]  # 1 where the depth is a reference's own


class UnrefinedView(NamedTuple):
    refiner_input: RefinerInput
    depth: Float[Tensor, "height width"]
    kept_depth_mask: Float[Tensor, "height width"]


class ViewCompositor:
    """Kept small, since a chunk holds one for every camera. Predictions are batches of one."""

    def __init__(
        self,
        partial_view: PartialView,
        plane_detail: PlaneDetail | None = None,
        depth_noise: float = PRIOR_DEPTH_NOISE,
    ) -> None:
        self.camera, self.gain = partial_view.camera, partial_view.gain
        mean_parallax = partial_view.parallax.sum() / partial_view.color_mask.sum().clamp(min=1)
        score = mean_parallax + 1 - partial_view.depth_mask.mean()
        self.novelty = ((score - MIN_NOVELTY_SCORE) / (MAX_NOVELTY_SCORE - MIN_NOVELTY_SCORE)).clamp(0, 1)
        self._color, self._log_depth = partial_view.color.half(), partial_view.depth.log()
        self._valid_mask = torch.cat([partial_view.color_mask, partial_view.depth_mask]).byte()
        self._measured_mask = partial_view.measured_mask.byte()
        self._max_confidence = partial_view.max_confidence
        self._parallax = resize_image(partial_view.parallax, DENOISER_SIZE)
        self._plane_detail, self._depth_noise = plane_detail, depth_noise

    def resize_partial_view(
        self, size: Sequence[int]
    ) -> tuple[Float[Tensor, "1 4 height width"], Float[Tensor, "1 2 height width"]]:
        """Return color with log depth, and the masks of the two."""
        color_mask, depth_mask = self._valid_mask.float().split(1)
        color, color_mask = resize_masked(self._color.float(), color_mask, size)
        rendered = torch.cat([color, resize_image(self._log_depth, size)])
        return rendered[None], torch.cat([color_mask, resize_image(depth_mask, size)])[None]

    def composite_partial_view(self) -> RenderedView:
        measured_mask = (self._measured_mask * self._valid_mask[:1])[0].float()
        color = self._color.float() * self.gain[:, None, None] * measured_mask
        return self._create_view(
            color, self._log_depth[0].exp() * measured_mask, measured_mask, measured_mask
        )

    def create_fusion_view(self, prediction: Prediction) -> FusionView:
        intrinsics = self.camera.intrinsics.limit_pixel_count(GEOMETRY_PIXEL_COUNT)
        color, depth, keep_weight, kept_depth_mask = self._composite(
            prediction, (intrinsics.height, intrinsics.width)
        )
        expected_error = estimate_depth_error(prediction.log_scale[0], depth, kept_depth_mask)
        depth_confidence = 1 - torch.exp(-FUSION_ERROR_SCALE_METERS / expected_error)
        camera = self.camera.with_intrinsics(intrinsics)
        return FusionView(camera, color, depth, depth_confidence, keep_weight, kept_depth_mask, self.novelty)

    def composite_prediction(
        self, prediction: Prediction, fusion: FusionResult | None = None
    ) -> UnrefinedView:
        size = self._log_depth.shape[1:]
        color, depth, keep_weight, kept_depth_mask = self._composite(prediction, size)
        if fusion:
            depth = torch.lerp(upsample_depth(fusion.depth[None], size)[0], depth, kept_depth_mask)
            color += resize_image(fusion.color_offset, size)
        log_depth = depth.log()[None, None]
        detail = (
            self._plane_detail.mask_by_depth(log_depth) if self._plane_detail else torch.zeros_like(log_depth)
        )
        inputs = RefinerInput(
            color[None],
            keep_weight[None, None],
            log_depth,
            detail,
            prediction.log_scale,
            self._parallax[None],
        )
        return UnrefinedView(inputs, depth, kept_depth_mask)

    def finish_view(self, view: UnrefinedView, refined_color: Tensor | None = None) -> RenderedView:
        inputs, depth, kept_depth_mask = view
        color, keep_weight = inputs.color[0], inputs.keep_weight[0, 0]
        measured_mask = self._measured_mask[0] * kept_depth_mask * compute_threshold_mask(keep_weight, 0.5)
        if refined_color is None:  # A refiner chooses the detail's gain itself.
            color = color * (1 + inputs.plane_detail[0] * (1 - keep_weight))
        else:
            change = (refined_color - color).abs_().mean(0)
            measured_mask *= 1 - compute_threshold_mask(change, MAX_MEASURED_COLOR_CHANGE)
            color = refined_color
        confidence = compute_confidence(
            estimate_depth_error(inputs.log_scale[0], depth, kept_depth_mask), self._depth_noise
        )
        confidence = confidence.minimum(resize_image(self._max_confidence, depth.shape)[0])
        return self._create_view(color, depth, measured_mask, confidence)

    def _composite(self, prediction: Prediction, size: Sequence[int]) -> _Composite:
        rendered, valid_mask = self.resize_partial_view(size)
        keep_weights = prediction.compute_keep_weights(valid_mask)[0]
        color, log_depth = torch.lerp(
            resize_image(prediction.rgbd[0], size), rendered[0], keep_weights
        ).split(3)
        is_unchanged = 1 - compute_threshold_mask(
            (log_depth - rendered[0, 3:]).abs_(), MAX_MEASURED_DEPTH_CHANGE
        )
        return _Composite(
            color.mul_(self.gain[:, None, None]).clamp_(0, 1),
            log_depth[0].exp().clamp_(NEAR_PLANE_METERS, MAX_DEPTH_METERS),
            keep_weights[0],
            (is_unchanged * compute_threshold_mask(resize_image(self._measured_mask.float(), size), 0.5))[0],
        )

    def _create_view(
        self, color: Tensor, depth: Tensor, measured_mask: Tensor, confidence: Tensor
    ) -> RenderedView:
        color = torch.stack(color.mul_(255).round_().clamp_(0, 255).byte().unbind(), 2)
        return RenderedView(
            self.camera, *(image.cpu().numpy() for image in (color, depth, measured_mask.bool(), confidence))
        )


def stack_exposure_gains(compositors: Sequence[ViewCompositor]) -> Float[Tensor, "view 4 1 1"]:
    """Return the factors that bring a batch of their RGB-D images each to its own exposure."""
    return F.pad(torch.stack([compositor.gain for compositor in compositors]), (0, 1), value=1)[
        ..., None, None
    ]
