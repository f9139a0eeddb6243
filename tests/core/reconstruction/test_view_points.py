import numpy as np
from numpy.testing import assert_array_equal

from core.geometry.camera import Camera
from core.geometry.intrinsics import Intrinsics
from core.reconstruction.view_points import unproject_views
from core.structures.point_cloud import INPAINTED_VIEW_ID, MEASURED_VIEW_ID
from core.structures.rendered_view import RenderedView


def test_unproject_views_labels_inpainted_points():
    camera, depth = Camera(Intrinsics(80, 60, 70, 75, 35, 31), np.eye(4)), np.ones((60, 80), np.float32)
    measured_mask = np.indices((60, 80))[1] < 35
    view = RenderedView(camera, np.zeros((60, 80, 3), np.uint8), depth, measured_mask, depth)

    cloud = unproject_views([view], 10**6)

    assert len(cloud) == 80 * 60
    assert_array_equal(
        cloud.frame_ids, np.where(cloud.positions[:, 0] < 0, MEASURED_VIEW_ID, INPAINTED_VIEW_ID)
    )
