import math

import pytest

from core.evaluation.cases import PROTOCOLS
from core.evaluation.method_specs import parse_method_specs
from core.evaluation.methods import Method, create_method, render_partial_views
from core.evaluation.protocol import evaluate_scene
from core.synthesis.config import CompletionSettings
from tests.support.analytic_scene import create_trajectory_scene

SETTINGS = CompletionSettings(device="cpu")


@pytest.fixture(scope="module")
def scores():
    methods = [create_method(spec, SETTINGS) for spec in parse_method_specs("partial,classical,draft")]
    return evaluate_scene(create_trajectory_scene(), "sparse", methods, SETTINGS, None).scores


def test_evaluate_scene_scores_seen_pixels_above_holes(scores):
    assert (
        scores["draft"]["seen"]["psnr"] > scores["draft"]["all"]["psnr"] > scores["draft"]["invented"]["psnr"]
    )


def test_evaluate_scene_ranks_methods_by_hole_depth(scores):
    assert sorted(scores, key=lambda label: scores[label]["invented"]["depth_m"]) == [
        "draft",
        "classical",
        "partial",
    ]


def test_evaluate_scene_reports_calibration_only_for_predicted_confidence(scores):
    assert [label for label in scores if math.isfinite(scores[label]["all"]["ece"])] == ["draft"]


@pytest.mark.parametrize("protocol_name", PROTOCOLS)
def test_evaluate_scene_hides_targets_from_method(protocol_name):
    visible_ids = []

    def complete_views(scene, cameras):
        visible_ids.extend(scene.cameras)
        return render_partial_views(scene, cameras, SETTINGS)

    case = evaluate_scene(
        create_trajectory_scene(), protocol_name, [Method("spy", complete_views)], SETTINGS, None
    ).case

    assert case.target_ids
    assert visible_ids == case.reference_ids
    assert set(visible_ids).isdisjoint(case.target_ids)
