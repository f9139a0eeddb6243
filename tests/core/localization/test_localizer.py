from dataclasses import replace

import numpy as np
import pytest

from core.geometry.transforms import axis_angle_to_matrix, compose_pose
from core.localization.keyframe_database import KeyframeDatabase, build_keyframe_database
from core.localization.localizer import LocalizationError, localize_image
from core.localization.query_image import QueryImage
from core.progress import run_to_completion
from tests.support.fake_models import (
    TEXTURED_FRAME_ID,
    assert_poses_close,
    get_fake_resnet18,
    get_session_descriptor_cache,
    render_query_image,
)
from tests.support.reconstructed_room import INTRINSICS, create_scene
from tests.support.scan_writers import render_room


@pytest.fixture(scope="module")
def database():
    job = build_keyframe_database(create_scene(), get_fake_resnet18(), get_session_descriptor_cache())
    return run_to_completion(job)


@pytest.mark.parametrize("quarter_turns", [0, 1])
def test_localize_image_recovers_pose_at_any_orientation(database, quarter_turns):
    color, camera = render_query_image()
    intrinsics = camera.intrinsics
    if quarter_turns:
        intrinsics = replace(
            intrinsics, width=intrinsics.height, height=intrinsics.width, cx=intrinsics.cy, cy=intrinsics.cx
        )

    result = localize_image(database, QueryImage(np.rot90(color, quarter_turns).copy(), intrinsics))

    roll = compose_pose(axis_angle_to_matrix((0, 0, 1), quarter_turns * np.pi / 2), (0, 0, 0))
    assert_poses_close(result.camera.world_from_camera, camera.world_from_camera @ roll)
    assert result.camera.intrinsics == intrinsics
    assert result.inliers.compute_reprojection_errors(result.camera).max() < 2


@pytest.mark.parametrize("focal_scale", [1.07, 1.2])
def test_localize_image_estimates_unknown_focal_length(database, focal_scale):
    color, camera = render_query_image(focal_scale=focal_scale)

    result = localize_image(database, QueryImage(color, INTRINSICS.scale(2)))

    assert result.focal_length_was_optimized
    assert result.camera.intrinsics.fx == pytest.approx(camera.intrinsics.fx, rel=0.03)
    assert_poses_close(result.camera.world_from_camera, camera.world_from_camera, 0.1)


@pytest.mark.parametrize(
    ("image_type", "expected_message"),
    [("mirrored", "mirrored"), ("noise", "another room"), ("black", "another room"), ("box", "another room")],
)
def test_localize_image_rejects_image_not_in_scan(database, image_type, expected_message):
    color, camera = render_query_image()
    images = {
        "mirrored": color[:, ::-1].copy(),
        "noise": np.random.default_rng(0).integers(256, size=color.shape, dtype=np.uint8),
        "black": np.zeros_like(color),
        "box": render_room(camera)[0],
    }
    with pytest.raises(LocalizationError, match=expected_message):
        localize_image(database, QueryImage(images[image_type], camera.intrinsics))


def test_localize_image_rejects_image_of_duplicated_room(database):
    keyframe, offset = database.keyframes[TEXTURED_FRAME_ID], compose_pose(np.eye(3), (10, 0, 0))
    distant_camera = replace(keyframe.camera, world_from_camera=offset @ keyframe.camera.world_from_camera)
    duplicated = KeyframeDatabase(
        [keyframe, replace(keyframe, frame_id=99, camera=distant_camera)], database.network
    )
    color, camera = render_query_image()
    with pytest.raises(LocalizationError, match="ambiguous"):
        localize_image(duplicated, QueryImage(color, camera.intrinsics))


def test_localize_image_ignores_excluded_frames(database):
    color, camera = render_query_image()
    with pytest.raises(LocalizationError):
        localize_image(database, QueryImage(color, camera.intrinsics), database.keyframes.keys())
