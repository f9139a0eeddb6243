"""The image of a virtual camera in the selected stage and layer."""

import numpy as np

from core.project.model import VirtualCamera
from viewer.models.results import ResultStage
from viewer.models.state import AppState
from viewer.models.viewport import Layer
from viewer.presentation.layer_rendering import (
    ERROR_SCALES,
    FIXED_SCALES,
    ColorScale,
    compute_depth_scale,
    render_layer,
)


def compute_color_scale(state: AppState) -> ColorScale | None:
    """Return the selected layer's scale, which all cameras share, or None for a color layer."""
    if (layer := state.viewport.layer.value) is Layer.DEPTH:
        return compute_depth_scale(
            view.depth for view in map(state.results.get_view, state.project.cameras) if view
        )
    return FIXED_SCALES.get(layer)


def render_camera_image(
    state: AppState,
    camera: VirtualCamera,
    stage: ResultStage,
    color_scale: ColorScale | None,
    max_pixel_count: int | None = None,
) -> np.ndarray | str:
    """Return the selected layer of `camera` at `stage`, or the reason why it is unavailable."""
    results, layer = state.results, state.viewport.layer.value
    view, ground_truth = results.get_view(camera, stage), results.get_view(camera, ResultStage.GROUND_TRUTH)
    if ground_truth is None and (stage is ResultStage.GROUND_TRUTH or layer in ERROR_SCALES):
        return (
            "Only a camera at a scan frame has ground truth"
            if camera.source_frame_id is None
            else "Not evaluated yet"
        )
    if view is None:
        preview = results.previews.value.get(camera.id)
        return preview.error_message if preview else "No preview yet"
    inconsistency_mask = None
    if (
        layer is Layer.INCONSISTENCY
        and (inconsistency_mask := results.inconsistency_masks.value.get(view)) is None
    ):
        return "Only initial and completed views are compared"
    return render_layer(view, layer, color_scale, ground_truth, inconsistency_mask, max_pixel_count)
