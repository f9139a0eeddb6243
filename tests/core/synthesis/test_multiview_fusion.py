import numpy as np
import torch
from torch.testing import assert_close

from core.progress import run_to_completion
from core.structures.rendered_view import RenderedView
from core.synthesis.config import FusionConfig
from core.synthesis.fusion_view import FusionView
from core.synthesis.multiview_fusion import fuse_views
from tests.support.analytic_scene import create_camera, render_frame

CAMERAS = [create_camera((x, 0.8, 1.5)) for x in (2.0, 2.3, 2.6)]
PATCH = slice(15, 35), slice(60, 100)  # on the far wall


def create_view(camera, is_measured=False, is_corrupted=False):
    frame = render_frame(camera)
    color, depth = (torch.tensor(frame.color).permute(2, 0, 1) / 255).contiguous(), torch.tensor(frame.depth)
    if is_corrupted:
        depth[PATCH] *= 0.9
        color[:, *PATCH] += 0.15
    masks = [torch.full_like(depth, value) for value in (0.5, is_measured, is_measured)]
    return FusionView(camera, color, depth, *masks, novelty=torch.tensor(1.0))


def fuse(views, fixed_views=()):
    return run_to_completion(fuse_views(views, fixed_views, FusionConfig()))


def test_fuse_views_corrects_minority_view():
    views = [create_view(camera, is_corrupted=index == 1) for index, camera in enumerate(CAMERAS)]
    results, expected = fuse(views), create_view(CAMERAS[1])
    assert (results[1].depth / expected.depth - 1)[PATCH].abs().max() < 0.01
    # Colors converge to their mean.
    assert (views[1].color + results[1].color_offset - expected.color)[:, *PATCH].abs().mean() < 0.06
    assert (results[0].depth / views[0].depth - 1).abs().quantile(0.97) < 0.01


def test_fuse_views_keeps_measured_depth():
    views = [create_view(CAMERAS[0]), create_view(CAMERAS[1], True, True), create_view(CAMERAS[2])]
    assert torch.equal(fuse(views)[1].depth, views[1].depth)


def test_fuse_views_follows_fixed_view():
    frame = render_frame(CAMERAS[0])
    fixed_view = RenderedView(
        CAMERAS[0], frame.color, frame.depth, frame.depth < 0, np.zeros_like(frame.depth)
    )
    view, expected = create_view(CAMERAS[1], is_corrupted=True), create_view(CAMERAS[1])
    (result,) = fuse([view], [fixed_view])
    assert (result.depth / expected.depth - 1)[PATCH].abs().max() < 0.01
    assert (view.color + result.color_offset - expected.color)[:, *PATCH].abs().mean() < 0.02


def test_fuse_views_does_not_modify_inputs():
    views = [create_view(CAMERAS[0]), create_view(CAMERAS[1], is_corrupted=True)]
    fuse(views)
    expected = create_view(CAMERAS[1], is_corrupted=True)
    assert_close((views[1].color, views[1].depth), (expected.color, expected.depth), rtol=0, atol=0)
