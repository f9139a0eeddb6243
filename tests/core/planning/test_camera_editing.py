import pytest

from core.geometry.intrinsics import Intrinsics
from core.planning.camera_editing import (
    create_view_intrinsics,
    get_camera_parameters,
    resize_keeping_vertical_fov,
    set_camera_parameter,
)
from tests.support.reconstructed_room import create_camera, get_reconstruction


@pytest.mark.parametrize(
    ("name", "dependent_names"),
    [
        ("X", []),
        ("Above floor", ["Z"]),
        ("Yaw", []),
        ("Roll", []),
        ("Vertical FOV", ["fx", "fy"]),
        ("cx", []),
        ("Width", ["cx"]),
    ],
)
def test_set_camera_parameter_changes_only_dependent_parameters(name, dependent_names):
    room, camera = get_reconstruction()[1], create_camera((1, 2, 1.3), (3, 3, 1))
    original_parameters = get_camera_parameters(camera, room)

    edited_parameters = get_camera_parameters(set_camera_parameter(camera, room, name, 32), room)

    changed_names = {
        key
        for key in original_parameters
        if edited_parameters[key] != pytest.approx(original_parameters[key], abs=1e-6)
    }
    assert edited_parameters[name] == pytest.approx(32)
    assert changed_names == {name, *dependent_names}


def test_resize_keeping_vertical_fov_keeps_square_pixels():
    actual = resize_keeping_vertical_fov(Intrinsics(640, 480, 500, 500, 319.5, 239.5), 1920, 1080)

    assert actual == Intrinsics(1920, 1080, 1125, 1125, 959.5, 539.5)


def test_create_view_intrinsics_with_fov_is_centered_pinhole():
    actual = create_view_intrinsics(Intrinsics(640, 480, 500, 510, 300, 250), (200, 100), 90)

    assert (actual.fx, actual.fy, actual.cx, actual.cy) == pytest.approx((50, 50, 99.5, 49.5))
