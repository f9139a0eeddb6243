import json
from dataclasses import replace

import pytest

from core.datasets.calibration_overrides import (
    CalibrationOverrides,
    MissingCalibrationError,
)
from core.datasets.loader import load_scene
from core.errors import InputError
from core.geometry.intrinsics import Intrinsics
from tests.support.scan_writers import (
    INTRINSICS,
    PINHOLE_PARAMETERS,
    assert_scene_matches_room,
    create_frames,
    write_file,
    write_frames,
)

VGA_INTRINSICS = Intrinsics(640, 480, 535.4, 539.2, 320.1, 247.6)


def write_scan(directory, color_intrinsics, depth_intrinsics, **stated_intrinsics):
    """Write one frame, with a calibration file for each keyword."""
    write_frames(
        directory,
        "color/{}.jpg",
        "depth/{}.png",
        create_frames(1, color_intrinsics, depth_intrinsics),
        pose_name="pose/{}.txt",
    )
    for stem, intrinsics in stated_intrinsics.items():
        write_file(directory / f"{stem}.txt", intrinsics.matrix)
    return directory


@pytest.mark.parametrize(
    "intrinsics", [Intrinsics(64, 96, 80, 84, 30, 50), Intrinsics(96, 64, 80, 84, 33, 42)]
)
def test_fit_intrinsics_keeps_portrait_and_off_center_cameras(tmp_path, intrinsics):
    scene = load_scene(write_scan(tmp_path, intrinsics, intrinsics, intrinsic=intrinsics))
    assert scene.cameras[0].intrinsics == intrinsics


def test_fit_intrinsics_rescales_both_scannet_cameras(tmp_path):
    sensor = Intrinsics(1296, 968, 1169.621094, 1167.105103, 646.295044, 489.927032)
    write_scan(
        tmp_path,
        sensor.resize(128, 96),
        sensor.resize(64, 48),
        intrinsic_color=sensor,
        intrinsic_depth=sensor.resize(640, 480),
    )
    scene = load_scene(tmp_path)
    assert_scene_matches_room(scene, [0])
    assert "rescaled to 128x96" in scene.warnings[0]


@pytest.mark.parametrize(
    ("image_size", "calibrated_size"), [((576, 432), (640, 480)), ((640, 480), (800, 600))]
)
def test_fit_intrinsics_rescales_from_a_nearby_resolution(tmp_path, image_size, calibrated_size):
    intrinsics = VGA_INTRINSICS.resize(*image_size)
    write_scan(tmp_path, intrinsics, intrinsics, intrinsic=VGA_INTRINSICS.resize(*calibrated_size))
    assert vars(load_scene(tmp_path).cameras[0].intrinsics) == pytest.approx(vars(intrinsics))


@pytest.mark.parametrize(
    "stated_intrinsics",
    [{}, {"intrinsic": INTRINSICS.resize(200, 133)}, {"intrinsic": INTRINSICS.resize(110, 73)}],
)
def test_fit_intrinsics_requires_override_if_none_fit_the_images(tmp_path, stated_intrinsics):
    write_scan(tmp_path, INTRINSICS, INTRINSICS, **stated_intrinsics)
    with pytest.raises(MissingCalibrationError) as error:
        load_scene(tmp_path)
    assert error.value.missing_fields == ("intrinsics",)
    assert error.value.color_size == (96, 64)
    assert_scene_matches_room(load_scene(tmp_path, CalibrationOverrides(PINHOLE_PARAMETERS)), [0])


WIDE_INTRINSICS = Intrinsics(128, 72, 100, 100, 63.5, 35.5)
NARROW_INTRINSICS = Intrinsics(64, 48, 50, 50, 31.5, 23.5)


def test_fit_intrinsics_requires_color_intrinsics_of_another_aspect_ratio(tmp_path):
    write_scan(tmp_path, WIDE_INTRINSICS, NARROW_INTRINSICS, intrinsic=NARROW_INTRINSICS)
    with pytest.raises(MissingCalibrationError):
        load_scene(tmp_path)
    assert_scene_matches_room(load_scene(tmp_path, CalibrationOverrides((100, 100, 63.5, 35.5))), [0])


def test_fit_intrinsics_does_not_stretch_color_intrinsics_over_depth(tmp_path):
    write_scan(tmp_path, WIDE_INTRINSICS, NARROW_INTRINSICS, intrinsic=WIDE_INTRINSICS)
    with pytest.raises(InputError, match=r"differ in aspect ratio.*intrinsic_depth\.txt"):
        load_scene(tmp_path)


def test_fit_intrinsics_requires_override_if_a_stated_size_has_another_aspect_ratio(tmp_path):
    write_scan(tmp_path, WIDE_INTRINSICS, WIDE_INTRINSICS)
    write_file(tmp_path / "intrinsics.json", json.dumps(vars(NARROW_INTRINSICS)))
    with pytest.raises(MissingCalibrationError):
        load_scene(tmp_path)


def test_override_color_intrinsics_keeps_a_separate_depth_calibration(tmp_path):
    write_scan(
        tmp_path,
        WIDE_INTRINSICS,
        NARROW_INTRINSICS,
        intrinsic_color=WIDE_INTRINSICS,
        intrinsic_depth=NARROW_INTRINSICS,
    )
    scene = load_scene(tmp_path, CalibrationOverrides((100, 100, 63.5, 35.5)))
    assert scene.read_frame(0).depth_camera.intrinsics == NARROW_INTRINSICS


def test_override_color_intrinsics_replaces_a_redundant_depth_calibration(tmp_path):
    incorrect_intrinsics = replace(INTRINSICS, fx=60, fy=63)
    write_scan(
        tmp_path,
        INTRINSICS,
        INTRINSICS.scale(0.5),
        intrinsic_color=incorrect_intrinsics,
        intrinsic_depth=incorrect_intrinsics.scale(0.5),
    )
    assert_scene_matches_room(load_scene(tmp_path, CalibrationOverrides(PINHOLE_PARAMETERS)), [0])
