"""Detection of frames whose poses contradict the rest of the scan, alone or in a run."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import compress
from typing import TYPE_CHECKING

import numpy as np

from core.datasets.validation.consistency import PairEvaluator
from core.datasets.validation.sampling import FrameSample, FrameSampler
from core.datasets.validation.trajectory import Trajectory
from core.geometry.pose_sampling import compute_pose_distances

if TYPE_CHECKING:
    from jaxtyping import Float, Int

SCREENING_FRAME_COUNT = 28  # decoded for every scan
INSPECTION_FRAME_COUNT = 200  # decoded once the screening has found a conflict
MIN_MAJORITY_FRAME_COUNT = 3
_NEIGHBOR_COUNT = 3
_MIN_PRECISE_CORRELATION = 0.8
_UNDECIDED_WEIGHT = 0.25  # for overlapping frames that neither match nor conflict

type Pair = tuple[int, int]


def find_outlier_indices(
    poses: Float[np.ndarray, "frame 4 4"], frame_ids: Sequence[int], sampler: FrameSampler
) -> list[int]:
    """Return the indices of the frames that a larger, self-consistent part of the scan contradicts.

    Decoding every frame is too slow, so only the largest discontinuities of the trajectory are examined.
    """
    if len(poses) <= MIN_MAJORITY_FRAME_COUNT:
        return []
    trajectory = Trajectory(poses, frame_ids)
    ranked_steps = trajectory.rank_discontinuities()[:INSPECTION_FRAME_COUNT]
    indices = list(dict.fromkeys(index for step in ranked_steps for index in (step, step + 1)))
    for frame_count in (SCREENING_FRAME_COUNT, INSPECTION_FRAME_COUNT):
        sampler.load_samples(indices[:frame_count])
        graph = _ConsistencyGraph(trajectory, sampler.get_cached_samples())
        if not graph.conflicts:
            break
    return graph.find_outlier_indices()


class _ConsistencyGraph:
    """Splits the trajectory into segments at unverified steps, and compares frames across segments."""

    def __init__(self, trajectory: Trajectory, samples: Mapping[int, FrameSample]) -> None:
        self._trajectory, self._poses, self._samples = trajectory, trajectory.poses, samples
        self.agreements: list[Pair] = []
        self.conflicts: list[Pair] = []
        self._undecided: list[Pair] = []
        steps = [(index, index + 1) for index in sorted(samples) if index + 1 in samples]
        # Drift misaligns textures too, so a texture conflict counts only between consecutive frames.
        self._compare_pairs(steps, trajectory.is_continuous[[first for first, _ in steps]])
        is_boundary = np.zeros(len(self._poses), bool)
        is_boundary[[second for _, second in set(steps) - set(self.agreements)]] = True
        self._segments = np.cumsum(is_boundary)
        self._compare_pairs(sorted(self._select_cross_segment_pairs() - set(steps)), False)

    def _compare_pairs(self, pairs: list[Pair], use_texture: np.ndarray | bool) -> None:
        if not pairs:
            return
        evaluator = PairEvaluator(self._samples, pairs)
        result = evaluator.evaluate(self._poses[evaluator.frame_indices])
        # Where poses or intrinsics are imprecise throughout, misaligned texture does not single out a frame.
        is_precise = np.median(result.correlation) > _MIN_PRECISE_CORRELATION
        is_conflict = result.has_depth_conflict | (result.has_texture_conflict & use_texture & is_precise)
        self.agreements += compress(pairs, result.is_consistent)
        self.conflicts += compress(pairs, is_conflict)
        self._undecided += compress(pairs, result.is_comparable & ~result.is_consistent & ~is_conflict)

    def _select_cross_segment_pairs(self) -> set[Pair]:
        """Pair each frame with the nearest frames of other segments, in pose and in time."""
        indices = np.array(sorted(self._samples))
        pairs: set[Pair] = set()
        for index in indices.tolist():
            candidate_indices = indices[self._segments[indices] != self._segments[index]]
            by_pose = np.argsort(compute_pose_distances(self._poses[index], self._poses[candidate_indices]))
            neighbors = candidate_indices[by_pose[:_NEIGHBOR_COUNT]].tolist()
            # The first frame beyond the next segment links the two sides of a run.
            beyond = candidate_indices[self._segments[candidate_indices] > self._segments[index] + 1]
            if index + 1 in candidate_indices:
                neighbors += beyond[:1].tolist()
            pairs.update((min(index, neighbor), max(index, neighbor)) for neighbor in neighbors)
        return pairs

    def find_outlier_indices(self) -> list[int]:
        clusters = self._merge_segments()
        sizes = np.bincount(clusters)
        support = self._compute_support(clusters, _UNDECIDED_WEIGHT)
        # One conflict is too little evidence against a long run.
        is_contradicted = support < np.where(sizes > MIN_MAJORITY_FRAME_COUNT, -1, 0)
        contradicted: set[int] = set()
        for cluster in np.argsort(-sizes, kind="stable").tolist():
            if cluster in contradicted or sizes[cluster] < MIN_MAJORITY_FRAME_COUNT:
                continue
            contradicted.update(
                smaller_cluster
                for smaller_cluster in range(len(sizes))
                if sizes[smaller_cluster] < sizes[cluster] and is_contradicted[cluster, smaller_cluster]
            )
        is_outlier = np.isin(clusters, list(contradicted))
        # An excursion may overlap nothing that could contradict it. It stays if other frames confirm it.
        for run in self._trajectory.find_excursions():
            is_outlier[run] |= sizes[clusters[run]] <= len(run)
        return np.flatnonzero(is_outlier).tolist()

    def _merge_segments(self) -> Int[np.ndarray, " frame"]:
        """Repeatedly merge the two clusters with the most net agreements, while that count is positive."""
        clusters = self._segments.copy()
        while (support := self._compute_support(clusters)).max() > 0:
            first, second = np.unravel_index(support.argmax(), support.shape)
            clusters[clusters == second] = first
        return clusters

    def _compute_support(
        self, clusters: Int[np.ndarray, " frame"], undecided_weight: float = 0
    ) -> Float[np.ndarray, "cluster cluster"]:
        """Return agreements minus conflicts between each two distinct clusters."""
        support = np.zeros((clusters.max() + 1,) * 2)
        for pairs, weight in (
            (self.agreements, 1),
            (self.conflicts, -1),
            (self._undecided, undecided_weight),
        ):
            np.add.at(support, tuple(clusters[np.array(pairs, int).reshape(-1, 2)].T), weight)
        np.fill_diagonal(support, 0)
        return support + support.T
