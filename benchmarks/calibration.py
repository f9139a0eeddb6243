"""Fit CONFIDENCE_COEFFICIENTS and cross-validate them by scan: python -m benchmarks.calibration SCENE..."""

import argparse
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit, logit

from core.datasets.validation.loader import load_validated_scene
from core.evaluation.calibration import collect_confidence_samples, compute_calibration_error
from core.evaluation.cases import PROTOCOLS, select_case
from core.evaluation.methods import create_engine_method, load_reference_sets
from core.evaluation.protocol import prepare_case, upsample_view
from core.structures.scene import Scene
from core.synthesis.confidence import CONFIDENCE_COEFFICIENTS
from core.synthesis.config import CompletionSettings

PIXEL_STRIDE = 61
SETTINGS = CompletionSettings()


class Samples(NamedTuple):
    features: np.ndarray  # (pixel, 3): 1, log expected error, log depth noise
    is_correct: np.ndarray


def collect_samples(scene: Scene) -> Samples:
    """Complete the targets of every protocol with `standard`."""
    bias, error_slope, noise_slope = CONFIDENCE_COEFFICIENTS
    view_samples = []
    for case in (select_case(scene, protocol_name) for protocol_name in PROTOCOLS):
        if not case.target_ids:
            continue
        reference_scene, targets = prepare_case(scene, case, SETTINGS)
        cameras = [target.partial.camera for target in targets]
        reference_sets = load_reference_sets(reference_scene, cameras, SETTINGS)
        views = create_engine_method("standard", SETTINGS).complete_views(reference_scene, cameras)
        for view, target, reference_set in zip(views, targets, reference_sets, strict=True):
            log_noise = np.log(reference_set.analysis.depth_noise)
            upsampled = upsample_view(view, target.ground_truth.camera)
            confidence, is_correct = collect_confidence_samples(upsampled, target.ground_truth)
            # Inverting the current model recovers the expected error, which views do not hold.
            logits = logit(confidence[::PIXEL_STRIDE].clip(1e-4, 1 - 1e-4))
            log_error = (logits - bias - noise_slope * log_noise) / error_slope
            features = np.column_stack(np.broadcast_arrays(1.0, log_error, log_noise))
            view_samples.append(Samples(features, is_correct[::PIXEL_STRIDE]))
    return concatenate_samples(view_samples)


def concatenate_samples(samples: list[Samples]) -> Samples:
    return Samples(*map(np.concatenate, zip(*samples, strict=True)))


def fit_coefficients(samples: Samples) -> np.ndarray:
    signed_features = samples.features * np.where(samples.is_correct, 1, -1)[:, None]
    return minimize(lambda weights: -log_expit(signed_features @ weights).mean(), CONFIDENCE_COEFFICIENTS).x


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", nargs="+", type=Path)
    paths = parser.parse_args().scenes
    if len(paths) < 2:
        parser.error("cross-validation needs at least two scans")
    scan_samples = [collect_samples(load_validated_scene(path)) for path in paths]
    all_samples, held_out_confidences = concatenate_samples(scan_samples), []
    print("Expected calibration error, with coefficients fitted on the other scans:")
    for index, (path, samples) in enumerate(zip(paths, scan_samples, strict=True)):
        coefficients = fit_coefficients(concatenate_samples(scan_samples[:index] + scan_samples[index + 1 :]))
        held_out_confidences.append(expit(samples.features @ coefficients))
        print(f"  {path.name}: {compute_calibration_error(held_out_confidences[-1], samples.is_correct):.3f}")
    pooled_error = compute_calibration_error(np.concatenate(held_out_confidences), all_samples.is_correct)
    print(f"  pooled: {pooled_error:.3f}")
    print(f"CONFIDENCE_COEFFICIENTS = {tuple(fit_coefficients(all_samples).round(2).tolist())}")


if __name__ == "__main__":
    main()
