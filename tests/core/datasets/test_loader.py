import subprocess
import sys

import pytest

from core.datasets.calibration_overrides import MultipleScenesError
from core.datasets.loader import load_scene
from core.errors import InputError
from tests.support.scan_writers import (
    encode_sens,
    write_file,
    write_scannet_directory,
)


def test_load_scene_accepts_any_path_near_the_scan(tmp_path):
    directory = write_scannet_directory(tmp_path / "scans/scene0001_00/frames")
    mesh_path = write_file(directory.parent / "scene0001_00_vh_clean_2.ply", "ply")
    for path in (tmp_path, directory.parent, directory, write_file(directory / "notes.md", "")):
        scene = load_scene(path)
        assert scene.frame_ids == [0, 1, 2, 3]
        assert scene.mesh_path == mesh_path


def test_load_scene_lists_multiple_scans_at_any_level(tmp_path):
    expected_paths = write_scannet_directory(tmp_path / "a"), write_file(tmp_path / "b/b.sens", encode_sens())
    with pytest.raises(MultipleScenesError) as error:
        load_scene(tmp_path)
    assert error.value.scene_paths == expected_paths


@pytest.mark.parametrize(("name", "message"), [("absent", "No such file"), ("", "not a scan")])
def test_load_scene_rejects_a_path_without_a_scan(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        load_scene(tmp_path / name)


@pytest.mark.parametrize("name", ["room.obj", ""])
def test_load_scene_rejects_mesh_without_frames(tmp_path, name):
    write_file(tmp_path / "room.obj", "v 0 0 0")
    with pytest.raises(InputError, match="mesh or point cloud alone is not enough"):
        load_scene(tmp_path / name)


def test_load_scene_imports_no_heavy_library(scan_directory, cameras_file, pytestconfig):
    script = (
        "import sys, pathlib, core.datasets.loader as scans, core.io.cameras.loader as cameras;"
        "scene = scans.load_scene(pathlib.Path(sys.argv[1])); scene.read_frame(0);"
        "cameras.read_camera_file(pathlib.Path(sys.argv[2]), scene);"
        "print(*{'av', 'cv2', 'pydantic', 'scipy', 'torch', 'yaml'} & set(sys.modules), end='')"
    )
    command = [sys.executable, "-c", script, scan_directory, cameras_file]
    assert subprocess.check_output(command, cwd=pytestconfig.rootpath) == b""
