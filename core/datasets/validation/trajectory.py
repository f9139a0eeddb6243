"""Discontinuities of a camera trajectory, found from the poses alone."""

from __future__ import annotations

from bisect import bisect
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from core.geometry.pose_sampling import METERS_PER_RADIAN, embed_pose

if TYPE_CHECKING:
    from jaxtyping import Float

_MIN_CONTINUOUS_FRAME_COUNT = 8
_NOISE_METERS = 0.01
_MIN_EXCURSION_METERS = 1.0
_MAX_EXCURSION_FRAME_COUNT = 100


class Trajectory:
    """Step i leads from `poses[i]` to `poses[i + 1]`."""

    def __init__(self, poses: Float[np.ndarray, "frame 4 4"], frame_ids: Sequence[int]) -> None:
        self.poses = poses
        id_gaps = np.diff(frame_ids)
        self._durations = np.maximum(id_gaps / np.median(id_gaps), 1)
        # True for a step that skips no frames, in a scan long enough to be a sequence.
        self.is_continuous = (self._durations == 1) & (len(poses) >= _MIN_CONTINUOUS_FRAME_COUNT)

    def rank_discontinuities(self) -> list[int]:
        """Return the steps, ordered by how much their velocity differs from that of the steps around them."""
        positions = self.poses[:, :3, 3]
        axes = METERS_PER_RADIAN * self.poses[:, :3, 1:3].reshape(-1, 6)
        scores = np.maximum(self._compute_jump_scores(positions), self._compute_jump_scores(axes))
        return np.argsort(-scores, kind="stable").tolist()

    def _compute_jump_scores(
        self, values: Float[np.ndarray, "frame dimension"]
    ) -> Float[np.ndarray, " step"]:
        velocities = np.diff(values, axis=0) / self._durations[:, None]
        windows = sliding_window_view(np.pad(velocities, ((2, 2), (0, 0)), "reflect"), 5, axis=0)
        jumps = np.linalg.norm(velocities - np.median(windows, axis=-1), axis=1)
        return jumps / (np.median(jumps) + _NOISE_METERS)

    def find_excursions(self) -> list[range]:
        """Return the short runs that the camera enters and leaves much faster than it otherwise moves."""
        embedding = embed_pose(self.poses)
        lengths = np.linalg.norm(np.diff(embedding, axis=0), axis=1)
        threshold = max(_MIN_EXCURSION_METERS, 3 * float(np.quantile(lengths, 0.7)))
        jumps = np.flatnonzero((lengths > threshold) & self.is_continuous).tolist()
        max_run_length = min(len(self.poses) // 4, _MAX_EXCURSION_FRAME_COUNT)
        runs: list[range] = []
        for entry_step in jumps:
            if runs and entry_step < runs[-1].stop:
                continue
            for exit_step in jumps[bisect(jumps, entry_step) : bisect(jumps, entry_step + max_run_length)]:
                run = range(entry_step + 1, exit_step + 1)
                distance = np.linalg.norm(embedding[run.stop] - embedding[entry_step])
                if distance < min(lengths[entry_step], (len(run) + 1) * threshold) / 2:
                    runs.append(run)
                    break
        return runs
