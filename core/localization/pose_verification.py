"""Refinement of a pose hypothesis by optical flow, and the inlier thresholds for accepting it."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from core.geometry.camera import Camera
from core.geometry.intrinsics import Intrinsics
from core.localization.flow_refinement import FlowMatcher
from core.localization.keyframe_database import Keyframe, KeyframeDatabase
from core.localization.pnp import (
    MIN_CORRESPONDENCE_COUNT,
    Correspondences,
    compute_position_uncertainty,
    refine_pose,
)
from core.localization.pose_hypotheses import PoseHypothesis


class _InlierStatistics(NamedTuple):
    inlier_count: int
    inlier_ratio: float
    descriptor_inlier_count: int


# A pose must reach one of these. Similar locations match in part, so a lower ratio requires higher counts.
_HIGH_RATIO = _InlierStatistics(100, 0.6, 12)
_MEDIUM_RATIO = _InlierStatistics(150, 0.45, 50)
_LOW_RATIO = _InlierStatistics(350, 0.3, 100)
_MAX_POSITION_UNCERTAINTY_METERS = 0.25  # doubled if the focal length is optimized
_REFINEMENT_KEYFRAME_COUNT = 3
_INLIER_TOLERANCE_PIXELS = 2.0
_MAX_ITERATION_COUNT = 5  # doubled if the focal length is optimized
_CONVERGENCE_METERS = 0.02
_EARLY_REJECTION_RATIO = 0.15
# The scatter of focal length estimates, as a fraction, with and without well-distributed flow matches.
_FINE_FOCAL_TOLERANCE, _COARSE_FOCAL_TOLERANCE = 0.03, 0.08
_MAX_FINE_UNCERTAINTY_METERS = 0.35
_MIN_FOCAL_LENGTH_GAIN = 1.1  # in inlier ratio
_MIN_INLIERS_FOR_FOCAL_LENGTH = 50  # With fewer, a free focal length only helps a wrong pose to fit.


@dataclass(frozen=True, eq=False)
class LocalizationResult:
    camera: Camera
    inliers: Correspondences
    inlier_ratio: float  # of the textured patches that `camera` should see
    focal_length_was_optimized: bool
    descriptor_support: int = 0  # the number of query descriptors with a match that fits `camera`

    @property
    def frame_ids(self) -> list[int]:
        """The matched frames, in descending order of inlier count."""
        return _rank_frame_ids(self.inliers)


def verify_hypothesis(
    hypothesis: PoseHypothesis, matcher: FlowMatcher, database: KeyframeDatabase, has_known_intrinsics: bool
) -> LocalizationResult | None:
    """Return the refined pose, or None if too little of the image supports it."""
    if len(hypothesis.inliers) <= MIN_CORRESPONDENCE_COUNT:
        return None
    frame_ids = _rank_frame_ids(hypothesis.inliers)[:_REFINEMENT_KEYFRAME_COUNT]
    keyframes = [database.keyframes[frame_id] for frame_id in frame_ids]
    result = _refine_with_flow(matcher, keyframes, hypothesis.camera, optimize_focal_length=False)
    if not has_known_intrinsics and (camera := _propose_focal_length(hypothesis, result)):
        free_result = _refine_with_flow(matcher, keyframes, camera, optimize_focal_length=True)
        result = _select_focal_length(result, free_result, hypothesis.camera.intrinsics)
    if result is None or not _meets_inlier_thresholds(result, hypothesis):
        return None
    descriptor_inliers = replace(hypothesis, camera=result.camera).inliers
    return replace(result, descriptor_support=len(np.unique(descriptor_inliers.pixels, axis=0)))


def _refine_with_flow(
    matcher: FlowMatcher, keyframes: list[Keyframe], camera: Camera, optimize_focal_length: bool
) -> LocalizationResult | None:
    """Alternate between matching and pose refinement. Return None if the position does not converge."""
    for _ in range(_MAX_ITERATION_COUNT * (2 if optimize_focal_length else 1)):
        parts, patch_counts = zip(
            *(matcher.match_keyframe(keyframe, camera) for keyframe in keyframes), strict=True
        )
        matches, patch_count, previous_position = (
            Correspondences.concatenate(parts),
            sum(patch_counts),
            camera.position,
        )
        if len(matches) < max(MIN_CORRESPONDENCE_COUNT, _EARLY_REJECTION_RATIO * patch_count):
            return None
        for loss_scale_pixels in (3.0, 1.0):
            camera = refine_pose(camera, matches, loss_scale_pixels, optimize_focal_length)
        if np.linalg.norm(camera.position - previous_position) < _CONVERGENCE_METERS:
            inliers = matches.select_inliers(camera, _INLIER_TOLERANCE_PIXELS)
            return LocalizationResult(camera, inliers, len(inliers) / patch_count, optimize_focal_length)
    return None


def _propose_focal_length(hypothesis: PoseHypothesis, result: LocalizationResult | None) -> Camera | None:
    """Return a camera with another focal length, if the flow matches or the descriptor matches favor one."""
    assumed = hypothesis.camera.intrinsics
    if result:
        camera = result.camera
        for _ in range(2):
            camera = refine_pose(camera, result.inliers, 1.0, optimize_focal_length=True)
        if _compute_focal_error(camera, assumed) > _get_focal_tolerance(result):
            return camera
    if len(hypothesis.inliers) >= _MIN_INLIERS_FOR_FOCAL_LENGTH:
        camera = hypothesis.refine_camera(optimize_focal_length=True)
        if _compute_focal_error(camera, assumed) > _COARSE_FOCAL_TOLERANCE:
            return camera
    return None


def _compute_focal_error(camera: Camera, assumed: Intrinsics) -> float:
    return float(abs(np.log(camera.intrinsics.fx / assumed.fx)))


def _get_focal_tolerance(result: LocalizationResult) -> float:
    uncertainty = compute_position_uncertainty(result.camera, result.inliers, optimize_focal_length=True)
    return _FINE_FOCAL_TOLERANCE if uncertainty < _MAX_FINE_UNCERTAINTY_METERS else _COARSE_FOCAL_TOLERANCE


def _select_focal_length(
    fixed: LocalizationResult | None, free: LocalizationResult | None, assumed: Intrinsics
) -> LocalizationResult | None:
    """Prefer the `assumed` focal length unless the `free` one differs by more than its own scatter."""
    if free is None:  # The assumed value is uncertain, so it needs a high inlier ratio.
        return fixed if fixed and fixed.inlier_ratio >= _HIGH_RATIO.inlier_ratio else None
    tolerance = _get_focal_tolerance(free)
    # A small focal error is absorbed by the position, so correcting it hardly changes the inlier ratio.
    min_gain = 0.97 if fixed and tolerance == _FINE_FOCAL_TOLERANCE else _MIN_FOCAL_LENGTH_GAIN
    is_better = free.inlier_ratio > min_gain * (fixed or _MEDIUM_RATIO).inlier_ratio
    return free if is_better and _compute_focal_error(free.camera, assumed) > tolerance else fixed


def _meets_inlier_thresholds(result: LocalizationResult, hypothesis: PoseHypothesis) -> bool:
    descriptor_inlier_count = len(replace(hypothesis, camera=result.camera).inliers)
    inlier_statistics = np.array(
        _InlierStatistics(len(result.inliers), result.inlier_ratio, descriptor_inlier_count)
    )
    uncertainty = compute_position_uncertainty(
        result.camera, result.inliers, result.focal_length_was_optimized
    )
    return bool(
        (inlier_statistics >= (_HIGH_RATIO, _MEDIUM_RATIO, _LOW_RATIO)).all(axis=1).any()
        and descriptor_inlier_count >= len(hypothesis.inliers) / 2
        and uncertainty <= _MAX_POSITION_UNCERTAINTY_METERS * (2 if result.focal_length_was_optimized else 1)
    )


def _rank_frame_ids(matches: Correspondences) -> list[int]:
    """Order the frames by match count, omitting those with less than a tenth of the maximum."""
    frame_ids, counts = np.unique(matches.frame_ids, return_counts=True)
    return [int(frame_ids[index]) for index in np.argsort(-counts) if counts[index] >= counts.max() / 10]
