import csv
import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import imageio.v3 as iio
import numpy as np
import pytest
from numpy.testing import assert_allclose

import main
from core.synthesis.engine import Engine
from tests.support.cli_runner import assert_single_line_error, run_cli
from tests.support.reconstructed_room import write_scan

OPTIONS = (
    "--count",
    2,
    "--height",
    0.9,
    "--pitch",
    -10,
    "--size",
    "64x48",
    "--preset",
    "draft",
    "--references",
    "0,8,16",
)


def read_files(directory):
    return {path.relative_to(directory): path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def read_rows(directory):
    with (directory / "views.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def scan_path(tmp_path_factory):
    return write_scan(tmp_path_factory.mktemp("scans") / "=room")


@pytest.fixture(scope="module")
def dataset_path(scan_path, tmp_path_factory):
    directory = tmp_path_factory.mktemp("dataset")
    result = run_cli("generate", scan_path, *OPTIONS, "--out", directory)
    assert result.exit_status == 0, result.stderr
    return directory


@pytest.fixture
def copied_dataset_path(dataset_path, tmp_path):
    return shutil.copytree(dataset_path, tmp_path / "dataset")


def test_generate_writes_export_and_matching_table(dataset_path):
    rows = read_rows(dataset_path)
    floor_plane = json.loads((dataset_path / "=room/manifest.json").read_text())["floor_plane"]

    assert [(row["scan"], row["view"]) for row in rows] == [("'=room", "0"), ("'=room", "1")]
    for row in rows:
        mask = iio.imread(dataset_path / f"=room/mask/{row['view']}.png")
        assert mask.shape == (48, 64)
        assert float(row["measured_fraction"]) == pytest.approx(mask.mean() / 255, abs=1e-3)
        assert float(row["measured_fraction"]) >= 0.5
        assert_allclose(np.dot(floor_plane, [*(float(row[axis]) for axis in "xyz"), 1]), 0.9, atol=1e-4)
        assert_allclose(float(row["r33"]), np.sin(np.radians(-10)), atol=1e-4)


def test_generate_continues_after_invalid_scan_with_identical_files(scan_path, dataset_path, tmp_path):
    result = run_cli("generate", tmp_path / "missing", scan_path, *OPTIONS, "--out", tmp_path / "out")

    assert result.exit_status == 1
    assert "1 of 2 scans failed" in result.stderr
    assert read_files(tmp_path / "out") == read_files(dataset_path)


def test_generate_resumes_without_completing_finished_scan(
    scan_path, dataset_path, copied_dataset_path, monkeypatch
):
    (copied_dataset_path / "views.csv").unlink()
    monkeypatch.delattr(Engine, "complete")

    result = run_cli("generate", scan_path, *OPTIONS, "--out", copied_dataset_path)

    assert "=room: 2 views, already done" in result.stdout
    assert read_files(copied_dataset_path) == read_files(dataset_path)


def test_generate_replaces_other_settings_only_with_overwrite(scan_path, dataset_path, copied_dataset_path):
    arguments = ("generate", scan_path, *OPTIONS, "--count", 1, "--out", copied_dataset_path)

    assert "--overwrite" in run_cli(*arguments).stderr
    assert read_files(copied_dataset_path) == read_files(dataset_path)
    assert run_cli(*arguments, "--overwrite").exit_status == 0
    assert len(read_rows(copied_dataset_path)) == 1


def test_generate_replaces_view_that_completion_leaves_below_minimum(scan_path, tmp_path, monkeypatch):
    complete, rejected_positions = Engine.complete, []

    def clear_first_measured_mask(result):
        view = replace(result.completed, measured_mask=result.completed.measured_mask & (result.index > 0))
        return replace(result, completed=view)

    def complete_first_round(engine, request):
        monkeypatch.setattr(Engine, "complete", complete)
        rejected_positions.append(request.views[0].camera.position)
        for event in complete(engine, request):
            yield replace(event, results=tuple(map(clear_first_measured_mask, event.results)))

    monkeypatch.setattr(Engine, "complete", complete_first_round)

    run_cli("generate", scan_path, *OPTIONS, "--out", tmp_path)

    rows = read_rows(tmp_path)
    assert [float(row["measured_fraction"]) >= 0.5 for row in rows] == [True, True]
    (rejected_position,) = rejected_positions
    assert all([float(row[axis]) for axis in "xyz"] != pytest.approx(rejected_position) for row in rows)


def test_generate_uses_camera_model_and_explains_shortfall(scan_path, tmp_path):
    model = {"width": 40, "height": 30, "intrinsic_matrix": [35, 0, 0, 0, 36, 0, 19, 14, 1]}
    (tmp_path / "robot.json").write_text(json.dumps(model))
    options = ("--camera-model", tmp_path / "robot.json", "--min-spacing", 50, "--preset", "draft")

    result = run_cli("generate", scan_path, *options, "--out", tmp_path / "out")

    (view,) = json.loads((tmp_path / "out/=room/manifest.json").read_text())["views"]
    assert [view[key] for key in ("width", "height", "fx", "fy", "cx", "cy")] == [40, 30, 35, 36, 19, 14]
    assert "Only 1 of 8 views qualify" in result.stderr
    assert result.exit_status == 0


def test_generate_shards_scans_under_torchrun(scan_path, copied_dataset_path, tmp_path):
    second_scan_path = shutil.copytree(scan_path, tmp_path / "second")
    launcher = (
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--standalone",
        "--local-addr=127.0.0.1",
        "--nproc-per-node=2",
    )
    arguments = (Path(main.__file__), "generate", scan_path, second_scan_path, *OPTIONS, "--device", "cpu")

    process = subprocess.run(
        [*launcher, *map(str, arguments), "--out", copied_dataset_path],
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )

    assert process.returncode == 0, process.stderr
    assert sorted(process.stdout.splitlines())[1:] == ["=room: 2 views, already done", "second: 2 views"]
    assert len(read_rows(copied_dataset_path)) == 4


@pytest.mark.parametrize(
    ("options", "expected_text"),
    [
        (("--min-measured", 60), "from 0 to 1"),
        (("--count", 5000), "from 1 to 1,000"),
        (("--fov", 0), "--fov must be"),
        (("--size", "640"), "640x480"),
        (("--size", "64x48", "--camera-model", "robot.yaml"), "omit --size"),
    ],
)
def test_generate_rejects_invalid_options_before_writing(scan_path, tmp_path, options, expected_text):
    assert_single_line_error(
        run_cli("generate", scan_path, *options, "--out", tmp_path / "out"), expected_text
    )
    assert not list(tmp_path.iterdir())


def test_generate_keeps_foreign_view_table(scan_path, tmp_path):
    (tmp_path / "views.csv").write_text("my,notes")

    assert_single_line_error(run_cli("generate", scan_path, "--out", tmp_path), "never replaced")
    assert (tmp_path / "views.csv").read_text() == "my,notes"


def test_generate_rejects_output_inside_scan(scan_path):
    assert_single_line_error(run_cli("generate", scan_path, "--out", scan_path / "out"), "inside the scan")
