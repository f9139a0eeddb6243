import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from core.datasets.calibration_overrides import CalibrationOverrides
from core.datasets.validation.errors import InconsistentScanError
from core.datasets.validation.loader import load_validated_scene
from core.geometry.conventions import PoseConvention
from core.geometry.transforms import axis_angle_to_matrix, compose_pose
from tests.support.handheld_scan import (
    FRAME_COUNT,
    POSE_ENCODERS,
    get_handheld_frames,
    scale_depths,
    scale_positions,
    transform_poses,
    write_handheld_scan,
)
from tests.support.reconstructed_room import INTRINSICS, write_scan
from tests.support.scan_writers import LOST_POSE, write_file


@pytest.fixture
def load_frames(tmp_path):
    def write_and_load(frames=None, intrinsics=INTRINSICS, **overrides):
        directory = write_handheld_scan(tmp_path / "scan", frames, intrinsics)
        return load_validated_scene(directory, CalibrationOverrides(**overrides))

    return write_and_load


@pytest.fixture
def get_error(load_frames):
    def load_and_catch(*arguments, **overrides):
        with pytest.raises(InconsistentScanError) as error_info:
            load_frames(*arguments, **overrides)
        return error_info.value

    return load_and_catch


def assert_true_poses(scene):
    for frame_id, camera in scene.cameras.items():
        assert_allclose(camera.world_from_camera, get_handheld_frames()[frame_id].pose, atol=1e-4)


@pytest.mark.parametrize("frame_ids", [[0], [0, 13], [0, 4, 9, 13], [5, 6, 7, 8], range(FRAME_COUNT)])
def test_load_validated_scene_accepts_valid_scan(load_frames, frame_ids):
    scene = load_frames([get_handheld_frames()[frame_id] for frame_id in frame_ids])
    assert scene.warnings == []
    assert len(scene.frame_ids) == len(frame_ids)


def test_load_validated_scene_accepts_scan_with_little_overlap(tmp_path):
    assert load_validated_scene(write_scan(tmp_path / "room")).warnings == []


def test_load_validated_scene_accepts_static_camera(load_frames):
    assert load_frames([get_handheld_frames()[0]] * 3).warnings == []


@pytest.mark.parametrize("convention", POSE_ENCODERS)
def test_load_validated_scene_corrects_pose_convention(load_frames, convention):
    scene = load_frames(transform_poses(POSE_ENCODERS[convention]))
    assert_true_poses(scene)
    (warning,) = scene.warnings
    assert warning.endswith(f"--pose-convention {convention}.")


@pytest.mark.parametrize("shift", [-1, 1])
def test_load_validated_scene_corrects_pose_offset(load_frames, shift):
    frames = get_handheld_frames()
    poses = np.roll([frame.pose for frame in frames], shift, axis=0)
    scene = load_frames([replace(frame, pose=pose) for frame, pose in zip(frames, poses, strict=True)])
    assert scene.pose_offset == shift
    assert len(scene.frame_ids) == FRAME_COUNT - 1
    assert_true_poses(scene)


@pytest.mark.parametrize("depth_scale", [100, 256, 5000])
def test_load_validated_scene_corrects_known_depth_unit(load_frames, depth_scale):
    scene = load_frames(scale_depths(depth_scale / 1000))
    assert (scene.depth_scale, scene.depth_scale_source) == (depth_scale, "validation")


@pytest.mark.parametrize("pose_scale", [100, 1000])
def test_load_validated_scene_corrects_known_pose_unit(load_frames, pose_scale):
    assert_true_poses(load_frames(scale_positions(pose_scale)))


def test_load_validated_scene_corrects_convention_and_unit_together(load_frames):
    frames = [replace(frame, pose=np.linalg.inv(frame.pose)) for frame in scale_depths(5)]
    scene = load_frames(frames)
    assert (scene.pose_convention, scene.depth_scale) == (PoseConvention.OPENCV_W2C, 5000)


