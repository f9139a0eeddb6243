import numpy as np
from numpy.testing import assert_array_equal

from core.structures.rendered_view import RenderedView
from core.synthesis import view_resampling
from core.synthesis.view_resampling import downsample_view, upsample_view
from tests.support.analytic_scene import render_frame
from tests.support.completion import CAMERAS, compute_depth_errors


def create_view(camera):
    frame = render_frame(camera)
    return RenderedView(camera, frame.color, frame.depth, frame.depth < 3, np.ones_like(frame.depth))


def test_upsample_view_interpolates_no_depth_across_edges(monkeypatch):
    monkeypatch.setattr(view_resampling, "TILE_PIXEL_COUNT", 5000)
    view = create_view(CAMERAS[0])
    view.depth[:] = np.where(view.measured_mask, 1, 2)
    actual = upsample_view(view, CAMERAS[0].with_intrinsics(CAMERAS[0].intrinsics.scale(2.5)))
    assert_array_equal(actual.depth, np.where(actual.measured_mask, 1, 2))


def test_upsample_view_matches_ground_truth():
    camera = CAMERAS[0].with_intrinsics(CAMERAS[0].intrinsics.scale(3))
    actual = upsample_view(create_view(CAMERAS[0]), camera)
    assert np.median(compute_depth_errors(actual)) < 1e-3
    assert np.abs(actual.color.astype(int) - render_frame(camera).color).mean() < 1


def test_downsample_view_keeps_field_of_view():
    actual = downsample_view(create_view(CAMERAS[0]), 80 * 60)
    assert actual.color.shape == (60, 80, 3)
    assert np.median(compute_depth_errors(actual)) < 0.02
