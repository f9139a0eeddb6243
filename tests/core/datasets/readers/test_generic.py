import json
import shutil

import numpy as np
import pytest

from core.datasets.calibration_overrides import (
    CalibrationOverrides,
)
from core.datasets.loader import load_scene
from core.errors import InputError
from tests.support.phone_scan_writers import (
    assert_low_confidence_depth_is_zero,
    create_confidence_map,
)
from tests.support.scan_writers import (
    INTRINSICS,
    PINHOLE_PARAMETERS,
    assert_scene_matches_room,
    create_frames,
    format_tum_row,
    get_frame_pose,
    get_skip_messages,
    intrinsics_to_matrix4,
    join_values,
    pose_to_quaternion,
    write_file,
    write_frames,
    write_scannet_directory,
)

HALF_INTRINSICS = INTRINSICS.resize(48, 32)
POSES = [frame.pose for frame in create_frames()]
START_TIME = 1700000000.137204
TIMESTAMPS = [START_TIME + 0.5 * index for index in range(4)]
ROBOT_FROM_OPTICAL = np.array([[0, 0, 1, 0.1], [-1, 0, 0, 0], [0, -1, 0, 0.4], [0, 0, 0, 1]])


def write_named_frames(color_directory, depth_directory, color_stems, depth_stems=None):
    for frame, color_stem, depth_stem in zip(
        create_frames(), color_stems, depth_stems or color_stems, strict=True
    ):
        write_file(color_directory / f"{color_stem}.png", frame.color)
        write_file(depth_directory / f"{depth_stem}.png", frame.encode_depth())


@pytest.fixture
def unposed_directory(tmp_path):
    write_frames(tmp_path, "rgb/{}.png", "depth/{}.png")
    write_file(tmp_path / "intrinsic.txt", INTRINSICS.matrix)
    return tmp_path


def test_generic_reader_pairs_files_by_frame_number(scan_directory):
    for path in list(scan_directory.glob("*/[23].*")):
        frame_id = {"2": 10, "3": 9}[path.stem]
        path.rename(path.with_stem(f"{frame_id:06}" if path.suffix == ".png" else str(frame_id)))
    assert_scene_matches_room(load_scene(scan_directory), [0, 1, 9, 10])


@pytest.mark.parametrize(
    "reformat",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace(" ", "\t"),
        lambda text: text.replace(" ", ", ").rstrip(),
        lambda text: "# caméra\n\n" + text.replace("\n", "  # row\n\n"),
        lambda text: "Camera matrix of frame 3\n" + text,
        lambda text: text.replace("-", "\N{MINUS SIGN}").replace(".", ",").replace(" ", ";"),
        lambda text: "\n".join(text.splitlines()[:3]),
        lambda text: text.replace("\n", " "),
    ],
)
def test_generic_reader_accepts_reformatted_matrices(scan_directory, reformat):
    for path in scan_directory.rglob("*.txt"):
        write_file(path, reformat(path.read_text()))
    assert_scene_matches_room(load_scene(scan_directory))


def test_generic_reader_ignores_hidden_files_and_letter_case(tmp_path):
    directory = write_scannet_directory(tmp_path / "Küche 部屋 [1]")
    (directory / "intrinsic").rename(directory / "intrinsics")
    (directory / "color/1.jpg").rename(directory / "color/1.JPG")
    for name in ("color/._0.jpg", "depth/._7.png", "pose/.DS_Store", "._scan.sens", "color/Thumbs.db"):
        write_file(directory / name, b"\0\5\26\7")
    directory.chmod(0o555)
    scene = load_scene(directory)
    directory.chmod(0o755)
    assert_scene_matches_room(scene)
    assert scene.name == "Küche 部屋 [1]"
    assert not scene.skipped_frames


