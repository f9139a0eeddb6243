import numpy as np
import pytest

from core.evaluation.calibration import compute_calibration_error


def test_compute_calibration_error_weighs_bins_by_size():
    confidence = np.array([1.0, 1.0, 1.0, 0.1])
    is_correct = np.array([True, True, False, True])

    assert compute_calibration_error(confidence, is_correct) == pytest.approx(3 / 4 * 1 / 3 + 1 / 4 * 0.9)


def test_compute_calibration_error_is_small_for_true_probabilities():
    confidence, uniform_samples = np.random.default_rng(0).random((2, 100_000))

    assert compute_calibration_error(confidence, uniform_samples < confidence) < 0.01
