import struct
import zlib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from core.datasets.calibration_overrides import CalibrationOverrides, MissingCalibrationError
from core.datasets.loader import load_scene
from core.errors import InputError, SkipReason
from core.geometry.camera import Camera
from core.geometry.intrinsics import Intrinsics
from core.geometry.transforms import axis_angle_to_matrix, compose_pose
from tests.support.scan_writers import (
    INTRINSICS,
    LOST_POSE,
    SyntheticFrame,
    assert_scene_matches_room,
    create_frames,
    encode_image,
    encode_sens,
    encode_sens_header,
    encode_sens_record,
    get_frame_pose,
    join_values,
    render_room,
    write_file,
)

DEPTH_INTRINSICS = Intrinsics(48, 33, 40.0, 43.0, 22.0, 17.0)  # another aspect ratio, as in ScanNet


@pytest.fixture
def load_sens(tmp_path):
    return lambda content, overrides=None: load_scene(
        write_file(tmp_path / "scene0000_00.sens", content), overrides
    )


@pytest.mark.parametrize("depth_intrinsics", [INTRINSICS, DEPTH_INTRINSICS])
def test_sens_reader_keeps_file_order(load_sens, depth_intrinsics):
    scene = load_sens(encode_sens(depth_intrinsics=depth_intrinsics))
    assert_scene_matches_room(scene)
    assert scene.read_frame(2).depth_camera.intrinsics == depth_intrinsics
    assert_allclose(scene.cameras[3].world_from_camera, get_frame_pose(3), atol=1e-6)
    assert scene.name == "scene0000_00"
    assert_array_equal(scene.up, [0, 0, 1])


def test_sens_reader_states_no_up_vector_for_a_camera_relative_world(load_sens):
    frames = [replace(frame, pose=np.linalg.inv(get_frame_pose(0)) @ frame.pose) for frame in create_frames()]
    assert load_sens(encode_sens(frames)).up is None


@pytest.mark.parametrize(
    ("codec", "encode_color"), [(0, np.ndarray.tobytes), (1, lambda color: encode_image(color, "PNG"))]
)
def test_sens_reader_decodes_other_codecs_and_depth_scales(load_sens, codec, encode_color):
    records = [
        encode_sens_record(frame.pose, encode_color(frame.color), frame.encode_depth(5000).tobytes())
        for frame in create_frames()
    ]
    assert_scene_matches_room(
        load_sens(encode_sens_header(4, codecs=(codec, 0), scale=5000) + b"".join(records))
    )


def test_sens_reader_skips_lost_poses_at_any_index(load_sens):
    frames = create_frames()
    lost_frame = replace(frames[0], pose=LOST_POSE)
    scene = load_sens(encode_sens([lost_frame, frames[0], *[lost_frame] * 10, frames[1], lost_frame]))
    assert_scene_matches_room(scene, [1, 12])
    assert list(scene.cameras) == [1, 12]
    assert [frame.reason for frame in scene.skipped_frames.values()] == [SkipReason.TRACKING_LOST] * 12


def test_sens_reader_keeps_a_pose_whose_first_element_is_zero(load_sens):
    pose = compose_pose([[0, 0, 1], [-1, 0, 0], [0, -1, 0]], (1, 1, 1))
    assert_scene_matches_room(
        load_sens(encode_sens([SyntheticFrame(pose, *render_room(Camera(INTRINSICS, pose)))])), [0]
    )


def test_sens_reader_keeps_the_complete_frames_of_a_truncated_file(load_sens):
    scene = load_sens(encode_sens()[: len(encode_sens(create_frames()[:2])) + 300])
    assert_scene_matches_room(scene, [0, 1])
    assert "2 of its 4 frames are missing" in scene.warnings[0]


def test_sens_reader_ignores_the_summary_and_finds_the_mesh(tmp_path):
    write_file(tmp_path / "scene0000_00.sens", encode_sens())
    mesh_path = write_file(tmp_path / "scene0000_00_vh_clean_2.ply", "ply")
    extrinsics = join_values(compose_pose(np.eye(3), (0.04, 0, 0)))
    write_file(
        tmp_path / "scene0000_00.txt",
        f"fx_depth = 71.6\r\nnumColorFrames = 5\r\ncolorToDepthExtrinsics = {extrinsics}\r\n",
    )
    scene = load_scene(tmp_path)
    assert_scene_matches_room(scene)
    assert scene.mesh_path == mesh_path
    assert not scene.warnings
    assert scene.intrinsics_source == "the .sens header"


