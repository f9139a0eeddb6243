from dataclasses import replace

import numpy as np
import pytest

from core.evaluation.metrics import compute_metrics, compute_ssim_map, resample_ground_truth
from tests.support.analytic_scene import INTRINSICS, create_camera, render_frame

CAMERA = create_camera((1, 1, 1.5))


@pytest.fixture(scope="module")
def ground_truth():
    return resample_ground_truth(render_frame(CAMERA), CAMERA)


def test_compute_metrics_matches_constant_error(ground_truth):
    view = replace(ground_truth, color=ground_truth.color + 10, depth=ground_truth.depth + 0.014)
    expected = {"psnr": 28.13, "colour_l1": 30, "depth_m": 0.014, "delta1": 0, "delta2": 1, "delta3": 1}

    actual = compute_metrics(view, ground_truth)

    assert {name: actual[name] for name in expected} == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("depth_factor, expected", [(1.24, 1), (1.26, 0), (0.81, 1), (0.79, 0), (0, 0)])
def test_compute_metrics_thresholds_depth_ratio(ground_truth, depth_factor, expected):
    view = replace(ground_truth, depth=ground_truth.depth * depth_factor)

    assert compute_metrics(view, ground_truth)["ratio_delta1"] == expected


def test_compute_metrics_ignores_invalid_pixels(ground_truth):
    region_mask = np.indices(ground_truth.depth.shape)[1] < 80
    view = replace(
        ground_truth,
        color=ground_truth.color * region_mask[..., None],
        depth=ground_truth.depth * region_mask,
    )

    metrics = compute_metrics(view, ground_truth.restrict_to(region_mask))

    assert (metrics["colour_l1"], metrics["depth_m"], metrics["ssim"]) == pytest.approx((0, 0, 1), abs=1e-4)


def test_compute_metrics_is_nan_without_valid_pixels(ground_truth):
    metrics = compute_metrics(ground_truth, ground_truth.restrict_to(np.zeros_like(ground_truth.color_mask)))

    assert np.isnan(list(metrics.values())).all()


def test_compute_ssim_map_matches_scikit_image(ground_truth):
    """The expected value is that of `structural_similarity` with the Gaussian window of Wang et al."""
    view = replace(ground_truth, color=np.roll(ground_truth.color, 3, axis=1))

    assert compute_ssim_map(view, ground_truth)[5:-5, 5:-5].mean() == pytest.approx(0.89356, abs=2e-4)


def test_resample_ground_truth_follows_camera_intrinsics():
    camera = CAMERA.with_intrinsics(replace(INTRINSICS.scale(0.5), width=50, cx=20.0))

    actual, expected = resample_ground_truth(render_frame(CAMERA), camera), render_frame(camera)

    assert np.median(np.abs(actual.depth - expected.depth)) < 0.02
    assert np.median(np.abs(actual.color.astype(int) - expected.color)) < 3
