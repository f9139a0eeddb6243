from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from core.datasets.calibration_overrides import CalibrationOverrides
from core.project.results import StaleReason
from core.project.staleness import ResultStatus, get_result_status, get_stale_reason

MASK = np.eye(8, dtype=bool)


def get_reasons(project, results):
    """Return the reasons of the unlocked camera and of the locked camera."""
    return [get_stale_reason(project, camera, results[camera.id]) for camera in project.cameras]


def with_settings(project, **changes):
    return replace(project, settings=replace(project.settings, **changes))


def test_get_result_status_distinguishes_new_stale_and_current(project, results):
    first, second = project.cameras
    assert get_result_status(project, first, {}) is ResultStatus.NEW
    assert get_result_status(project, first, results) is ResultStatus.CURRENT
    assert get_result_status(project, first.with_camera(second.camera), results) is ResultStatus.STALE


@pytest.mark.parametrize(
    ("changes", "expected_reason"),
    [
        ({"preset": "draft"}, StaleReason.PRESET),
        ({"weights": Path("other.safetensors")}, StaleReason.WEIGHTS),
        ({"references": (0, 1, 2)}, StaleReason.REFERENCE_SELECTION),
        ({"pinned": frozenset({3})}, StaleReason.REFERENCE_SELECTION),
        ({"excluded": frozenset({3})}, StaleReason.REFERENCE_SELECTION),
        ({"device": "cpu"}, None),
    ],
)
def test_get_stale_reason_ignores_settings_of_locked_camera(project, results, changes, expected_reason):
    assert get_reasons(with_settings(project, **changes), results) == [expected_reason, None]


def test_get_stale_reason_invalidates_locked_result_of_excluded_reference(project, results):
    assert (
        get_reasons(with_settings(project, excluded=frozenset({0})), results)
        == [StaleReason.EXCLUDED_REFERENCE] * 2
    )


def test_get_stale_reason_invalidates_only_results_of_masked_reference(project, results):
    assert get_reasons(project.with_frame_mask(2, MASK), results) == [None, StaleReason.MASKS]


def test_get_stale_reason_compares_mask_content(project, results):
    project = project.with_frame_mask(1, MASK)
    results[1] = replace(
        results[1], provenance=replace(results[1].provenance, mask_digests=project.get_mask_digests([1]))
    )
    assert get_reasons(project.with_frame_mask(1, MASK.copy()), results)[0] is None
    assert get_reasons(project.with_frame_mask(1, ~MASK), results)[0] is StaleReason.MASKS
    assert get_reasons(project.with_frame_mask(1, None), results)[0] is StaleReason.MASKS


def test_get_stale_reason_detects_calibration_change(project, results):
    project = replace(project, calibration_overrides=CalibrationOverrides(depth_scale=500))
    assert get_reasons(project, results) == [StaleReason.CALIBRATION] * 2


def test_get_stale_reason_applies_held_out_frames_to_own_camera_only(project, results):
    project = project.with_cameras([replace(project.cameras[1], held_out_frame_ids=frozenset({0}))])
    assert get_reasons(project, results) == [None, StaleReason.EXCLUDED_REFERENCE]