def test_sens_reader_registers_depth_by_the_header_extrinsics(load_sens):
    color_from_depth = compose_pose(axis_angle_to_matrix((0, 1, 0), 0.03), (0.08, 0, 0))
    frames = [
        replace(frame, color=render_room(Camera(INTRINSICS, frame.pose @ np.linalg.inv(color_from_depth)))[0])
        for frame in create_frames()
    ]
    assert_scene_matches_room(
        load_sens(encode_sens(frames, extrinsic=color_from_depth)), tolerance_meters=0.025
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "ends inside its header"),
        (encode_sens_header(1)[:200], "ends inside its header"),
        (struct.pack("<IQ", 3, 5), "not a version 4"),
        (struct.pack("<IQ", 4, 2**60), "not a version 4"),
        (encode_sens_header(1, codecs=(1065353216, 1)), "unknown codecs"),
        (encode_sens_header(1, codecs=(2, 2)), "Occipital"),
        (encode_sens_header(2**50), "limit"),
        (encode_sens_header(1, replace(INTRINSICS, width=2**31)), "outside 1 to"),
        (encode_sens_header(0), "contains no frames"),
        (encode_sens_header(1) + bytes(80) + struct.pack("<2Q", 2**62, 2**62), "truncated"),
        (encode_sens([replace(create_frames()[0], pose=LOST_POSE)]), "not finite"),
        (encode_sens(create_frames(), replace(INTRINSICS, fx=0)), "focal lengths"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_sens_reader_names_the_cause_of_an_invalid_file(load_sens, content, message):
    with pytest.raises(InputError, match=rf"scene0000_00\.sens: .*{message}"):
        load_sens(content)


def test_sens_reader_requires_override_for_zero_depth_scale(load_sens):
    with pytest.raises(MissingCalibrationError) as error:
        load_sens(encode_sens(scale=0))
    assert error.value.missing_fields == ("depth_scale",)
    assert_scene_matches_room(load_sens(encode_sens(scale=0), CalibrationOverrides(depth_scale=1000)))


def test_sens_reader_rejects_depth_larger_than_its_stated_size(load_sens):
    valid_record = encode_sens(create_frames()[:1])[len(encode_sens_header(1)) : -8]
    oversized_record = encode_sens_record(
        get_frame_pose(1), encode_image(create_frames()[1].color), zlib.compress(bytes(2**24))
    )
    scene = load_sens(encode_sens_header(2) + valid_record + oversized_record)
    assert scene.read_frame(1) is None
    assert "not 96x64" in scene.skipped_frames[1].message


def test_sens_reader_seeks_beyond_four_gibibytes(tmp_path):
    sparse_length = 2**32
    with (tmp_path / "long.sens").open("wb") as file:
        file.write(
            encode_sens_header(2)
            + LOST_POSE.astype("<f4").tobytes()
            + struct.pack("<4Q", 0, 0, sparse_length, 0)
        )
        file.seek(sparse_length, 1)
        file.write(encode_sens(create_frames()[:1])[len(encode_sens_header(1)) :])
    assert_scene_matches_room(load_scene(tmp_path / "long.sens"), [1])


def test_sens_reader_is_thread_safe(load_sens):
    scene = load_sens(encode_sens())
    with ThreadPoolExecutor(4) as pool:
        for index, frame in enumerate(pool.map(scene.read_frame, [0, 1, 2, 3] * 10)):
            assert_allclose(frame.depth, create_frames()[index % 4].depth, atol=0.001)


def test_sens_reader_skips_frames_of_a_deleted_file(load_sens):
    scene = load_sens(encode_sens())
    scene.path.unlink()
    assert scene.read_frame(1) is None
    assert "scene0000_00.sens" in scene.skipped_frames[1].message
