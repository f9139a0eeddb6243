from dataclasses import replace

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from core.geometry.camera import Camera
from core.geometry.intrinsics import Intrinsics
from core.reconstruction.voxel_fusion import VoxelFusion
from core.structures.scene import RGBDFrame
from tests.support.reconstructed_room import get_frames, get_reconstruction

CAMERA = Camera(Intrinsics(80, 60, 70, 75, 35, 31), np.eye(4))


def create_wall_frame(gray_level):
    return RGBDFrame(
        np.full((60, 80, 3), gray_level, np.uint8), CAMERA, np.full((60, 80), 2, np.float32), CAMERA
    )


def fuse_frames(*frames):
    fusion = VoxelFusion()
    for frame_id, frame in enumerate(frames):
        fusion.integrate_frame(frame_id, frame)
    return fusion.extract_point_cloud()


def test_integrate_frame_averages_observations_of_one_surface():
    cloud = fuse_frames(create_wall_frame(100), create_wall_frame(200))

    assert len(cloud) == 80 * 60
    assert_allclose(cloud.colors, 150 / 255, atol=1e-4)
    assert_allclose(cloud.positions[:, 2], 2, rtol=1e-5)
    assert_allclose(cloud.normals[:, 2], -1, atol=1e-4)
    assert_array_equal(cloud.frame_ids, 0)


def test_integrate_frame_skips_ignored_pixels_and_out_of_range_depth():
    frame = replace(create_wall_frame(100), ignore_mask=np.arange(80) < np.full((60, 1), 10))
    frame.depth[:5] = 65.535

    assert len(fuse_frames(frame)) == 70 * 55


def test_integrate_frame_limits_point_count_and_preserves_extent():
    fusion = VoxelFusion(max_point_count=20_000)
    for frame_id, frame in get_frames().items():
        fusion.integrate_frame(frame_id, frame)
        assert len(fusion) <= 20_000

    positions = fusion.extract_point_cloud().positions
    expected_extent = np.ptp(get_reconstruction()[0].fine.positions, axis=0)
    assert len(positions) > 8_000
    assert_allclose(np.ptp(positions, axis=0), expected_extent, atol=0.15)
