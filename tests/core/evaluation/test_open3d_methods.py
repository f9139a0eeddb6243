import numpy as np
import pytest

from core.evaluation import open3d_methods
from tests.support.analytic_scene import create_camera, create_scene, render_frame


@pytest.mark.parametrize(
    "complete_views", [open3d_methods.complete_by_projection, open3d_methods.complete_by_fusion]
)
def test_open3d_methods_reproduce_novel_view(complete_views, monkeypatch):
    monkeypatch.setattr(open3d_methods, "FRAME_BATCH_SIZE", 1)
    monkeypatch.setattr(open3d_methods, "TSDF_VOXEL_METERS", 0.03)
    scene, camera = create_scene([create_camera((x, 1, 1.5)) for x in (1.5, 2.5)]), create_camera((2, 1, 1.5))
    expected = render_frame(camera)

    (view,) = complete_views(scene, [camera])

    assert view.measured_fraction > 0.8
    assert np.median(np.abs(view.depth - expected.depth)) < 0.02
    assert np.median(np.abs(view.color.astype(int) - expected.color)) < 4
