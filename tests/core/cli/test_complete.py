import json
import os
import signal
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from core.datasets.loader import load_scene
from core.export.formats import EXPORT_FORMATS
from core.geometry.camera import Camera
from core.geometry.transforms import look_at
from core.io.cameras.open3d_json import write_cameras
from core.project.model import Project, VirtualCamera
from core.project.provenance import verify_results
from core.project.results import CameraResult
from core.project.storage import save_project
from core.synthesis.config import CompletionSettings
from tests.support.cli_runner import assert_single_line_error, run_cli
from tests.support.scan_writers import INTRINSICS, create_completed_view, create_frames, get_frame_pose

SAVED_COLOR = (255, 0, 255)


@pytest.fixture
def run_complete(scan_directory, cameras_file, tmp_path):
    default_arguments = "--cameras", cameras_file, "--out", tmp_path / "out", "--preset", "draft"
    return lambda *arguments: run_cli("complete", scan_directory, *default_arguments, *arguments)


@pytest.fixture
def project_path(scan_directory, tmp_path):
    """A project with an unlocked and a locked camera, whose saved results are filled with SAVED_COLOR."""
    settings, cameras, results = CompletionSettings("draft"), [], {}
    for frame_id in (1, 2):
        view = create_completed_view(frame_id)
        view.color[:] = SAVED_COLOR
        cameras.append(VirtualCamera(frame_id, f"../<b>{frame_id}", view.camera, locked=frame_id == 2))
        results[frame_id] = CameraResult(view, view, view, settings, (0, 1, 2))
    project = Project(scan_directory, cameras=tuple(cameras), settings=settings)
    save_project(tmp_path / "study.pnet", *verify_results(project, results, load_scene(scan_directory)))
    return tmp_path / "study.pnet"


def get_reuse_flags(directory):
    return [
        bool((np.asarray(Image.open(directory / f"color/{index}.png")) == SAVED_COLOR).all())
        for index in (0, 1)
    ]


def test_complete_reproduces_copied_frames(run_complete, tmp_path):
    assert run_complete("--references", "1,2", "--formats", "cloud,float-depth").exit_status == 0
    for index, frame in enumerate(create_frames()[1:3]):
        color, depth = (
            np.asarray(Image.open(tmp_path / f"out/{name}/{index}.png")) for name in ("color", "depth")
        )
        assert np.median(np.abs(depth / 1000 - frame.depth)) < 0.01
        assert np.abs(color.astype(int) - frame.color).mean() < 5
    assert json.loads((tmp_path / "out/manifest.json").read_text())["references"] == [1, 2]
    assert (tmp_path / "out/cloud.ply").is_file()


def test_complete_requires_overwrite_for_previous_export(run_complete):
    run_complete()
    assert_single_line_error(run_complete(), "--overwrite")
    assert run_complete("--overwrite").exit_status == 0


def test_complete_is_deterministic_across_processes(scan_directory, tmp_path, pytestconfig):
    write_cameras(
        tmp_path / "cameras.json", [Camera(INTRINSICS, get_frame_pose(frame_id)) for frame_id in (4, 5)]
    )
    options = "--cameras", tmp_path / "cameras.json", "--references", "0,1", "--formats", "float-depth"
    exports = []
    for hash_seed in ("1", "2"):  # It changes the iteration order of sets.
        directory = tmp_path / hash_seed
        command = sys.executable, pytestconfig.rootpath / "main.py", "complete", scan_directory, *options
        subprocess.run(
            [*command, "--device", "cpu", "--out", directory],
            env=os.environ | {"PYTHONHASHSEED": hash_seed},
            check=True,
        )
        exports.append({path.relative_to(directory): path.read_bytes() for path in directory.rglob("*.*")})
    assert 0.1 < np.mean(np.asarray(Image.open(directory / "mask/0.png")) == 0) < 0.9
    assert exports[0] == exports[1]


