import numpy as np
import pytest

from core.planning.visibility import (
    BACKFACE_WARNING,
    INSIDE_GEOMETRY_WARNING,
    LOW_COVERAGE_WARNING,
    find_best_view,
    get_placement_warning,
)
from core.structures.point_cloud import PointCloud, concatenate_point_clouds
from tests.support.reconstructed_room import INTRINSICS, create_camera, create_scene, get_reconstruction


def test_get_placement_warning_accepts_scan_cameras():
    cloud = get_reconstruction()[0].sparse

    assert {get_placement_warning(camera, cloud) for camera in create_scene().cameras.values()} == {""}


@pytest.mark.parametrize(
    ("position", "target", "expected"),
    [((2.5, -1.2, 1.2), (2.5, 2, 1), BACKFACE_WARNING), ((2.5, -2, 1.2), (2.5, -9, 1), LOW_COVERAGE_WARNING)],
)
def test_get_placement_warning_reports_camera_outside_room(position, target, expected):
    assert get_placement_warning(create_camera(position, target), get_reconstruction()[0].sparse) == expected


def test_get_placement_warning_reports_camera_inside_box():
    points = np.random.default_rng(0).uniform(-1, 1, (4000, 3)).astype(np.float32)
    points /= np.abs(points).max(axis=1, keepdims=True)
    points = points[points[:, 2] > -1]  # The underside of furniture is not scanned.
    center = np.float32((2.5, 2, 1.2))
    box = PointCloud(0.4 * points + center, points, np.trunc(points), np.zeros(len(points), int), 0)
    cloud = concatenate_point_clouds([get_reconstruction()[0].sparse, box])

    assert get_placement_warning(create_camera(center, (2.5, 4, 1)), cloud) == INSIDE_GEOMETRY_WARNING


@pytest.mark.parametrize("yaw", [0, 90, 180])
def test_find_best_view_faces_target_from_inside_room(yaw):
    (lod, room), target = get_reconstruction(), np.array([2.8, 4.28, 1.3])

    camera = find_best_view(target, yaw, 1.4, INTRINSICS, lod.sparse, room)

    assert room.contains(camera.position)
    assert get_placement_warning(camera, lod.sparse) == ""
    assert camera.project(target)[0] == pytest.approx((INTRINSICS.cx, INTRINSICS.cy))
    assert room.get_height(camera.position) == pytest.approx(1.4)
