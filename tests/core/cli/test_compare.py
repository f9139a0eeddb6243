import csv

import numpy as np
import pytest
from PIL import Image

from core.project.model import Project, VirtualCamera
from core.project.results import CameraResult
from core.project.storage import save_project
from tests.support.cli_runner import assert_single_line_error, run_cli
from tests.support.scan_writers import create_completed_view


@pytest.fixture
def project_path(scan_directory, tmp_path, monkeypatch):
    """Two cameras that copy frames, with exact results and a kept run. The working directory is its own."""
    views = {frame_id: create_completed_view(frame_id) for frame_id in (1, 2)}
    cameras = (
        VirtualCamera(frame_id, f"Frame {frame_id}", view.camera, frame_id)
        for frame_id, view in views.items()
    )
    project = Project(scan_directory, cameras=tuple(cameras))
    results = {
        frame_id: CameraResult(view, view, view, project.settings, (frame_id,))
        for frame_id, view in views.items()
    }
    save_project(tmp_path / "study.pnet", project.with_run("Kept", results), results)
    monkeypatch.chdir(tmp_path)
    return tmp_path / "study.pnet"


def test_compare_prints_and_writes_scores(project_path, tmp_path, monkeypatch):
    monkeypatch.setattr("core.models.lpips.Lpips", lambda _device: lambda _first, _second: np.full(4, 0.25))
    monkeypatch.setattr("core.cli.compare.download_with_progress", lambda *_: None)
    result = run_cli("compare", project_path, "--csv", "scores.csv", "--lpips")
    rows = list(csv.DictReader((tmp_path / "scores.csv").read_text().splitlines()))
    assert "<1.25 cm" in result.stdout
    assert [row["run"] for row in rows] == ["Current"] * 3 + ["Kept"] * 3
    assert float(rows[2]["psnr_db"]) > 30
    assert rows[2]["lpips"] == "0.25"


def test_compare_draws_selected_rows_and_columns(project_path, tmp_path):
    run_cli(
        "compare",
        project_path,
        "--figure",
        "figure.png",
        "--rows",
        "1",
        "--columns",
        "Ground-Truth, completed",
    )
    assert Image.open(tmp_path / "figure.png").size == (8 + 2 * 408, 38 + 2 * (30 + 267))


@pytest.mark.parametrize(
    ("arguments", "expected_text"),
    [
        (["--figure", "figure.svg"], ".png or .pdf"),
        (["--figure", "figure.png", "--rows", "2"], "out of range"),
        (["--figure", "figure.png", "--columns", "normals"], "not a list of columns"),
        (["--rows", "0"], "--figure"),
        (["--csv", "study.pnet"], "--overwrite"),
    ],
)
def test_compare_rejects_invalid_option(project_path, arguments, expected_text):
    assert_single_line_error(run_cli("compare", project_path, *arguments), expected_text)