def test_generic_reader_prefers_the_shortest_file_name(scan_directory):
    for name in ("depth/1_preview.png", "depth/view_2.png", "depth/1305031103.000003.png"):
        write_file(scan_directory / name, create_frames()[0].encode_depth() // 2)
    assert_scene_matches_room(load_scene(scan_directory))


def test_generic_reader_rejects_duplicate_frame_numbers(scan_directory):
    for name in ("color/a_9.jpg", "color/b_9.jpg"):
        write_file(scan_directory / name, create_frames()[0].color)
    with pytest.raises(InputError, match="both frame 9"):
        load_scene(scan_directory)


@pytest.mark.parametrize("name", ["color", "depth", "pose"])
def test_generic_reader_names_a_missing_directory(scan_directory, name):
    shutil.rmtree(scan_directory / name)
    with pytest.raises(InputError, match=f"{name}/ is missing"):
        load_scene(scan_directory)


def test_generic_reader_reads_scannet_frames_25k(tmp_path):
    frames = create_frames(4, INTRINSICS, HALF_INTRINSICS)
    write_frames(tmp_path, "color/{:04}00.jpg", "depth/{:04}00.png", frames, pose_name="pose/{:04}00.txt")
    write_file(tmp_path / "intrinsics_color.txt", intrinsics_to_matrix4(INTRINSICS))
    write_file(tmp_path / "intrinsics_depth.txt", intrinsics_to_matrix4(HALF_INTRINSICS))
    assert_scene_matches_room(load_scene(tmp_path), [0, 100, 200, 300])


@pytest.mark.parametrize("trajectory_name", ["trajectory.log", "scene/trajectory.log"])
def test_generic_reader_reads_redwood_and_open3d(tmp_path, trajectory_name):
    write_frames(tmp_path, "color/{:05}.jpg", "depth/{:05}.png", depth_scale=4000)
    records = [
        f"{index}\t{index}\t{index + 1}\n" + "\n".join(map(join_values, pose))
        for index, pose in enumerate(POSES)
    ]
    write_file(tmp_path / trajectory_name, "\n# next\n".join(records))
    camera = {"width": 96, "height": 64, "intrinsic_matrix": INTRINSICS.matrix.T.ravel().tolist()}
    write_file(tmp_path / "intrinsic.json", json.dumps(camera | {"depth_scale": 4000}))
    scene = load_scene(tmp_path)
    assert_scene_matches_room(scene)
    assert not scene.depth_scale_assumed


@pytest.mark.parametrize(
    ("color_name", "depth_name", "pose_name"),
    [
        ("color_{}.png", "depth_{}.png", "pose_{}.txt"),
        ("{:03}_rgb.jpg", "{:03}_depth.png", "{:03}.txt"),
        ("frame{}.png", "frame{}_depth.png", "pose/{}.txt"),
        ("color{}.png", "depth{}.png", ""),
        ("rgb/{:04}_cam0.png", "depth/{:04}_d16.png", ""),
        ("rgb_images/{}.png", "depth_images/{}.png", "poses/{}.txt"),
        ("image/{}.png", "aligned_depth/{}.png", ""),
    ],
)
def test_generic_reader_finds_files_by_role(tmp_path, color_name, depth_name, pose_name):
    write_frames(tmp_path, color_name, depth_name, pose_name=pose_name)
    write_file(tmp_path / "K.txt", INTRINSICS.matrix)
    if not pose_name:
        write_file(tmp_path / "pose.txt", "".join(format_tum_row(0, pose)[2:] for pose in POSES))
    assert_scene_matches_room(load_scene(tmp_path))


def test_generic_reader_finds_poses_and_calibration_above_the_frames(tmp_path):
    write_frames(tmp_path / "frames", "color/{}.png", "depth/{}.png")
    write_file(tmp_path / "K.txt", INTRINSICS.matrix)
    write_file(tmp_path / "poses.txt", "\n".join(map(join_values, POSES)))
    assert_scene_matches_room(load_scene(tmp_path))


def test_generic_reader_skips_frames_that_orb_slam_did_not_track(unposed_directory):
    rows = [format_tum_row(float(index), POSES[index]) for index in (0, 2, 3)]
    write_file(unposed_directory / "KeyFrameTrajectory.txt", "".join(rows))
    scene = load_scene(unposed_directory)
    assert_scene_matches_room(scene, [0, 2, 3])
    assert get_skip_messages(scene) == {1: "KeyFrameTrajectory.txt has no pose for it"}


def test_generic_reader_prefers_all_frames_to_keyframes(unposed_directory):
    rows = [format_tum_row(index, pose) for index, pose in enumerate(POSES)]
    write_file(unposed_directory / "KeyFrameTrajectory.txt", "".join(rows[:3]))
    write_file(unposed_directory / "CameraTrajectory.txt", "".join(rows))
    assert_scene_matches_room(load_scene(unposed_directory))


def test_generic_reader_keeps_row_numbers_after_an_image_is_deleted(unposed_directory):
    for path in unposed_directory.glob("*/1.png"):
        path.unlink()
    write_file(unposed_directory / "build.log", "0 errors\n")
    write_file(unposed_directory / "camera_track.txt", "".join(format_tum_row(0, pose) for pose in POSES))
    assert_scene_matches_room(load_scene(unposed_directory), [0, 2, 3])


def test_generic_reader_rejects_unequal_counts_without_a_key(unposed_directory):
    rows = [format_tum_row(START_TIME + index / 30, get_frame_pose(index)) for index in range(-1, 5)]
    write_file(unposed_directory / "poses.txt", "".join(rows))
    with pytest.raises(InputError, match="6 poses for 4 frames"):
        load_scene(unposed_directory)
    assert_scene_matches_room(load_scene(unposed_directory, CalibrationOverrides(pose_offset=1)))


def test_generic_reader_pairs_a_table_by_its_frame_column(unposed_directory):
    rows = [
        join_values(index, POSES[index][:3, 3], pose_to_quaternion(POSES[index]), delimiter=",")
        for index in (3, 0, 1)
    ]
    header = "Frame count,Pos x,Pos y,Pos z,Rot x,Rot y,Rot z,Rot w"
    write_file(unposed_directory / "headset.csv", "\n".join([header, *rows]))
    assert_scene_matches_room(load_scene(unposed_directory), [0, 1, 3])


@pytest.mark.parametrize("stem_format", ["{:.6f}", "image_{:.3f}", "{nanoseconds}"])
def test_generic_reader_pairs_timestamped_images_without_lists(tmp_path, stem_format):
    color_stems, depth_stems = (
        [stem_format.format(time + delay, nanoseconds=round((time + delay) * 1e9)) for time in TIMESTAMPS]
        for delay in (0, 0.012)
    )
    write_named_frames(tmp_path / "rgb", tmp_path / "depth", color_stems, depth_stems)
    write_file(tmp_path / "intrinsics.txt", INTRINSICS.matrix)
    write_file(
        tmp_path / "poses.txt",
        "".join(format_tum_row(TIMESTAMPS[index], POSES[index]) for index in (0, 2, 3)),
    )
    assert_scene_matches_room(load_scene(tmp_path), [0, 2, 3])


@pytest.mark.parametrize(
    "lists",
    [
        {"associations.txt": "{time} depth/{index}.png {time} rgb/{index}.png\n"},
        {"color_list.txt": "{time} rgb\\{index}.png\n", "depth_list.txt": "{time} depth\\{index}.png\n"},
        {"times.txt": "{time}\n"},
    ],
)
def test_generic_reader_takes_timestamps_from_lists(unposed_directory, lists):
    for name, row in lists.items():
        write_file(
            unposed_directory / name,
            "".join(row.format(time=time, index=index) for index, time in enumerate(TIMESTAMPS)),
        )
    rows = [format_tum_row(TIMESTAMPS[index], POSES[index]) for index in (0, 2, 3)]
    write_file(unposed_directory / "trajectory.txt", "".join(rows))
    assert_scene_matches_room(load_scene(unposed_directory), [0, 2, 3])


def test_generic_reader_follows_lists_to_directories_of_any_name(tmp_path):
    write_frames(tmp_path, "left/{}.png", "range/{}.png")
    write_file(tmp_path / "K.txt", INTRINSICS.matrix)
    for name, directory in (("camera0_rgb.txt", "left"), ("depth_list.txt", "range")):
        write_file(
            tmp_path / name,
            "".join(f"{time} {directory}/{index}.png\n" for index, time in enumerate(TIMESTAMPS)),
        )
    write_file(tmp_path / "poses.txt", "".join(map(format_tum_row, TIMESTAMPS[1:], POSES[1:], strict=True)))
    assert_scene_matches_room(load_scene(tmp_path), [1, 2, 3])


def write_rtabmap_export(directory, stems):
    write_named_frames(directory / "room_rgb", directory / "room_depth", stems)
    for stem in stems:
        write_file(
            directory / f"room_calib/{stem}.yaml",
            "%YAML:1.0\n---\nimage_width: 96\nimage_height: 64\n"
            f"camera_matrix:\n   rows: 3\n   cols: 3\n   data: {INTRINSICS.matrix.ravel().tolist()}\n"
            f"local_transform:\n   rows: 3\n   cols: 4\n   data: {ROBOT_FROM_OPTICAL[:3].ravel().tolist()}\n",
        )


def format_rtabmap_poses(poses):
    rows = [
        f"{format_tum_row(time, pose).strip()} {node_id}"
        for time, pose, node_id in zip(TIMESTAMPS, poses, (1, 4, 5, 9), strict=True)
    ]
    return "\n".join(["#timestamp x y z qx qy qz qw id", "0 1 1 1 0 0 0 1 -7", *rows])


@pytest.mark.parametrize(
    ("stems", "frame_ids"), [((1, 4, 5, 9), (1, 4, 5, 9)), ([f"{time:f}" for time in TIMESTAMPS], range(4))]
)
def test_generic_reader_reads_rtabmap_camera_poses(tmp_path, stems, frame_ids):
    write_rtabmap_export(tmp_path, stems)
    write_file(tmp_path / "room_camera_poses.txt", format_rtabmap_poses(POSES))
    write_file(tmp_path / "room_poses.txt", format_rtabmap_poses([np.eye(4)] * 4))
    assert_scene_matches_room(load_scene(tmp_path), frame_ids)


def test_generic_reader_composes_rtabmap_base_poses_with_the_local_transform(tmp_path):
    write_rtabmap_export(tmp_path, (1, 4, 5, 9))
    base_poses = [pose @ np.linalg.inv(ROBOT_FROM_OPTICAL) for pose in POSES]
    write_file(tmp_path / "room_poses.txt", format_rtabmap_poses(base_poses))
    assert_scene_matches_room(load_scene(tmp_path), (1, 4, 5, 9))


def test_generic_reader_rejects_two_exports_in_one_directory(tmp_path):
    write_rtabmap_export(tmp_path, (1, 4, 5, 9))
    shutil.copytree(tmp_path / "room_rgb", tmp_path / "hall_rgb")
    with pytest.raises(InputError, match="hall_rgb/ and room_rgb/ are ambiguous"):
        load_scene(tmp_path)


def test_generic_reader_reads_arkitscenes(tmp_path):
    from scipy.spatial.transform import Rotation

    timestamps = [5021.31742 + index / 60 for index in range(4)]
    stems = [f"40000001_{time:.3f}" for time in timestamps]
    write_named_frames(tmp_path / "lowres_wide", tmp_path / "lowres_depth", stems)
    rows = []
    for index, time in enumerate(timestamps):
        # The dataset's intrinsics files can be named a millisecond away from their images.
        write_file(
            tmp_path / f"lowres_wide_intrinsics/40000001_{time + 0.001:.3f}.pincam",
            join_values(96, 64, PINHOLE_PARAMETERS),
        )
        write_file(tmp_path / f"confidence/{stems[index]}.png", create_confidence_map((64, 96)))
        extrinsics = np.linalg.inv(POSES[index])
        rows.append(
            join_values(time, Rotation.from_matrix(extrinsics[:3, :3]).as_rotvec(), extrinsics[:3, 3])
        )
    write_file(tmp_path / "lowres_wide.traj", "\n".join(rows[::3]))
    scene = load_scene(tmp_path)
    assert_scene_matches_room(scene, [0, 3])
    assert_low_confidence_depth_is_zero(scene)
