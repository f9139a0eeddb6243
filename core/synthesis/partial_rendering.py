"""The pipeline's first stage: rendering the references into each camera."""

from __future__ import annotations

from collections.abc import Generator, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from core.errors import InputError
from core.geometry.camera import Camera
from core.models.denoiser_io import DENOISER_SIZE, DenoiserInput
from core.rendering.partial_view import render_partial_view, render_partial_views
from core.rendering.reference_set import ReferenceSet
from core.rendering.reference_view import ReferenceView
from core.synthesis.compositing import ViewCompositor
from core.synthesis.input_builder import build_denoiser_input, build_plane_detail
from core.synthesis.objectives.factory import ObjectiveConfig, ReferenceData, extract_reference_data

MIN_COVERAGE = 0.01  # A view with less coverage is rejected.
MIN_COVERAGE_WITHOUT_WARNING = 0.3
MAX_DENOISER_ASPECT_RATIO = 3


@dataclass(frozen=True, eq=False)
class RenderTarget:
    """A camera, and what to render it from."""

    camera: Camera
    references: Mapping[Hashable, ReferenceView]  # by frame ID, or by the completed view that it came from
    reference_set: ReferenceSet  # of those references, in the same order


@dataclass(frozen=True, eq=False)
class PartialViewBatch:
    compositors: tuple[ViewCompositor, ...]
    denoiser_input: DenoiserInput
    reference_data: tuple[ReferenceData, ...]  # for the objective
    coverages: tuple[float, ...]  # the fraction of each view that has a depth


def render_targets(
    target_batches: Iterable[Sequence[RenderTarget]],
    denoiser_size: tuple[int, int],
    objective: ObjectiveConfig | None,
    with_plane_detail: bool = False,
) -> Generator[int, None, PartialViewBatch]:
    """Yield the number of views rendered so far. No batch's references are kept after its turn."""
    compositors: list[ViewCompositor] = []
    denoiser_inputs: list[Tensor] = []
    coverages: list[Tensor] = []
    reference_data: dict[Hashable, ReferenceData] = {}
    for targets in target_batches:
        reference_sets = [target.reference_set for target in targets]
        partial_views = render_partial_views(reference_sets, [target.camera for target in targets])
        denoiser_inputs.append(build_denoiser_input(partial_views, reference_sets, denoiser_size))
        for target, partial_view, packed_input in zip(
            targets, partial_views, denoiser_inputs[-1], strict=True
        ):
            reference_set = target.reference_set
            plane_detail = (
                build_plane_detail(partial_view, reference_set, packed_input) if with_plane_detail else None
            )
            compositors.append(ViewCompositor(partial_view, plane_detail, reference_set.analysis.depth_noise))
            coverages.append(partial_view.depth_mask.mean())
            for key, reference in target.references.items():
                if objective and key not in reference_data:
                    reference_data[key] = extract_reference_data(
                        objective, reference, denoiser_size, reference_set.device
                    )
        yield len(compositors)
    return PartialViewBatch(
        tuple(compositors),
        DenoiserInput(torch.cat(denoiser_inputs)),
        tuple(reference_data.values()),
        tuple(torch.stack(coverages).tolist()),
    )


def measure_coverage(target: RenderTarget) -> float:
    return float(render_partial_view(target.reference_set, target.camera).depth_mask.mean())


def check_coverage(view_name: str, coverage: float) -> str:
    """Raise an error for a view that cannot be completed. Return a warning message, or ""."""
    if coverage < MIN_COVERAGE:
        raise InputError(
            f"{view_name} has under {MIN_COVERAGE:.0%} reference coverage: rotate it toward the scan, "
            "and check that its pose is in the scan's world frame"
        )
    if coverage < MIN_COVERAGE_WITHOUT_WARNING:
        return f"the scan covers only {coverage:.0%} of {view_name}: the rest is inpainted"
    return ""


def compute_denoiser_size(cameras: Sequence[Camera]) -> tuple[int, int]:
    """Return an even (height, width) with the denoiser's pixel count and the cameras' median aspect ratio."""
    aspect_ratios = [camera.intrinsics.width / camera.intrinsics.height for camera in cameras]
    aspect_ratio = np.median(aspect_ratios).clip(1 / MAX_DENOISER_ASPECT_RATIO, MAX_DENOISER_ASPECT_RATIO)
    height = (DENOISER_SIZE[0] * DENOISER_SIZE[1] / aspect_ratio) ** 0.5
    return 2 * round(height / 2), 2 * round(height * aspect_ratio / 2)
