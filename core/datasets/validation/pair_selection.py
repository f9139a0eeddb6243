"""Selection of the frame pairs that best discriminate between interpretations of a scan."""

from __future__ import annotations

from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from jaxtyping import Float

_ANCHOR_COUNT = 8
_PAIR_COUNT = 16
_BASELINE_METERS = 0.5
_ROTATION_RADIANS = np.radians(20)
_MAX_FRAME_DISTANCE = 300  # Over longer intervals, drift dominates.


def select_probe_pairs(poses: Float[np.ndarray, "frame 4 4"]) -> list[tuple[int, int]]:
    """Return pairs of indices into `poses` that probably overlap and have a useful baseline.

    The poses may be incorrect, so the selection relies on frame order and on rotation angles, which no pose
    convention or unit changes.
    """
    frame_count = len(poses)
    if frame_count < 2:
        return []
    extent = float(np.linalg.norm(np.ptp(poses[:, :3, 3], axis=0)))
    baseline = float(np.clip(_BASELINE_METERS, 0.03 * extent, 0.5 * extent))
    anchors = np.unique(np.linspace(0, frame_count - 2, _ANCHOR_COUNT).astype(int)).tolist()
    pairs = [(anchor, _find_partner(poses, anchor, baseline)) for anchor in anchors]
    indices = sorted({index for pair in pairs for index in pair})
    # Frames that face the same way usually overlap too, even if the files are in no temporal order.
    remaining_pairs = [pair for pair in combinations(indices, 2) if pair not in pairs]
    remaining_pairs.sort(key=lambda pair: float(_compute_rotation_angles(poses[pair[0]], poses[pair[1]])))
    return (pairs + remaining_pairs)[:_PAIR_COUNT]


def _find_partner(poses: Float[np.ndarray, "frame 4 4"], anchor: int, baseline: float) -> int:
    """Return the first later frame that has moved by `baseline` or rotated by `_ROTATION_RADIANS`."""
    later = poses[anchor + 1 : anchor + 1 + _MAX_FRAME_DISTANCE]
    has_moved = np.linalg.norm(later[:, :3, 3] - poses[anchor, :3, 3], axis=1) > baseline
    has_moved |= _compute_rotation_angles(poses[anchor], later) > _ROTATION_RADIANS
    return anchor + 1 + int(has_moved.argmax() if has_moved.any() else len(later) - 1)


def _compute_rotation_angles(
    pose: Float[np.ndarray, "4 4"], poses: Float[np.ndarray, "*batch 4 4"]
) -> Float[np.ndarray, "*batch"]:
    traces = (poses[..., :3, :3] * pose[:3, :3]).sum(axis=(-2, -1))
    return np.arccos(np.clip((traces - 1) / 2, -1, 1))
