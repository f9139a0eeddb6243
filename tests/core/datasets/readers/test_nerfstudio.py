import json

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from core.datasets.loader import load_scene
from core.errors import InputError
from tests.support.scan_writers import (
    INTRINSICS,
    SyntheticFrame,
    assert_scene_matches_room,
    convert_pose_to_opengl,
    create_frames,
    get_frame_pose,
    intersect_room,
    write_file,
    write_frames,
)


def write_transforms(
    directory,
    frame_fields=None,
    name="transforms.json",
    depth_field=("depth_file_path", "depths/{}.png"),
    **top_level_fields,
):
    depth_key, depth_name = depth_field
    frames = [
        {
            "file_path": f"./images/frame_{frame_id}.png",
            depth_key: depth_name.format(frame_id),
            "transform_matrix": convert_pose_to_opengl(get_frame_pose(frame_id)).tolist(),
            **(frame_fields or {}),
        }
        for frame_id in (2, 0, 3, 1)
    ]
    intrinsics = {
        "w": 96.0,
        "h": 64,
        "fl_x": 80,
        "fl_y": 84,
        "cx": INTRINSICS.cx + 0.5,
        "cy": INTRINSICS.cy + 0.5,
    }
    return write_file(directory / name, json.dumps(intrinsics | top_level_fields | {"frames": frames}))


def write_images(directory, frames=None, depth_scale=1000):
    write_frames(directory, "images/frame_{}.png", "depths/{}.png", frames, depth_scale)


@pytest.mark.parametrize("name", ["transforms.json", "transformations.json"])
def test_nerfstudio_reader_keeps_the_saved_world_and_top_level_intrinsics(tmp_path, name):
    write_images(tmp_path, create_frames(4, INTRINSICS, INTRINSICS.scale(0.5)))
    path = write_transforms(tmp_path, {"fl_x": 10}, name, applied_transform=np.eye(4)[[1, 0, 2]].tolist())
    assert_scene_matches_room(load_scene(tmp_path))
    assert_scene_matches_room(load_scene(path))


def test_nerfstudio_reader_uses_the_depth_scale_of_splatam(tmp_path):
    write_images(tmp_path, depth_scale=6553.5)
    write_transforms(tmp_path, depth_field=("depth_path", "depths/{}.png"), integer_depth_scale=10 / 65535)
    assert_scene_matches_room(load_scene(tmp_path))


@pytest.mark.parametrize("depth_scale", [1, 1000])
def test_nerfstudio_reader_infers_the_unit_of_float_depth(tmp_path, depth_scale):
    write_images(tmp_path)
    for frame_id, frame in enumerate(create_frames()):
        Image.fromarray(frame.depth * depth_scale).save(tmp_path / f"depths/{frame_id}.tiff")
    write_transforms(tmp_path, depth_field=("depth_file_path", "depths/{}.tiff"))
    assert_scene_matches_room(load_scene(tmp_path))


@pytest.mark.parametrize(
    "distortion", [{"k1": 0.2, "p2": 0.02}, {"distortion_params": [0.2, 0, 0, 0, 0, 0.02]}]
)
def test_nerfstudio_reader_undistorts_frames(tmp_path, distortion):
    distorted_rays = INTRINSICS.compute_rays().astype(float)
    rays = distorted_rays.copy()
    for _ in range(30):  # Invert the distortion by fixed-point iteration.
        x, y = rays[..., 0], rays[..., 1]
        r2 = x * x + y * y
        rays = distorted_rays - np.dstack(
            [0.2 * r2 * x + 0.02 * (r2 + 2 * x * x), 0.2 * r2 * y + 0.04 * x * y, 0 * x]
        )
    write_images(
        tmp_path, [SyntheticFrame(frame.pose, *intersect_room(frame.pose, rays)) for frame in create_frames()]
    )
    scene = load_scene(write_transforms(tmp_path, **distortion))
    frame = scene.read_frame(1)
    assert frame.ignore_mask[0, 0]
    assert not frame.depth[frame.ignore_mask].any()
    assert (
        np.quantile(np.abs(frame.color.astype(int) - create_frames()[1].color)[~frame.ignore_mask], 0.95) <= 2
    )
    assert_scene_matches_room(scene, tolerance_meters=0.02)


def test_nerfstudio_reader_ignores_masked_pixels(tmp_path):
    write_images(tmp_path)
    write_file(tmp_path / "mask.png", np.tile(np.uint8(255) * (np.arange(96) >= 10), (64, 1)))
    frame = load_scene(write_transforms(tmp_path, {"mask_path": "mask.png"})).read_frame(0)
    assert frame.ignore_mask.sum() == 640
    assert_array_equal(frame.depth == 0, frame.ignore_mask)


@pytest.mark.parametrize(
    "arguments", [{"camera_model": "OPENCV_FISHEYE"}, {"frame_fields": {"camera_model": "OPENCV_FISHEYE"}}]
)
def test_nerfstudio_reader_rejects_fisheye_cameras(tmp_path, arguments):
    with pytest.raises(InputError, match="OPENCV_FISHEYE"):
        load_scene(write_transforms(tmp_path, **arguments))
