import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from core.datasets import demo
from core.datasets.demo import create_demo_cameras, create_demo_scene


@pytest.fixture(scope="module")
def frames():
    scene = create_demo_scene()
    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(scene.read_frame, scene.frame_ids))


def sample_frame(frame, points):
    """Return the mask of the points that are visible in the frame, and the color at their pixels."""
    pixels, depth = frame.depth_camera.project(points)
    in_frustum = ((pixels > 0) & (pixels < (639, 479))).all(-1) & (depth > 0)
    x, y = np.where(in_frustum[..., None], pixels, 0).round().astype(int).transpose(2, 0, 1)
    return in_frustum & (np.abs(frame.depth[y, x] - depth) < 0.03), frame.color[y, x].astype(int)


def test_create_demo_scene_imports_no_heavy_library(pytestconfig):
    script = (
        "import sys, core.datasets.demo as demo; demo.create_demo_scene();"
        "assert not {'open3d', 'torch'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True, cwd=pytestconfig.rootpath)


def test_demo_frames_have_full_depth_and_lie_in_free_space(frames):
    assert len(frames) >= 20
    for frame in frames:
        assert frame.color.shape == (480, 640, 3)
        assert frame.depth.min() > 0.3
        assert demo._get_room().is_free_space(frame.color_camera.position)


def test_demo_frames_are_consistent_in_depth_and_color(frames):
    visible_mask, color = sample_frame(frames[2], frames[0].depth_camera.unproject(frames[0].depth))
    assert visible_mask.mean() > 0.3
    assert np.abs(color - frames[0].color)[visible_mask].mean() < 4


def test_demo_frames_are_copies_of_the_cache():
    create_demo_scene().read_frame(0).depth[:] = 0
    assert create_demo_scene().read_frame(0).depth.all()


@pytest.mark.parametrize("camera", create_demo_cameras())
def test_demo_cameras_are_novel_and_mostly_covered(camera, frames):
    downscaled_camera = camera.with_intrinsics(camera.intrinsics.scale(0.2))
    points = downscaled_camera.unproject(demo._get_room().render(downscaled_camera)[1])
    assert 0.7 < np.any([sample_frame(frame, points)[0] for frame in frames], axis=0).mean() < 0.9
    assert min(np.linalg.norm(camera.position - frame.depth_camera.position) for frame in frames) > 0.5
    assert demo._get_room().is_free_space(camera.position)
