"""Selecting the frames from which a camera is rendered."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from core.errors import InputError
from core.geometry.camera import Camera
from core.references.coverage_selection import CoverageSelector
from core.references.pose_clustering import select_cluster_representatives
from core.structures.scene import Scene


@dataclass(frozen=True)
class SelectionConfig:
    method: Literal["coverage", "clustering"] | tuple[int, ...] = "coverage"  # or explicit frame IDs
    pinned_ids: frozenset[int] = frozenset()
    excluded_ids: frozenset[int] = frozenset()


class ReferenceSelector:
    """Its only state is caches, so a selection depends only on its arguments."""

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._coverage_selector = CoverageSelector(scene)
        self._select_by_clustering = functools.lru_cache(maxsize=4)(
            lambda excluded_ids: select_cluster_representatives(
                scene, [frame_id for frame_id in scene.frame_ids if frame_id not in excluded_ids]
            )
        )

    def select_frames(
        self, camera: Camera, config: SelectionConfig, ignore_masks: Mapping[int, np.ndarray]
    ) -> tuple[int, ...]:
        """Return the IDs of the references of `camera`, in ascending order."""
        selected_ids: Sequence[int]
        if config.method == "coverage":
            selected_ids = self._coverage_selector.select_frames(camera, config.excluded_ids, ignore_masks)
        elif config.method == "clustering":
            selected_ids = self._select_by_clustering(config.excluded_ids)
        else:
            selected_ids = config.method
        frame_ids = tuple(sorted({*selected_ids, *config.pinned_ids} - config.excluded_ids))
        if not frame_ids:
            message = f"{self._scene.name} has no frame left to render from: all are unusable or excluded"
            if self._scene.skipped_frames:
                frame_id, reason = min(self._scene.skipped_frames.items())
                message += f" (frame {frame_id}: {reason})"
            raise InputError(message)
        for frame_id in frame_ids:
            check_reference_id(self._scene, frame_id)
        return frame_ids

    def estimate_coverage(
        self, camera: Camera, frame_ids: Sequence[int], ignore_masks: Mapping[int, np.ndarray]
    ) -> float:
        """Return the approximate fraction of the camera's image that the frames cover."""
        return self._coverage_selector.estimate_coverage(camera, frame_ids, ignore_masks)


def check_reference_id(scene: Scene, frame_id: int) -> None:
    if reason := scene.skipped_frames.get(frame_id):
        raise InputError(f"frame {frame_id} of {scene.name} cannot be a reference: {reason}")
    if frame_id not in scene.cameras:
        raise InputError(
            f"{scene.name} has no frame {frame_id}: "
            f"its frames are {min(scene.cameras)} to {max(scene.cameras)}"
        )
