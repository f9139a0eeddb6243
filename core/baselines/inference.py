"""Completing a partial view with a trained baseline."""

from dataclasses import replace

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from core.baselines.network import BaselineNetwork, RGBDBatch
from core.structures.rendered_view import RenderedView

MIN_INPUT_SIDE = 128  # Smaller views are padded with holes, so that no U-Net level is empty.


def complete_view(network: BaselineNetwork, partial: RenderedView) -> RenderedView:
    """Fill the holes of `partial`. Its mask and confidence are unchanged: baselines predict no confidence."""
    device, intrinsics = next(network.parameters()).device, partial.camera.intrinsics
    height, width = partial.depth.shape

    def convert_image(image: np.ndarray) -> Tensor:
        tensor = torch.tensor(np.atleast_3d(image), dtype=torch.float32, device=device).permute(2, 0, 1)
        return F.pad(tensor[None], (0, max(0, MIN_INPUT_SIDE - width), 0, max(0, MIN_INPUT_SIDE - height)))

    color_mask, depth_mask = convert_image(partial.measured_mask), convert_image(partial.depth > 0)
    pinholes = color_mask.new_tensor([[intrinsics.fx, intrinsics.fy, intrinsics.cx, intrinsics.cy]])
    color = convert_image(partial.color) / 255 * color_mask
    color, depth = network.complete(
        RGBDBatch(color, color_mask, convert_image(partial.depth), depth_mask, pinholes)
    )
    return replace(
        partial,
        color=(255 * color[0, :, :height, :width]).round().byte().permute(1, 2, 0).contiguous().cpu().numpy(),
        depth=depth[0, 0, :height, :width].contiguous().cpu().numpy(),
    )
