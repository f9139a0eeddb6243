"""Partial views of the analytic room with their ground truth, for the baselines' tests."""

from dataclasses import replace

import numpy as np
import torch

from core.baselines.network import RGBDBatch
from tests.support.analytic_scene import INTRINSICS, create_camera, render_frame

HOLE = np.s_[..., 20:60, 50:90]


def create_rgbd_batches(eyes=((1, 1, 1.5), (3, 1.2, 1.2))):
    """Return the partial views, which lack the pixels in `HOLE`, and the complete ones."""
    intrinsics = INTRINSICS.resize(128, 96)
    frames = [render_frame(create_camera(eye, intrinsics=intrinsics)) for eye in eyes]
    color = torch.tensor(np.stack([frame.color for frame in frames])).permute(0, 3, 1, 2) / 255
    depth = torch.tensor(np.stack([frame.depth for frame in frames]), dtype=torch.float32)[:, None]
    pinholes = torch.tensor([[intrinsics.fx, intrinsics.fy, intrinsics.cx, intrinsics.cy]] * len(eyes))
    target = RGBDBatch(color, torch.ones_like(depth), depth, torch.ones_like(depth), pinholes)
    mask = torch.ones_like(depth)
    mask[HOLE] = 0
    return replace(target, color=color * mask, color_mask=mask, depth=depth * mask, depth_mask=mask), target
