import json

import imageio.v3 as iio
import pytest

from core.baselines.serialization import NETWORK_TYPES, save_baseline
from core.cli import evaluate
from main import main
from tests.support.analytic_scene import create_camera, create_scene, create_trajectory_scene


@pytest.fixture
def run_evaluate(tmp_path, monkeypatch):
    scenes = {"trajectory": create_trajectory_scene(), "single": create_scene([create_camera((1, 1, 1))])}
    scenes["trajectory"].name = "<b>trajectory</b>"
    monkeypatch.setattr(evaluate, "load_validated_scene", lambda path, _: scenes[path.name])
    return lambda *arguments: main(["evaluate", *arguments, "--no-lpips", "--out", str(tmp_path / "out")])


def read_scores(tmp_path):
    return json.loads((tmp_path / "out/scores.json").read_text())


def test_evaluate_presets_writes_report_with_classical(run_evaluate, tmp_path):
    assert run_evaluate("trajectory", "single", "--presets", "draft") == 0

    report, page = read_scores(tmp_path), (tmp_path / "out/index.html").read_text()
    assert list(report["mean"]) == ["classical", "draft"]
    assert report["mean"] == report["scenes"][0]["scores"]
    assert report["mean"]["draft"]["all"]["psnr"] > 20
    assert report["scenes"][1]["targets"] == []
    assert "&lt;b&gt;trajectory" in page
    assert iio.imread(tmp_path / "out/0.jpg").std() > 10
    file_names = {path.name for path in (tmp_path / "out").iterdir()}
    assert file_names == {"0.jpg", "figure.png", "index.html", "scores.csv", "scores.json", "table.tex"}


def test_evaluate_methods_scores_baseline_weights(run_evaluate, tmp_path):
    weights_path = tmp_path / "weights.safetensors"
    save_baseline(NETWORK_TYPES["partial-conv"](base_channels=2), weights_path)

    assert (
        run_evaluate("trajectory", "--protocol", "dense", "--methods", f"partial,partial-conv={weights_path}")
        == 0
    )

    scores = read_scores(tmp_path)["mean"]
    assert scores["partial-conv"]["invented"]["depth_m"] < scores["partial"]["invented"]["depth_m"]


def test_evaluate_rejects_nonempty_output_directory(run_evaluate, tmp_path, capsys):
    (tmp_path / "out/existing").mkdir(parents=True)

    assert run_evaluate("trajectory") == 1
    assert "is not empty" in capsys.readouterr().err


def test_evaluate_fails_without_targets(run_evaluate, tmp_path, capsys):
    assert run_evaluate("single") == 1
    assert "no scene has a sparse target" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