@pytest.mark.parametrize("ratio", [0.7, 1.3, 2.7, 17])
def test_load_validated_scene_names_ratio_of_non_metric_poses(get_error, ratio):
    error = get_error(scale_positions(ratio))
    scale_poses, scale_depth, _ = error.choices
    assert "not metric" in str(error)
    assert scale_poses.overrides.pose_scale == pytest.approx(ratio, rel=0.03)
    assert scale_depth.overrides.depth_scale == pytest.approx(1000 / ratio, rel=0.03)


def test_load_validated_scene_succeeds_with_every_choice(get_error, tmp_path):
    for choice in get_error(scale_positions(2.7)).choices:
        assert len(load_validated_scene(tmp_path / "scan", choice.overrides).frame_ids) == FRAME_COUNT


@pytest.mark.parametrize(
    ("overrides", "expected_option"),
    [
        ({"depth_scale": 5000}, "--depth-scale 1000"),
        ({"depth_scale": 1}, "--depth-scale 1000"),
        ({"pose_convention": PoseConvention.ROBOT}, "--pose-convention opencv"),
        ({"pose_convention": PoseConvention.OPENGL}, "--pose-convention opencv"),
        ({"pose_offset": 1}, "--pose-offset 0"),
        ({"pose_scale": 100}, "--pose-scale 1"),
    ],
)
def test_load_validated_scene_never_replaces_given_override(get_error, overrides, expected_option):
    assert get_error(**overrides).choices[0].option == expected_option


def test_load_validated_scene_rescales_intrinsics_of_other_image_size(tmp_path):
    shutil.rmtree(write_handheld_scan(tmp_path) / "intrinsic")
    matrix = INTRINSICS.scale(1.25).matrix.T.ravel().tolist()
    document = {"width": INTRINSICS.width, "height": INTRINSICS.height, "intrinsic_matrix": matrix}
    write_file(tmp_path / "camera_intrinsic.json", json.dumps(document))

    scene = load_validated_scene(tmp_path)

    assert_allclose(scene.cameras[0].intrinsics.matrix, INTRINSICS.matrix, rtol=0.02)


def test_load_validated_scene_suggests_focal_length(get_error):
    error = get_error(intrinsics=replace(INTRINSICS, fx=1.4 * INTRINSICS.fx, fy=1.4 * INTRINSICS.fy))
    assert error.choices[0].overrides.intrinsics[0] == pytest.approx(INTRINSICS.fx, rel=0.05)


def test_load_validated_scene_rejects_identity_poses(get_error):
    assert "no poses" in str(get_error(transform_poses(lambda pose: np.eye(4))))


def test_load_validated_scene_rejects_poses_that_no_correction_fits(get_error):
    rng = np.random.default_rng(0)

    def perturb(pose):
        return pose @ compose_pose(axis_angle_to_matrix(rng.normal(size=3), 0.25), rng.normal(0, 0.3, 3))

    assert [choice.option for choice in get_error(transform_poses(perturb)).choices] == ["--skip-validation"]


def test_load_validated_scene_rejects_implausible_depth_of_single_frame(get_error):
    assert "--depth-scale 100" in [choice.option for choice in get_error(scale_depths(0.04)[:1]).choices]


def test_load_validated_scene_skip_validation_keeps_stored_poses(load_frames):
    frames = transform_poses(np.linalg.inv)
    scene = load_frames(frames, skip_validation=True)
    assert_allclose(scene.cameras[3].world_from_camera, frames[3].pose, atol=1e-5)


def test_load_validated_scene_does_not_convert_recovered_poses(tmp_path):
    frames = transform_poses(POSE_ENCODERS["opengl"])
    frames[5] = replace(frames[5], pose=LOST_POSE)
    scene = load_validated_scene(
        write_handheld_scan(tmp_path, frames), None, {5: get_handheld_frames()[5].pose}
    )
    assert len(scene.frame_ids) == FRAME_COUNT
    assert_true_poses(scene)
