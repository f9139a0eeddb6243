"""Search for the interpretation of poses, scale and intrinsics under which the frames agree best."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING

import numpy as np

from core.datasets.validation.consistency import PairConsistency, PairEvaluator
from core.datasets.validation.sampling import FrameSample, compute_median_depth
from core.geometry.conventions import PoseConvention
from core.geometry.intrinsics import Intrinsics

if TYPE_CHECKING:
    from jaxtyping import Bool, Float

MIN_SCORE_RATIO = 1.15  # by which every corrected parameter must raise the score
MIN_SINGLE_PAIR_SCORE_RATIO = 4.0  # In one pair, pose noise can mimic a misinterpretation.
MIN_TOTAL_GAIN = 0.15  # summed over pairs; a perfect pair scores 1
# On valid scans, sensor bias and drift move the estimate of the scale, the more so with few frames.
MIN_SCALE_ERROR, MIN_SHORT_SCAN_SCALE_ERROR = 1.15, 1.22
MAX_SHORT_SCAN_FRAME_COUNT = 7
MIN_FOCAL_ERROR = 1.3  # Nominal focal lengths are off by up to 11%, and estimates by as much again.
MIN_CENTER_ERROR = 1.04
_MIN_INFORMATIVE_GAIN = 0.03
_TIE_RATIO = 0.93
_SEED_COUNT = 3
_NOMINAL_FOCAL_SCALES = (0.9, 0.95, 1.0, 1.05, 1.1)
_POSE_OFFSETS = (-2, -1, 1, 2)
_MIN_FRAMES_FOR_OFFSET = 5
_LOCAL_FACTORS = (0.6, 0.8, 1.25, 1.67)
_BASELINE_TO_DEPTH_RATIOS = np.geomspace(0.01, 1.5, 20)
_REFINEMENT_STEPS = (1.12, 1.06, 1.03, 1.015, 1.007)


@dataclass(frozen=True)
class Hypothesis:
    """Corrections to a loaded scan. The defaults change nothing."""

    convention: PoseConvention = PoseConvention.OPENCV
    pose_offset: int = 0  # The frame at index i takes the pose at index i + pose_offset.
    translation_scale: float = 1.0  # converts camera positions to the unit of the depth
    focal_scale: float = 1.0
    image_scale: float = 1.0  # image size / the size that the intrinsics are for

    def correct_poses(self, poses: Float[np.ndarray, "*batch 4 4"]) -> Float[np.ndarray, "*batch 4 4"]:
        """Apply the scale and the convention, but not the offset."""
        scaled = poses.copy()
        scaled[..., :3, 3] *= self.translation_scale
        return self.convention.convert_pose(scaled)

    def correct_intrinsics(self, intrinsics: Intrinsics) -> Intrinsics:
        focal_scale = self.focal_scale * self.image_scale
        return replace(
            intrinsics,
            fx=intrinsics.fx * focal_scale,
            fy=intrinsics.fy * focal_scale,
            cx=(intrinsics.cx + 0.5) * self.image_scale - 0.5,
            cy=(intrinsics.cy + 0.5) * self.image_scale - 0.5,
        )


AS_LOADED = Hypothesis()


class HypothesisSearch:
    """`samples` and `pairs` are keyed by index into `poses`."""

    def __init__(
        self,
        poses: Float[np.ndarray, "frame 4 4"],
        samples: Mapping[int, FrameSample],
        pairs: Sequence[tuple[int, int]],
    ) -> None:
        self._poses, self.pairs = poses, np.array(pairs)
        self._evaluator = PairEvaluator(samples, pairs)
        self._intrinsics = [samples[index].intrinsics for index in self._evaluator.frame_indices]
        self.median_depth = compute_median_depth(samples.values())
        self._results: dict[Hypothesis, PairConsistency] = {}

    def evaluate(self, hypothesis: Hypothesis) -> PairConsistency:
        if hypothesis not in self._results:
            poses = self._get_poses(hypothesis, np.array(self._evaluator.frame_indices))
            matrices = None
            if hypothesis.focal_scale != 1 or hypothesis.image_scale != 1:
                matrices = np.array(
                    [hypothesis.correct_intrinsics(loaded).matrix for loaded in self._intrinsics]
                )
            self._results[hypothesis] = self._evaluator.evaluate(poses, matrices)
        return self._results[hypothesis]

    def compute_score(self, hypothesis: Hypothesis) -> float:
        scores = self.evaluate(hypothesis).scores[self._get_pair_mask(hypothesis)]
        return float(scores.mean()) if len(scores) else -np.inf

    def find_best_hypotheses(self) -> list[Hypothesis]:
        """Return the consistent hypotheses that are clearly better than `AS_LOADED` and tie for best."""
        candidates = [AS_LOADED, *self._generate_neighbors(AS_LOADED)]
        if self._select_best(candidates) == AS_LOADED and self._is_supported(AS_LOADED):
            return []
        candidates += self._generate_scale_grid()
        seeds = [
            self._select_best(candidate for candidate in candidates if candidate.convention == convention)
            for convention in PoseConvention
        ]
        seeds.sort(key=self.compute_score, reverse=True)
        # Seeds may converge to one solution, up to the precision of the scale. Keep its best version.
        sorted_optima = sorted(map(self._optimize_hypothesis, seeds[:_SEED_COUNT]), key=self.compute_score)
        distinct_optima = {(optimum.convention, optimum.pose_offset): optimum for optimum in sorted_optima}
        optima = sorted(distinct_optima.values(), key=self.compute_score, reverse=True)
        # A slightly wrong focal length resembles an error in scale, so the baseline may adjust it.
        baseline = self._select_best(Hypothesis(focal_scale=scale) for scale in _NOMINAL_FOCAL_SCALES)
        return [
            optimum
            for optimum in optima
            if self.compute_score(optimum) > _TIE_RATIO * self.compute_score(optima[0])
            and self._is_supported(optimum)
            and self.outperforms(optimum, baseline)
            and optimum != AS_LOADED
        ]

    def _optimize_hypothesis(self, hypothesis: Hypothesis) -> Hypothesis:
        hypothesis = self._refine_hypothesis(hypothesis)
        neighbors = [
            neighbor
            for neighbor in self._generate_neighbors(hypothesis)
            if neighbor.convention == hypothesis.convention
        ]
        return self._simplify_hypothesis(self._refine_hypothesis(self._select_best([hypothesis, *neighbors])))

    def outperforms(self, hypothesis: Hypothesis, baseline: Hypothesis) -> bool:
        mask = self._get_pair_mask(hypothesis) & self._get_pair_mask(baseline)
        scores, baseline_scores = (
            self.evaluate(hypothesis).scores[mask],
            self.evaluate(baseline).scores[mask],
        )
        gains = scores - baseline_scores
        # A pair with no baseline scores high under both hypotheses, and would dilute the ratio.
        informative_score = baseline_scores[np.abs(gains) > _MIN_INFORMATIVE_GAIN].sum()
        min_ratio = MIN_SCORE_RATIO if len(scores) > 1 else MIN_SINGLE_PAIR_SCORE_RATIO
        is_large = gains.sum() > max(MIN_TOTAL_GAIN, (min_ratio - 1) * informative_score)
        # A misinterpretation degrades all pairs. A gain in only some of them is due to pose outliers.
        return bool(is_large and -gains[gains < 0].sum() < 0.2 * gains[gains > 0].sum())

    def _select_best(self, hypotheses: Iterable[Hypothesis]) -> Hypothesis:
        return max(hypotheses, key=self.compute_score)

    def _get_poses(self, hypothesis: Hypothesis, indices: np.ndarray) -> Float[np.ndarray, "*batch 4 4"]:
        return hypothesis.correct_poses(
            self._poses.take(indices + hypothesis.pose_offset, axis=0, mode="clip")
        )

    def _get_pair_mask(self, hypothesis: Hypothesis) -> Bool[np.ndarray, " pair"]:
        """Exclude the pairs in which `pose_offset` leaves a frame without a pose."""
        indices = self.pairs + hypothesis.pose_offset
        return ((indices >= 0) & (indices < len(self._poses))).all(axis=1)

    def _is_supported(self, hypothesis: Hypothesis) -> bool:
        result, mask = self.evaluate(hypothesis), self._get_pair_mask(hypothesis)
        consistent_count = (result.is_consistent & mask).sum()
        has_majority = consistent_count >= 0.6 * (result.is_comparable & mask).sum()
        return bool(has_majority and consistent_count >= min(2, len(self.pairs)))

    def _generate_neighbors(self, hypothesis: Hypothesis) -> Iterable[Hypothesis]:
        yield from (replace(hypothesis, convention=convention) for convention in PoseConvention)
        if len(self._poses) >= _MIN_FRAMES_FOR_OFFSET:
            yield from (replace(hypothesis, pose_offset=offset) for offset in _POSE_OFFSETS)
        for factor in _LOCAL_FACTORS:
            yield replace(hypothesis, translation_scale=hypothesis.translation_scale * factor)
            yield replace(hypothesis, focal_scale=factor, image_scale=1.0)
        intrinsics = self._intrinsics[0]
        centers = np.array([intrinsics.cx / intrinsics.width, intrinsics.cy / intrinsics.height])
        centers += 0.5 / np.array([intrinsics.width, intrinsics.height])
        if centers.min() > 0 and _exceeds_ratio(image_scale := float(0.5 / centers.mean()), MIN_CENTER_ERROR):
            yield replace(hypothesis, image_scale=image_scale, focal_scale=1.0)

    def _generate_scale_grid(self) -> Iterable[Hypothesis]:
        """Yield each convention at every scale that gives the pairs a plausible baseline."""
        for convention in PoseConvention:
            positions = self._get_poses(Hypothesis(convention), self.pairs)[..., :3, 3]
            baseline = np.median(np.linalg.norm(positions[:, 0] - positions[:, 1], axis=-1))
            if baseline > 0:
                for scale in _BASELINE_TO_DEPTH_RATIOS * self.median_depth / baseline:
                    yield Hypothesis(convention, translation_scale=float(scale))

    def _refine_hypothesis(self, hypothesis: Hypothesis) -> Hypothesis:
        """Coordinate search with decreasing steps, on the scale and on any corrected intrinsics."""
        for step in _REFINEMENT_STEPS:
            factors = 1, step, 1 / step
            scale, focal_scale, image_scale = (
                hypothesis.translation_scale,
                hypothesis.focal_scale,
                hypothesis.image_scale,
            )
            hypothesis = self._select_best(
                replace(hypothesis, translation_scale=scale * factor) for factor in factors
            )
            if focal_scale != 1:
                hypothesis = self._select_best(
                    replace(hypothesis, focal_scale=focal_scale * factor) for factor in factors
                )
            if image_scale != 1:
                hypothesis = self._select_best(
                    replace(hypothesis, image_scale=image_scale * factor) for factor in factors
                )
        return hypothesis

    def _simplify_hypothesis(self, hypothesis: Hypothesis) -> Hypothesis:
        """Reset each correction that is within calibration error or that the data do not require."""
        if not _exceeds_ratio(hypothesis.focal_scale, MIN_FOCAL_ERROR):
            hypothesis = replace(hypothesis, focal_scale=1.0)
        is_short = len(self._poses) <= MAX_SHORT_SCAN_FRAME_COUNT
        if not _exceeds_ratio(
            hypothesis.translation_scale, MIN_SHORT_SCAN_SCALE_ERROR if is_short else MIN_SCALE_ERROR
        ):
            hypothesis = replace(hypothesis, translation_scale=1.0)
        if not _exceeds_ratio(hypothesis.image_scale, MIN_CENTER_ERROR):
            hypothesis = replace(hypothesis, image_scale=1.0)
        for field in reversed(fields(Hypothesis)):
            reduced_hypothesis = replace(hypothesis, **{field.name: getattr(AS_LOADED, field.name)})
            if not self.outperforms(hypothesis, reduced_hypothesis):
                hypothesis = reduced_hypothesis
        return hypothesis


def _exceeds_ratio(factor: float, max_factor: float) -> bool:
    return max(factor, 1 / factor) > max_factor
