"""Calibration of confidence, which exports define as the probability of a depth error under 5 cm."""

import numpy as np
from jaxtyping import Bool, Float

from core.evaluation.metrics import GroundTruth
from core.structures.rendered_view import RenderedView

DEPTH_TOLERANCE_METERS = 0.05
BIN_COUNT = 15


def collect_confidence_samples(
    view: RenderedView, ground_truth: GroundTruth
) -> tuple[Float[np.ndarray, " pixel"], Bool[np.ndarray, " pixel"]]:
    """For each pixel with a true depth, return its confidence and whether its depth is within tolerance."""
    is_correct = np.abs(view.depth - ground_truth.depth) < DEPTH_TOLERANCE_METERS
    return view.confidence[ground_truth.measured_mask], is_correct[ground_truth.measured_mask]


def compute_calibration_error(
    confidence: Float[np.ndarray, " pixel"], is_correct: Bool[np.ndarray, " pixel"]
) -> float:
    """Return the expected calibration error (ECE) over equal-width bins, or NaN without samples."""
    if not len(confidence):
        return float("nan")
    bin_indices = (confidence * BIN_COUNT).astype(np.intp).clip(0, BIN_COUNT - 1)
    return float(np.abs(np.bincount(bin_indices, confidence - is_correct)).sum() / len(confidence))
