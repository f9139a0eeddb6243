from dataclasses import replace

import numpy as np
import pytest
import torch
from numpy.testing import assert_array_equal

from core.datasets.demo import create_demo_scene
from core.evaluation.metrics import compute_metrics, resample_ground_truth
from core.evaluation.multiview_consistency import compute_inconsistency_rate
from core.geometry.intrinsics import Intrinsics
from core.synthesis.config import PRESETS, CompletionSettings, OptimizerConfig
from core.synthesis.engine import Engine
from core.synthesis.types import CompletionRequest, Stage, collect_views
from tests.support.analytic_scene import create_camera
from tests.support.completion import (
    CAMERAS,
    REFERENCE_CAMERAS,
    STANDARD,
    complete_cameras,
    compute_depth_errors,
    create_test_engine,
)


@pytest.fixture(scope="module")
def final_results(standard_events):
    return [result for event in standard_events for result in event.results if result.is_final]


def test_complete_reports_monotonic_progress(standard_events):
    fractions = [event.fraction for event in standard_events]
    assert fractions == sorted(fractions)
    assert (standard_events[-1].stage, fractions[-1]) == (Stage.DONE, 1)


def test_complete_yields_each_final_result_once_with_its_references(final_results):
    assert [(result.index, result.reference_ids) for result in final_results] == [
        (index, (0, 1)) for index in range(3)
    ]


def test_complete_previews_denoised_views_before_optimizing(standard_events, final_results):
    event = next(event for event in standard_events if event.results)
    assert event.stage is Stage.DENOISING
    assert [result.is_final for result in event.results] == [False] * 3
    assert [result.completed for result in event.results] == [result.denoised for result in final_results]


def test_complete_fills_every_hole(final_results):
    for result in final_results:
        assert 0.3 < result.partial.measured_fraction < 0.9
        assert result.completed.depth.min() > 0.5
        assert result.completed.color.max(2).min() > 30


def test_complete_marks_inpainted_pixels(final_results):
    for result in final_results:
        view = result.completed
        assert view.measured_fraction > 0.3
        assert not (view.measured_mask & ~result.partial.measured_mask).any()
        assert view.confidence[view.measured_mask].mean() > view.confidence[~view.measured_mask].mean() + 0.1


def test_denoiser_predicts_depth_of_holes(final_results):
    for result in final_results:
        assert np.median(compute_depth_errors(result.denoised)[~result.denoised.measured_mask]) < 0.05


def test_latent_optimization_lowers_loss():
    # These noise-free views start so near the optimum that the preset's learning rate overshoots it.
    config = replace(PRESETS["standard"], optimizer=OptimizerConfig(5, learning_rate=0.02, finest_level=2))
    events = create_test_engine().complete(CompletionRequest.from_cameras(CAMERAS, STANDARD), config)
    losses = [event.loss for event in events if event.stage is Stage.OPTIMIZING]
    assert losses[-1] < losses[0]


@pytest.mark.parametrize("learning_rate, is_discarded", [(0.02, False), (5.0, True)])
def test_latent_optimization_discards_only_steps_that_raise_loss(learning_rate, is_discarded):
    optimizer = replace(PRESETS["standard"].optimizer, learning_rate=learning_rate)
    config = replace(PRESETS["standard"], optimizer=optimizer, fusion=None, refine_color=False)
    events = create_test_engine().complete(CompletionRequest.from_cameras(CAMERAS, STANDARD), config)
    draft_events = create_test_engine().complete(
        CompletionRequest.from_cameras(CAMERAS, STANDARD), PRESETS["draft"]
    )
    assert np.allclose(collect_views(events)[0].depth, collect_views(draft_events)[0].depth) == is_discarded


def test_standard_preset_makes_views_consistent(final_results, standard_views):
    denoised_rate = compute_inconsistency_rate([result.denoised for result in final_results])
    assert compute_inconsistency_rate(standard_views) < 0.5 * denoised_rate


def test_standard_preset_keeps_measured_depth(standard_views):
    for view in standard_views:
        assert np.median(compute_depth_errors(view)[view.measured_mask]) < 0.005


def test_previews_do_not_change_result(standard_views):
    for actual, expected in zip(complete_cameras(CAMERAS, STANDARD), standard_views, strict=True):
        assert_array_equal(actual.color, expected.color)
        assert_array_equal(actual.depth, expected.depth)


def test_complete_reproduces_reference_frame():
    scene = create_demo_scene()
    request = CompletionRequest.from_cameras([scene.cameras[3]], CompletionSettings(references=(2, 3, 4, 5)))
    (view,) = collect_views(Engine(scene).complete(request))
    ground_truth = resample_ground_truth(scene.read_frame(3), scene.cameras[3])
    assert compute_metrics(view, ground_truth)["psnr"] > 30
    assert np.median(np.abs(view.depth - ground_truth.depth)) < 0.005


def test_complete_accepts_mixed_image_sizes():
    all_intrinsics = [
        Intrinsics(1, 1, 1.0, 1.0, 0, 0),
        Intrinsics(45, 131, 99.0, 90.0, 30, 50),
        Intrinsics(803, 301, 700.0, 690.0, 380, 170),
    ]
    cameras = [create_camera((1.5, 0.7, 1.4), intrinsics=intrinsics) for intrinsics in all_intrinsics]
    for view, intrinsics in zip(complete_cameras(cameras, STANDARD), all_intrinsics, strict=True):
        assert view.color.shape == (intrinsics.height, intrinsics.width, 3)
        assert np.median(compute_depth_errors(view)) < (0.02 if intrinsics.width > 1 else 1)


def test_complete_tolerates_fully_ignored_and_tiny_references():
    tiny_camera = REFERENCE_CAMERAS[0].with_intrinsics(REFERENCE_CAMERAS[0].intrinsics.resize(3, 2))
    request = CompletionRequest.from_cameras(CAMERAS[:1], STANDARD, {1: np.ones((1, 1), bool)})
    (view,) = collect_views(create_test_engine([*REFERENCE_CAMERAS, tiny_camera]).complete(request))
    assert np.median(compute_depth_errors(view)) < 0.03


def test_paper_preset_lowers_loss(small_vgg):
    config = replace(PRESETS["paper"], optimizer=OptimizerConfig(step_count=3))
    events = list(
        create_test_engine().complete(CompletionRequest.from_cameras(CAMERAS[:2], STANDARD), config)
    )
    first_loss, _, last_loss = (event.loss for event in events if event.stage is Stage.OPTIMIZING)
    assert last_loss < first_loss
    assert min(view.depth.min() for view in collect_views(events)) > 0.5


@pytest.mark.parametrize("preset", ["standard", "paper"])
def test_complete_creates_no_tensor_on_default_device(preset, small_vgg):
    """Such a tensor would break a GPU run. On the meta device it holds no data."""
    config = replace(PRESETS[preset], optimizer=replace(PRESETS[preset].optimizer, step_count=1))
    settings = CompletionSettings(device="cpu")
    expected = complete_cameras(CAMERAS[:2], settings, config)
    with torch.device("meta"):
        actual = complete_cameras(CAMERAS[:2], settings, config)
    assert_array_equal(actual[0].depth, expected[0].depth)
