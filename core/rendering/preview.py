"""The live preview: only the measured pixels of a view, so that nothing needs to be filled."""

import numpy as np
import torch

from core.geometry.camera import Camera
from core.image.filters import upsample_depth
from core.rendering.depth_rendering import render_geometry, smooth_depth
from core.rendering.partial_view import compute_view_gain
from core.rendering.reference_set import COARSE_STRIDE, ReferenceSet
from core.rendering.reference_view import GEOMETRY_PIXEL_COUNT
from core.rendering.view_blending import blend_reference_colors
from core.runtime.kernels import Array, Task, inner_range, kernel, outer_range, to_index
from core.structures.rendered_view import RenderedView


def render_preview(reference_set: ReferenceSet, camera: Camera, coarse: bool = False) -> RenderedView:
    """`coarse` renders depth at half the resolution, for a camera that is being dragged."""
    intrinsics, stride = camera.intrinsics, COARSE_STRIDE if coarse else 1
    size = intrinsics.height, intrinsics.width
    table = reference_set.build_table(camera)
    geometry = render_geometry(
        reference_set, table, intrinsics.limit_pixel_count(GEOMETRY_PIXEL_COUNT // stride**2), coarse
    )
    inverse_depth, confidence, back_face = geometry.split(1)
    inverse_depth = inverse_depth * (confidence - back_face).relu_().round_()
    inverse_depth = upsample_depth(inverse_depth if coarse else smooth_depth(inverse_depth), size)[0]
    depth = inverse_depth.reciprocal().nan_to_num_(posinf=0)
    blended = blend_reference_colors(reference_set, table, intrinsics, depth)

    color = torch.empty(*size, 3, dtype=torch.uint8, device=depth.device)
    gain = compute_view_gain(reference_set, table, blended)
    _quantize_preview.launch(size, blended.color, blended.color_mask, gain, color, depth)
    host_depth = depth.cpu().numpy()
    measured_mask = host_depth > 0
    return RenderedView(
        camera, color.cpu().numpy(), host_depth, measured_mask, measured_mask.astype(np.float32)
    )


@kernel
def _quantize_preview(
    task: Task, color: Array, color_mask: Array, gain: Array, output: Array, depth: Array
) -> None:
    """Write 8-bit color in the view's exposure, and clear `depth` where there is no color."""
    for row in outer_range(task, depth.shape[0]):
        for column in inner_range(depth.shape[1]):
            depth[row, column] *= color_mask[0, row, column]
            for channel in range(3):
                output[row, column, channel] = to_index(
                    min(color[channel, row, column] * gain[channel], 1.0) * 255.0 + 0.5
                )
