"""Training samples: a view's network inputs, computed as during inference, with its ground truth."""

from collections.abc import Iterator

import cv2
import torch
from torch import Tensor

from core.image.filters import resize_image
from core.image.resampling import resample_to_intrinsics
from core.models.denoiser_io import DENOISER_SIZE, DenoiserInput
from core.rendering.depth_filters import downsample_depth
from core.rendering.partial_view import render_partial_view
from core.rendering.reference_set import ReferenceSet
from core.rendering.reference_view import get_pinhole
from core.synthesis.input_builder import build_denoiser_input, build_plane_detail
from core.training.batch import COLOR_RANGE, DETAIL_ZERO_LEVEL, Sample
from core.training.sources import Example

FINE_HEIGHT, FINE_WIDTH = 2 * DENOISER_SIZE[0], 2 * DENOISER_SIZE[1]


def generate_samples(example: Example, min_coverage: float) -> Iterator[Sample]:
    """Yield a sample for each target of which the references cover at least `min_coverage`."""
    if not example.references:
        return
    reference_set = ReferenceSet(example.references, torch.device("cpu"))
    for target in example.targets:
        intrinsics = target.color_camera.intrinsics.resize(FINE_WIDTH, FINE_HEIGHT)
        camera = target.color_camera.with_intrinsics(intrinsics)
        partial_view = render_partial_view(reference_set, camera)
        if partial_view.measured_mask.mean() < min_coverage:
            continue
        packed_input = build_denoiser_input([partial_view], [reference_set])[0]
        inputs = DenoiserInput(packed_input[None])

        depth = resample_to_intrinsics(target.depth, target.depth_camera.intrinsics, intrinsics)
        true_depth = torch.from_numpy(downsample_depth(depth, DENOISER_SIZE))[None]
        true_log_depth = true_depth.clamp(min=1e-2).log()
        color = cv2.resize(target.color, (FINE_WIDTH, FINE_HEIGHT), interpolation=cv2.INTER_AREA)
        true_color = _match_exposure(torch.from_numpy(color).permute(2, 0, 1) / 255, true_log_depth, inputs)

        plane_detail = build_plane_detail(partial_view, reference_set, packed_input)
        detail = plane_detail.detail[0] if plane_detail else torch.zeros_like(partial_view.color_mask)
        fine_channels = [
            partial_view.color * (255 / COLOR_RANGE),
            partial_view.color_mask,
            true_color * (255 / COLOR_RANGE),
            (detail + 1) * DETAIL_ZERO_LEVEL,
        ]
        coarse_channels = torch.cat([packed_input, true_log_depth, true_depth.sign()]).half()
        if coarse_channels.isfinite().all():
            yield Sample(
                coarse_channels,
                torch.cat(fine_channels).round_().clamp_(0, 255).byte(),
                torch.tensor(get_pinhole(intrinsics)),
            )


def _match_exposure(true_color: Tensor, true_log_depth: Tensor, inputs: DenoiserInput) -> Tensor:
    """Scale `true_color` to the partial view's exposure, since the target's cannot be predicted."""
    color, log_depth = inputs.rendered[0].split(3)
    shared_mask = ((log_depth - true_log_depth).abs() < 0.03) * inputs.valid_mask[0, :1]
    expected, actual = (
        (image * shared_mask).sum((1, 2), keepdim=True) + 10
        for image in (color, resize_image(true_color, DENOISER_SIZE))
    )
    return true_color * (expected / actual)
