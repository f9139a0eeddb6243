"""The paper's objective as written: equations 3 to 6, every term with a weight of one."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from core.geometry.camera import Camera
from core.image.filters import blur_image, resize_image
from core.models.denoiser_io import decode_outputs
from core.rendering.point_splatting import cull_to_frustum, splat_points
from core.rendering.projection import compute_relative_pose, unproject_depth
from core.synthesis.compositing import ViewCompositor, stack_exposure_gains
from core.synthesis.config import PaperObjectiveConfig
from core.synthesis.latent_optimization import LatentViews, add_output_offsets
from core.synthesis.objectives.losses import (
    FeatureExtractor,
    compute_gram_matrices,
    compute_pseudo_huber,
    compute_total_variation,
)
from core.synthesis.objectives.reference_data import ReferenceCloud

if TYPE_CHECKING:
    from jaxtyping import Float

PYRAMID_LEVEL_COUNT = 6


def get_paper_size(denoiser_size: Sequence[int]) -> tuple[int, ...]:
    """Return the (height, width) of this objective's images: the paper's 240 x 320 for a 4:3 camera."""
    return tuple(2 * length for length in denoiser_size)


class PaperObjective:
    """Its views have six channels: RGB, then XYZ in the view's own camera frame."""

    def __init__(
        self,
        latents: LatentViews,
        compositors: Sequence[ViewCompositor],
        references: Sequence[ReferenceCloud],
        extract_style_features: FeatureExtractor,
        config: PaperObjectiveConfig,
    ) -> None:
        self._latents, self._config = latents, config
        self._compute_gram_matrices = functools.partial(compute_gram_matrices, extract_style_features)
        height, width = size = get_paper_size(latents.inputs.packed.shape[2:])
        self._cameras = [
            compositor.camera.with_intrinsics(compositor.camera.intrinsics.resize(width, height))
            for compositor in compositors
        ]
        partial_views = [compositor.resize_partial_view(size) for compositor in compositors]
        self._rendered, self._valid_mask = map(torch.cat, zip(*partial_views, strict=True))
        self._exposure_gains = stack_exposure_gains(compositors)
        self._partial_views = self._convert_to_rgbxyz(self._rendered)
        self._initial_views = self._decode_views(latents.initial_outputs)
        device = self._rendered.device
        self._view_poses = _stack_relative_poses(self._cameras, self._cameras, device)
        reference_poses = _stack_relative_poses([cloud.camera for cloud in references], self._cameras, device)
        self._reference_points = [
            torch.cat(
                [
                    _transform_points(_cull_points(cloud.points, pose, camera), pose)
                    for cloud, pose in zip(references, poses, strict=True)
                ],
                1,
            )
            for camera, poses in zip(self._cameras, reference_poses, strict=True)
        ]
        gram_matrices = [self._compute_gram_matrices(cloud.color[None]) for cloud in references]
        self._reference_gram_matrices = torch.stack(gram_matrices).mean(0)

    def compute_views(self, output_offsets: Tensor) -> Float[Tensor, "view 6 height width"]:
        return self._decode_views(add_output_offsets(self._latents.initial_outputs, output_offsets))

    def iterate_loss_terms(self, views: Float[Tensor, "view 6 height width"]) -> Iterator[Tensor]:
        for index in range(len(views)):
            yield self._compute_reprojection_loss(index, views.unbind())
        yield self._compute_style_loss(views[:, :3]) + compute_total_variation(views[:, :3])
        partial_view_loss = compute_pseudo_huber(views - self._partial_views) * self._valid_mask.amin(1, True)
        yield partial_view_loss.sum() + compute_pseudo_huber(views - self._initial_views).sum()

    def _decode_views(self, outputs: Tensor) -> Float[Tensor, "view 6 height width"]:
        prediction = decode_outputs(outputs, self._latents.inputs)
        return self._convert_to_rgbxyz(prediction.composite_over(self._rendered, self._valid_mask))

    def _convert_to_rgbxyz(self, rgbd: Float[Tensor, "view 4 height width"]) -> Tensor:
        color, log_depths = (rgbd * self._exposure_gains).split([3, 1], 1)
        points = [
            unproject_depth(log_depth[0].exp(), camera.intrinsics)
            for log_depth, camera in zip(log_depths, self._cameras, strict=True)
        ]
        return torch.cat([color, torch.stack(points)], 1)

    def _compute_style_loss(self, color: Float[Tensor, "view 3 height width"]) -> Tensor:
        """Equation 4."""
        if len(color) <= self._config.max_stored_activation_count:
            gram_matrices = list(map(self._compute_gram_matrices, color.split(1)))
        else:
            gram_matrices = [
                checkpoint(self._compute_gram_matrices, image, use_reentrant=False)
                for image in color.split(1)
            ]
        return (torch.stack(gram_matrices).mean(0) - self._reference_gram_matrices).abs().sum()

    def _compute_reprojection_loss(self, index: int, views: Sequence[Tensor]) -> Tensor:
        """Equation 3: one view against the contextual render of all other views and the references."""
        camera = self._cameras[index]
        view_points = []
        for source_index, (view, pose) in enumerate(zip(views, self._view_poses[index], strict=True)):
            if source_index != index:
                # Culling saves time on a CPU, but would make a GPU synchronize.
                points = _cull_points(view.flatten(1), pose, camera) if view.is_cpu else view.flatten(1)
                view_points.append(_transform_points(points, pose))
        points = torch.cat([self._reference_points[index], *view_points], 1)
        contextual_render, coverage_mask = splat_points(points[3:], points, camera.intrinsics)
        coverage = coverage_mask[None]
        difference = (views[index] - contextual_render) * coverage
        loss = coverage.new_zeros(())
        for _ in range(PYRAMID_LEVEL_COUNT):
            loss = loss + (compute_pseudo_huber(difference / coverage.clamp(min=1e-6)) * coverage).sum()
            size = tuple((length + 1) // 2 for length in coverage.shape[1:])
            difference, coverage = (resize_image(blur_image(image), size) for image in (difference, coverage))
        return loss


def _stack_relative_poses(
    sources: Sequence[Camera], targets: Sequence[Camera], device: torch.device
) -> Float[Tensor, "target source 3 4"]:
    poses = [[compute_relative_pose(source, target)[:3] for source in sources] for target in targets]
    return torch.tensor(np.array(poses), dtype=torch.float32, device=device)


def _transform_points(points: Float[Tensor, "6 point"], pose: Float[Tensor, "3 4"]) -> Tensor:
    colors, positions = points.split(3)
    return torch.cat([colors, torch.addmm(pose[:, 3:], pose[:, :3], positions)])


def _cull_points(points: Float[Tensor, "6 point"], pose: Float[Tensor, "3 4"], camera: Camera) -> Tensor:
    """Return the `points` that `pose` moves into the frustum of `camera`."""
    positions = torch.addmm(pose[:, 3:], pose[:, :3], points[3:].detach())
    return points.index_select(1, cull_to_frustum(positions, camera.intrinsics))
