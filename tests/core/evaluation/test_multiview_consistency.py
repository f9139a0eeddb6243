from dataclasses import replace

import pytest

from core.evaluation.metrics import resample_ground_truth
from core.evaluation.multiview_consistency import compute_inconsistency_masks, compute_inconsistency_rate
from tests.support.analytic_scene import create_camera, render_frame


@pytest.fixture
def views():
    """Two exact views in which every pixel is marked as inpainted."""
    cameras = create_camera((1, 1, 1.5)), create_camera((1.4, 0.8, 1.5))
    exact_views = [resample_ground_truth(render_frame(camera), camera) for camera in cameras]
    return [replace(view, measured_mask=~view.measured_mask) for view in exact_views]


def test_compute_inconsistency_rate_is_low_for_exact_views(views):
    assert compute_inconsistency_rate(views) < 0.02


def test_compute_inconsistency_rate_is_high_for_color_offset(views):
    views[0] = replace(views[0], color=views[0].color + 30)

    assert compute_inconsistency_rate(views) > 0.95


def test_compute_inconsistency_masks_marks_only_displaced_patch(views):
    views[0].depth[10:30, 70:90] *= 0.9

    mask = compute_inconsistency_masks(views)[0]

    assert mask[10:30, 70:90].all()
    assert mask[40:].mean() < 0.03
