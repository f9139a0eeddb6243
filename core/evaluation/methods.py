"""The methods that `evaluate` compares, behind one interface."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch

from core.baselines.registry import BASELINE_NAMES
from core.evaluation.method_specs import MethodSpec
from core.geometry.camera import Camera
from core.image.filters import inpaint_push_pull
from core.models.serialization import load_denoiser
from core.rendering.partial_view import render_partial_view
from core.rendering.reference_set import ReferenceSet
from core.runtime.device import select_device
from core.runtime.open3d_loader import load_open3d
from core.structures.rendered_view import RenderedView
from core.structures.scene import Scene
from core.synthesis.config import PRESET_NAMES, CompletionSettings, PipelineConfig
from core.synthesis.frame_source import FrameSource
from core.synthesis.loader import create_engine
from core.synthesis.target_loading import TargetLoader
from core.synthesis.types import NO_MASKS, CompletionRequest, collect_views


@dataclass(frozen=True)
class Method:
    label: str
    # Takes a scene that holds only the reference frames, and the target cameras.
    complete_views: Callable[[Scene, Sequence[Camera]], list[RenderedView]]
    predicts_confidence: bool = False


def create_method(spec: MethodSpec, settings: CompletionSettings) -> Method:
    """Weights and libraries are loaded here, so that an error precedes the first scene."""
    if spec.name in PRESET_NAMES:
        settings = replace(settings, preset=spec.name, weights=spec.weights or settings.weights)
        if settings.weights:
            load_denoiser(settings.weights, torch.device("cpu"))
        return create_engine_method(spec.label, settings)
    if spec.name in BASELINE_NAMES and spec.weights:
        from core.baselines.inference import complete_view
        from core.baselines.serialization import load_baseline

        network = load_baseline(spec.name, spec.weights, select_device(settings.device))
        return _create_inpainting_method(
            spec.label, _render_network_inputs, partial(complete_view, network), settings
        )
    if spec.name.startswith("open3d"):
        load_open3d(f"the method {spec.name}")
        from core.evaluation.open3d_methods import complete_by_fusion, complete_by_projection

        return Method(
            spec.label, complete_by_fusion if spec.name == "open3d-fusion" else complete_by_projection
        )
    if spec.name == "classical":
        return _create_inpainting_method(spec.label, render_partial_views, _fill_holes, settings)
    return Method(spec.label, partial(render_partial_views, settings=settings))


def create_engine_method(
    label: str, settings: CompletionSettings, config: PipelineConfig | None = None
) -> Method:
    """`config` overrides the preset of `settings`, for ablations."""

    def complete_views(scene: Scene, cameras: Sequence[Camera]) -> list[RenderedView]:
        return collect_views(
            create_engine(scene).complete(CompletionRequest.from_cameras(cameras, settings), config)
        )

    return Method(label, complete_views, predicts_confidence=True)


def render_partial_views(
    scene: Scene, cameras: Sequence[Camera], settings: CompletionSettings
) -> list[RenderedView]:
    engine = create_engine(scene)
    return [engine.render_preview(camera, settings) for camera in cameras]


def load_reference_sets(
    scene: Scene, cameras: Sequence[Camera], settings: CompletionSettings
) -> Iterator[ReferenceSet]:
    """Yield the references that the engine renders each of `cameras` from."""
    loader, device = TargetLoader(FrameSource(scene)), select_device(settings.device)
    for camera in cameras:
        frame_ids = loader.frames.select_frames(camera, settings, NO_MASKS)
        yield loader.load_target(camera, frame_ids, NO_MASKS, device).reference_set


def _render_network_inputs(
    scene: Scene, cameras: Sequence[Camera], settings: CompletionSettings
) -> list[RenderedView]:
    """Render partial views as for training. Unlike previews, they have color where only depth is missing."""
    views = []
    for camera, reference_set in zip(cameras, load_reference_sets(scene, cameras, settings), strict=True):
        rendered = render_partial_view(reference_set, camera)
        color = (255 * rendered.color.permute(1, 2, 0) * rendered.gain).round().clamp(0, 255).byte()
        depth, color_mask = (rendered.depth * rendered.depth_mask)[0], rendered.color_mask[0]
        views.append(
            RenderedView(
                camera, *(image.cpu().numpy() for image in (color, depth, color_mask > 0, color_mask))
            )
        )
    return views


def _create_inpainting_method(
    label: str,
    render_views: Callable[[Scene, Sequence[Camera], CompletionSettings], list[RenderedView]],
    inpaint_view: Callable[[RenderedView], RenderedView],
    settings: CompletionSettings,
) -> Method:
    return Method(
        label, lambda scene, cameras: list(map(inpaint_view, render_views(scene, cameras, settings)))
    )


def _fill_holes(view: RenderedView) -> RenderedView:
    """Interpolate color and inverse depth by push-pull."""
    image = torch.tensor(np.dstack([view.color, 1 / np.maximum(view.depth, 1e-3)])).permute(2, 0, 1)
    valid_mask = torch.tensor(view.measured_mask)[None].float()
    filled = inpaint_push_pull(image * valid_mask, valid_mask).permute(1, 2, 0).numpy()
    depth = np.divide(1, filled[..., 3], out=np.zeros_like(view.depth), where=filled[..., 3] > 0)
    return replace(view, color=filled[..., :3].round().astype(np.uint8), depth=depth)
