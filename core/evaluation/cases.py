"""Splitting a scan into reference frames and held-out target frames."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from core.geometry.projection import cull_to_frustum
from core.image.resampling import resample_to_intrinsics
from core.reconstruction.point_cloud_lod import select_diverse_frames
from core.references.pose_clustering import select_cluster_representatives
from core.structures.scene import Scene

if TYPE_CHECKING:
    from jaxtyping import Bool, Float

CANDIDATE_COUNT = 24  # more than the target count, since many candidates have too little coverage
SPARSE_REFERENCE_COUNT = 4
SCENENET_MIN_COVERAGE = 0.4  # the paper's value for that data set
COVERAGE_PIXEL_COUNT = 64 * 48
COVERAGE_POINT_COUNT = 160 * 120  # per reference
MAX_COVERAGE_FRAME_COUNT = 120  # Coverage is measured from this many frames of a long scan.


@dataclass(frozen=True)
class Protocol:
    target_count: int
    min_coverage: float  # fraction of a target's pixels that reference points must project to
    # No reference is within both this distance and this viewing angle of a target.
    exclusion_meters: float = 0.2
    exclusion_degrees: float = 12.0
    max_reference_count: int | None = None


PROTOCOLS = {
    "sparse": Protocol(target_count=8, min_coverage=0.5, max_reference_count=SPARSE_REFERENCE_COUNT),
    "dense": Protocol(target_count=8, min_coverage=0.5),
    "far": Protocol(4, min_coverage=0.4, exclusion_meters=0.8, exclusion_degrees=50, max_reference_count=40),
}


@dataclass(frozen=True)
class EvaluationCase:
    reference_ids: list[int]
    target_ids: list[int]  # empty if no frame satisfies the protocol


def select_case(scene: Scene, protocol_name: str) -> EvaluationCase:
    """The selection is deterministic, and independent of the methods that are evaluated."""
    selector = _CaseSelector(scene, PROTOCOLS[protocol_name])
    return (
        selector.select_references_first() if protocol_name == "sparse" else selector.select_targets_first()
    )


class _CaseSelector:
    def __init__(self, scene: Scene, protocol: Protocol) -> None:
        self._scene, self._protocol = scene, protocol
        self._get_points = cache(self._unproject_frame)
        self._get_coverage_mask = cache(self._compute_coverage_mask)

    def select_references_first(self) -> EvaluationCase:
        """As in the paper: references by pose clustering, then targets by clustering the other frames."""
        scene = self._scene
        reference_ids = select_cluster_representatives(scene, scene.frame_ids, SPARSE_REFERENCE_COUNT)
        is_scenenet = scene.format_name.startswith("SceneNet")
        min_coverage = SCENENET_MIN_COVERAGE if is_scenenet else self._protocol.min_coverage
        remaining_ids = self._exclude_nearby(scene.frame_ids, reference_ids)
        target_ids = [
            frame_id
            for frame_id in select_cluster_representatives(scene, remaining_ids, CANDIDATE_COUNT)
            if self._compute_coverage(frame_id, reference_ids) >= min_coverage
        ]
        return EvaluationCase(reference_ids, _sample_evenly(target_ids, self._protocol.target_count))

    def select_targets_first(self) -> EvaluationCase:
        """Add diverse targets greedily, while the frames that remain as references cover every target."""
        scene, protocol = self._scene, self._protocol
        candidate_ids = select_cluster_representatives(scene, scene.frame_ids, CANDIDATE_COUNT)
        candidate_ids = select_diverse_frames(scene, candidate_ids, CANDIDATE_COUNT) if candidate_ids else []
        pool_ids = _sample_evenly(scene.frame_ids, MAX_COVERAGE_FRAME_COUNT)
        best_target_ids: list[int] = []
        for start in range(len(candidate_ids)):
            target_ids: list[int] = []
            for frame_id in candidate_ids[start:] + candidate_ids[:start]:
                if len(target_ids) < protocol.target_count and self._are_covered(
                    [*target_ids, frame_id], pool_ids
                ):
                    target_ids.append(frame_id)
            best_target_ids = max(best_target_ids, target_ids, key=len)
            if len(best_target_ids) == protocol.target_count:
                break
        source_ids = pool_ids if protocol.max_reference_count else scene.frame_ids
        return EvaluationCase(self._select_references(source_ids, best_target_ids), sorted(best_target_ids))

    def _are_covered(self, target_ids: list[int], frame_ids: list[int]) -> bool:
        reference_ids = self._select_references(frame_ids, target_ids)
        return all(
            self._compute_coverage(target_id, reference_ids) >= self._protocol.min_coverage
            for target_id in target_ids
        )

    def _select_references(self, frame_ids: list[int], target_ids: list[int]) -> list[int]:
        reference_ids = self._exclude_nearby(frame_ids, target_ids)
        return _sample_evenly(reference_ids, self._protocol.max_reference_count or len(reference_ids))

    def _exclude_nearby(self, frame_ids: list[int], anchor_ids: list[int]) -> list[int]:
        """Return the `frame_ids` outside the exclusion zone of every frame in `anchor_ids`."""
        cameras, protocol = self._scene.cameras, self._protocol
        poses = np.reshape([cameras[frame_id].world_from_camera for frame_id in frame_ids], (-1, 4, 4))
        is_nearby = np.zeros(len(frame_ids), bool)
        for anchor in map(cameras.__getitem__, anchor_ids):
            is_close = np.linalg.norm(poses[:, :3, 3] - anchor.position, axis=1) < protocol.exclusion_meters
            is_aligned = poses[:, :3, 2] @ anchor.forward > np.cos(np.radians(protocol.exclusion_degrees))
            is_nearby |= is_close & is_aligned
        return [frame_ids[index] for index in np.flatnonzero(~is_nearby)]

    def _compute_coverage(self, target_id: int, reference_ids: list[int]) -> float:
        masks = [self._get_coverage_mask(target_id, reference_id) for reference_id in reference_ids]
        return float(np.any(masks, axis=0).mean())

    def _compute_coverage_mask(self, target_id: int, reference_id: int) -> Bool[np.ndarray, " pixel"]:
        camera = self._scene.cameras[target_id]
        intrinsics = camera.intrinsics.limit_pixel_count(COVERAGE_PIXEL_COUNT)
        mask = np.zeros(intrinsics.width * intrinsics.height, bool)
        mask[
            cull_to_frustum(self._get_points(reference_id), camera.with_intrinsics(intrinsics)).pixel_indices
        ] = True
        return mask

    def _unproject_frame(self, frame_id: int) -> Float[np.ndarray, "point 3"]:
        if (frame := self._scene.read_frame(frame_id, width=1)) is None:
            return np.empty((0, 3))
        source = frame.depth_camera.intrinsics
        target = source.limit_pixel_count(COVERAGE_POINT_COUNT)
        depth = resample_to_intrinsics(frame.depth, source, target)
        return frame.depth_camera.with_intrinsics(target).unproject(depth)[depth > 0]


def _sample_evenly(frame_ids: Sequence[int], max_count: int) -> list[int]:
    indices = np.linspace(0, len(frame_ids) - 1, min(max_count, len(frame_ids))).round().astype(int)
    return [frame_ids[index] for index in indices]
