from dataclasses import replace
from pathlib import Path

import pytest

from core.errors import InputError
from core.geometry.camera import Camera
from core.project.model import MAX_RUN_COUNT, create_virtual_cameras
from tests.support.example_project import create_example_project

PROJECT, RESULTS = create_example_project(Path("work"))
CAMERA = PROJECT.cameras[0]


def test_with_camera_resets_pose_dependent_fields():
    pose = CAMERA.camera.world_from_camera.copy()
    pose[0, 3] += 1e-3
    moved = CAMERA.with_camera(Camera(CAMERA.camera.intrinsics, pose))
    assert (moved.id, moved.name) == (CAMERA.id, CAMERA.name)
    assert (moved.source_frame_id, moved.held_out_frame_ids, moved.locked) == (None, frozenset(), False)


def test_effective_settings_exclude_pinned_and_listed_held_out_frames():
    settings = PROJECT.with_cameras([replace(CAMERA, held_out_frame_ids=frozenset({3}))]).effective_settings
    assert (settings.references, settings.pinned, settings.excluded) == ((17,), set(), {3, 9})


def test_without_cameras_removes_keyframes():
    assert PROJECT.without_cameras({2}).paths[0].keyframe_ids == (4,)


def test_without_cameras_removes_empty_paths_and_runs():
    project = PROJECT.without_cameras({2, 4})
    assert (project.paths, project.runs) == ((), ())


def test_with_run_replaces_run_of_same_name():
    (run,) = PROJECT.with_run("Draft", {2: RESULTS[2], 99: RESULTS[4]}).runs
    assert run.results == {2: RESULTS[2]}


def test_with_run_rejects_run_beyond_limit():
    with pytest.raises(InputError, match="kept runs"):
        replace(PROJECT, runs=PROJECT.runs * MAX_RUN_COUNT).with_run("New", RESULTS)


def test_create_virtual_cameras_names_unnamed_cameras_by_index():
    cameras = create_virtual_cameras([CAMERA.camera] * 3, [None, "door"])
    assert [camera.name for camera in cameras] == ["camera 0", "door", "camera 2"]