def test_complete_gives_same_views_for_project_and_camera_file(run_complete, scan_directory, tmp_path):
    cameras = tuple(
        VirtualCamera(frame_id, "name", Camera(INTRINSICS, get_frame_pose(frame_id))) for frame_id in (1, 2)
    )
    save_project(
        tmp_path / "a.pnet",
        Project(scan_directory, cameras=cameras, settings=CompletionSettings("draft")),
        {},
    )
    run_cli("complete", tmp_path / "a.pnet", "--out", tmp_path / "project-out")
    run_complete()
    for name in ("color/0.png", "depth/1.png"):
        assert (tmp_path / "project-out" / name).read_bytes() == (tmp_path / "out" / name).read_bytes()


@pytest.mark.parametrize(
    ("arguments", "expected_reuse_flags", "expected_warning"),
    [
        ([], [True, True], ""),
        (["--recompute"], [False, True], ""),
        (
            ["--references", "1,2"],
            [False, True],
            "Locked, so exported as saved (references changed): ../<b>2.",
        ),
        (["--exclude", "0"], [False, False], "completed again (reference excluded): ../<b>1, ../<b>2."),
        (["--depth-scale", "1010"], [False, False], "completed again (calibration changed)"),
    ],
)
def test_complete_recomputes_stale_results(
    project_path, tmp_path, arguments, expected_reuse_flags, expected_warning
):
    result = run_cli("complete", project_path, "--out", tmp_path / "out", *arguments)
    assert get_reuse_flags(tmp_path / "out") == expected_reuse_flags
    assert expected_warning in result.stderr


def test_complete_accepts_path_of_moved_scan(project_path, scan_directory, tmp_path):
    moved_directory = scan_directory.rename(tmp_path / "moved")
    assert_single_line_error(run_cli("complete", project_path, "--out", tmp_path / "out"), "--scan")
    run_cli("complete", project_path, "--out", tmp_path / "out", "--scan", moved_directory)
    assert get_reuse_flags(tmp_path / "out") == [True, True]


def test_complete_needs_open3d_for_mesh_only(run_complete, monkeypatch):
    monkeypatch.setitem(sys.modules, "open3d", None)
    assert run_complete("--formats", ",".join(EXPORT_FORMATS.keys() - {"mesh"})).exit_status == 0
    monkeypatch.setitem(sys.modules, "core.synthesis.engine", None)
    assert_single_line_error(run_complete("--formats", "mesh", "--overwrite"), "needs Open3D")


@pytest.mark.parametrize(
    ("arguments", "expected_text"),
    [
        (["--references", "9"], "no frame 9"),
        (["--references", "one"], "frame numbers"),
        (["--exclude", "9"], "no frame 9"),
        (["--formats", "fbx"], "no export format 'fbx'"),
        (["--preset", "best"], "invalid choice"),
        (["--weights", "absent.safetensors"], "no such weights"),
        (["--cameras", "absent.json"], "absent.json"),
        (["--depth-scale", "0"], "positive"),
        (["--intrinsics", "1,2,3"], "four numbers"),
        (["--scan", "moved"], "applies to a project"),
    ],
)
def test_complete_rejects_option_before_importing_engine(
    run_complete, monkeypatch, tmp_path, arguments, expected_text
):
    monkeypatch.setitem(sys.modules, "core.synthesis.engine", None)
    assert_single_line_error(run_complete(*arguments), expected_text)
    assert not (tmp_path / "out").exists()


def test_complete_rejects_camera_without_coverage(run_complete, cameras_file, tmp_path):
    write_cameras(cameras_file, [Camera(INTRINSICS, look_at((50, 0, 0), (60, 0, 0)))])
    assert_single_line_error(run_complete(), "camera")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_complete_removes_partial_export_on_signal(run_complete, tmp_path, monkeypatch, signal_number):
    def raise_signal_during_export(_bar, label, _fraction):
        if label == "Exporting":
            signal.raise_signal(signal_number)

    monkeypatch.setattr("core.cli.console.ProgressBar.update", raise_signal_during_export)
    # A shell starts a background job with SIGINT ignored.
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    exit_status = run_complete().exit_status
    signal.signal(signal.SIGINT, previous_handler)
    assert exit_status == 128 + signal_number
    assert {path.name for path in tmp_path.iterdir()} == {"scan", "cameras.json"}
