import json
import subprocess
import sys

import huggingface_hub.constants
import numpy as np
import pytest

from core.io.cameras.loader import read_camera_file
from core.models.pretrained_weights import PretrainedModel
from main import main
from tests.support.fake_models import (
    assert_poses_close,
    get_fake_resnet18_directory,
    install_fake_resnet18,
    render_query_image,
)
from tests.support.reconstructed_room import write_scan
from tests.support.scan_writers import create_frames, write_file


@pytest.fixture(scope="module")
def room_directory(tmp_path_factory):
    return write_scan(tmp_path_factory.mktemp("locate") / "room")


@pytest.fixture
def run_locate(room_directory, tmp_path, monkeypatch, capsys):
    """Return a function that gives the exit status, stdout and stderr of `locate`."""
    install_fake_resnet18(monkeypatch)

    def run(*arguments, image=None):
        image_path = write_file(tmp_path / "query.jpg", render_query_image()[0] if image is None else image)
        return main(list(map(str, ("locate", room_directory, image_path, *arguments)))), *capsys.readouterr()

    return run


@pytest.fixture
def offline(run_locate, monkeypatch):
    monkeypatch.setattr(PretrainedModel, "get_path", lambda *_: None)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)


def test_locate_json_has_documented_keys(run_locate):
    status, stdout, _ = run_locate("--json")
    document = json.loads(stdout)
    assert status == 0
    assert_poses_close(np.array(document["world_from_camera"]), render_query_image()[1].world_from_camera)
    assert document["inliers"] >= 100
    assert 0.3 < document["agreement"] <= 1
    assert document["frames"]
    assert list(document["lens"]) == ["width", "height", "fx", "fy", "cx", "cy"]


@pytest.mark.parametrize(("file_name", "options"), [("pose.txt", []), ("camera.json", ["--json"])])
def test_locate_output_is_camera_file_with_image_intrinsics(run_locate, tmp_path, file_name, options):
    color, camera = render_query_image()
    intrinsics = camera.intrinsics
    parameters = f"{intrinsics.fx},{intrinsics.fy},{intrinsics.cx - 20},{intrinsics.cy}"

    _, stdout, _ = run_locate("--photo-intrinsics", parameters, *options, image=color[:, 20:260])

    (actual,) = read_camera_file(write_file(tmp_path / file_name, stdout)).cameras
    assert (actual.intrinsics.width, actual.intrinsics.cx) == (240, intrinsics.cx - 20)
    assert_poses_close(actual.world_from_camera, camera.world_from_camera)


@pytest.mark.parametrize(
    ("arguments", "image", "expected_message"),
    [
        ([], create_frames()[0].color, "another room"),
        ([], "text", "not an image"),
        (["--photo-intrinsics", "0,0,1,1"], None, "focal length"),
        (["--network", "missing-directory"], None, "does not contain a valid"),
    ],
)
def test_locate_reports_error_in_one_line(run_locate, arguments, image, expected_message):
    status, stdout, stderr = run_locate(*arguments, image=image)
    assert (status, stdout, stderr.count("\n")) == (1, "", 1)
    assert expected_message in stderr


def test_locate_offline_names_network_option(run_locate, offline):
    assert "name it with --network" in run_locate()[2]


def test_locate_offline_uses_network_directory(run_locate, offline):
    assert run_locate("--network", get_fake_resnet18_directory())[0] == 0


def test_locate_module_imports_without_torch():
    subprocess.run(
        [sys.executable, "-c", "import sys, core.cli.locate; assert 'torch' not in sys.modules"], check=True
    )
