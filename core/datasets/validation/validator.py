"""Validation of a loaded scan against its own images."""

from dataclasses import dataclass, replace

import numpy as np

from core.datasets.calibration_overrides import CalibrationOverrides
from core.datasets.validation.consistency import PairConsistency
from core.datasets.validation.corrections import (
    Correction,
    derive_corrections,
    is_plausible_depth,
    suggest_depth_scales,
)
from core.datasets.validation.errors import InconsistentScanError
from core.datasets.validation.hypotheses import AS_LOADED, Hypothesis, HypothesisSearch
from core.datasets.validation.outliers import find_outlier_indices
from core.datasets.validation.pair_selection import select_probe_pairs
from core.datasets.validation.sampling import FrameSampler, compute_median_depth
from core.errors import SkipReason
from core.structures.scene import Scene

_MIN_TEXTURE_CONFLICT_COUNT = 10
_MILLIMETERS_PER_METER = 1000


@dataclass(frozen=True)
class ValidationResult:
    correction: Correction | None = None  # if set, load the scan with its overrides and validate again
    outlier_ids: tuple[int, ...] = ()


def validate_scene(scene: Scene, overrides: CalibrationOverrides) -> ValidationResult:
    """Raise InconsistentScanError if the frames are inconsistent and no correction is certain."""
    frame_ids, sampler = list(scene.cameras), FrameSampler(scene)
    poses = np.array([camera.world_from_camera for camera in scene.cameras.values()])
    search = _create_search(poses, sampler, AS_LOADED)
    if search is None:
        sampler.load_samples([0])
        if not (samples := sampler.get_cached_samples()):
            return _diagnose_missing_depth(scene, overrides)
        _check_depth_range(scene, overrides, compute_median_depth(samples.values()))
        return ValidationResult()

    consistency = search.evaluate(AS_LOADED)
    if np.ptp(poses, axis=0).max() < 1e-9 and not consistency.is_identical.all():
        message = "every frame has the same pose although the camera moves, so the capture has no poses"
        raise InconsistentScanError(message, overrides)
    if hypotheses := search.find_best_hypotheses():
        # A wrong scale has biased the choice of pairs, so repeat the search with better baselines.
        if hypotheses[0].translation_scale != 1:
            search = _create_search(poses, sampler, hypotheses[0]) or search
            hypotheses = search.find_best_hypotheses() or hypotheses
        corrections = [
            correction
            for hypothesis in hypotheses
            for correction in derive_corrections(hypothesis, search, scene, overrides)
        ]
        return _select_correction(corrections, overrides)

    outliers = find_outlier_indices(poses, frame_ids, sampler)
    _check_consistency(consistency, ~np.isin(search.pairs, outliers).any(axis=1), overrides)
    if len(outliers) > len(poses) / 2:
        message = f"{len(outliers):,} of {len(poses):,} frames have poses that other frames contradict"
        raise InconsistentScanError(message, overrides)
    if not all(search.outperforms(AS_LOADED, Hypothesis(translation_scale=scale)) for scale in (0.5, 2)):
        _check_depth_range(scene, overrides, search.median_depth)  # The poses do not confirm the depth unit.
    return ValidationResult(outlier_ids=tuple(frame_ids[index] for index in outliers))


def _create_search(poses: np.ndarray, sampler: FrameSampler, prior: Hypothesis) -> HypothesisSearch | None:
    """Select the pairs by the poses that `prior` implies. Return None if no pair has two usable frames."""
    pairs = select_probe_pairs(prior.correct_poses(poses))
    samples = sampler.load_samples(index for pair in pairs for index in pair)
    pairs = [(first, second) for first, second in pairs if first in samples and second in samples]
    return HypothesisSearch(poses, samples, pairs) if pairs else None


def _select_correction(corrections: list[Correction], overrides: CalibrationOverrides) -> ValidationResult:
    if len(corrections) == 1 and corrections[0].is_automatic:
        return ValidationResult(corrections[0])
    descriptions = dict.fromkeys(correction.describe() for correction in corrections)
    raise InconsistentScanError(
        f"validation found that {', or that '.join(descriptions)}",
        overrides,
        [correction.overrides for correction in corrections],
    )


def _check_consistency(
    consistency: PairConsistency, mask: np.ndarray, overrides: CalibrationOverrides
) -> None:
    """Drift alone causes texture conflicts across wide baselines, so they count only in a majority."""
    pair_count = int((consistency.is_comparable & mask).sum())
    consistent_count = (consistency.is_consistent & mask).sum()
    conflict_count = int(((consistency.has_depth_conflict | consistency.has_texture_conflict) & mask).sum())
    depth_conflict_count = (consistency.has_depth_conflict & mask).sum()
    has_depth_conflicts = (
        depth_conflict_count >= max(2, 0.4 * pair_count) and consistent_count <= pair_count / 3
    )
    has_texture_conflicts = conflict_count >= _MIN_TEXTURE_CONFLICT_COUNT and consistent_count == 0
    if conflict_count > pair_count / 2 and (has_depth_conflicts or has_texture_conflicts):
        raise InconsistentScanError(
            f"{conflict_count} of {pair_count} overlapping frame pairs contradict each other, and no pose "
            "convention, pose offset, scale or focal length resolves that",
            overrides,
        )


def _check_depth_range(scene: Scene, overrides: CalibrationOverrides, median_depth: float) -> None:
    if scene.depth_scale_assumed and not is_plausible_depth(median_depth):
        raise InconsistentScanError(
            f"at the assumed {scene.depth_scale:g} depth units per meter the median depth is "
            f"{median_depth:.2g} m, which is implausible for a room",
            overrides,
            [replace(overrides, depth_scale=scale) for scale in suggest_depth_scales(scene, median_depth)],
        )


def _diagnose_missing_depth(scene: Scene, overrides: CalibrationOverrides) -> ValidationResult:
    """Millimeters read as meters are beyond the depth limit, so every frame appears to have no depth."""
    has_empty_frames = any(frame.reason is SkipReason.NO_DEPTH for frame in scene.skipped_frames.values())
    if not has_empty_frames or scene.depth_scale >= 100:
        return ValidationResult()
    finding = f"every depth is out of range at {scene.depth_scale:g} units per meter"
    correction = Correction(overrides).extend(finding, True, depth_scale=float(_MILLIMETERS_PER_METER))
    if scene.depth_scale_assumed:
        return ValidationResult(correction)
    raise InconsistentScanError(f"{finding}, or invalid", overrides, [correction.overrides])
