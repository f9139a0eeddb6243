"""The immutable project model. Each edit returns a new Project, so undo restores a reference."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count
from pathlib import Path

import numpy as np

from core.datasets.calibration_overrides import CalibrationOverrides
from core.geometry.camera import Camera
from core.geometry.validation import check_count
from core.io.digests import compute_mask_digest
from core.project.results import CameraResults, KeptRun
from core.synthesis.config import CompletionSettings

MAX_PATH_SECONDS = 600
MAX_FPS = 120
MAX_MASK_SIDE = 512
MAX_MASK_COUNT = 2000
MAX_RUN_COUNT = 100


@dataclass(frozen=True, eq=False)
class VirtualCamera:
    """A camera to complete. `id` is stable across edits, and is the key of its result."""

    id: int
    name: str
    camera: Camera
    source_frame_id: int | None = None  # the frame whose pose it copies; None once it is moved
    # Frames excluded from the references, so that the source frame is valid ground truth.
    held_out_frame_ids: frozenset[int] = frozenset()
    locked: bool = False  # completions keep its result, and make other views consistent with it
    refill_mask: np.ndarray | None = None  # bool, any resolution: pixels of its result to inpaint again

    def with_camera(self, camera: Camera) -> VirtualCamera:
        """Replace `camera`, and reset the fields that depend on the previous pose or intrinsics."""
        if is_same_camera(camera, self.camera):
            return self
        if np.array_equal(camera.world_from_camera, self.camera.world_from_camera):
            return replace(self, camera=camera, refill_mask=None)
        return VirtualCamera(self.id, self.name, camera)


@dataclass(frozen=True)
class CameraPath:
    name: str
    keyframe_ids: tuple[int, ...]  # camera IDs
    duration_seconds: float = 10.0
    fps: int = 30
    closed: bool = False

    @property
    def frame_count(self) -> int:
        return max(2, round(self.duration_seconds * self.fps))


@dataclass(frozen=True, eq=False)
class Project:
    scene_path: Path | None = None  # None selects the demo room
    calibration_overrides: CalibrationOverrides = field(default_factory=CalibrationOverrides)
    up: tuple[float, float, float] | None = None  # None uses the scan's up vector, or estimates one
    cameras: tuple[VirtualCamera, ...] = ()
    paths: tuple[CameraPath, ...] = ()
    settings: CompletionSettings = field(default_factory=CompletionSettings)
    # By frame ID: bool masks, at any resolution, of the pixels that completions ignore.
    frame_masks: Mapping[int, np.ndarray] = field(default_factory=dict)
    # By frame ID: world_from_camera of relocalized frames whose tracking was lost.
    recovered_poses: Mapping[int, np.ndarray] = field(default_factory=dict)
    runs: tuple[KeptRun, ...] = ()

    @cached_property
    def held_out_frame_ids(self) -> frozenset[int]:
        return frozenset().union(*(camera.held_out_frame_ids for camera in self.cameras))

    @cached_property
    def effective_settings(self) -> CompletionSettings:
        """`settings` with the held-out frames excluded."""
        return exclude_frames(self.settings, self.held_out_frame_ids)

    @cached_property
    def preview_settings(self) -> CompletionSettings:
        """`effective_settings` with a fixed preset, as previews do not depend on it."""
        return replace(self.effective_settings, preset="draft")

    @cached_property
    def _cameras_by_id(self) -> dict[int | None, VirtualCamera]:
        return {camera.id: camera for camera in self.cameras}

    @cached_property
    def _mask_digests(self) -> dict[int, str]:
        return {frame_id: compute_mask_digest(mask) for frame_id, mask in self.frame_masks.items()}

    def get_camera(self, camera_id: int | None) -> VirtualCamera | None:
        return self._cameras_by_id.get(camera_id)

    def get_keyframes(self, path: CameraPath) -> list[VirtualCamera]:
        return [camera for camera_id in path.keyframe_ids if (camera := self.get_camera(camera_id))]

    def get_mask_digests(self, frame_ids: Iterable[int]) -> dict[int, str]:
        """Return the digest of each mask on `frame_ids`, by frame ID."""
        return {
            frame_id: self._mask_digests[frame_id] for frame_id in frame_ids if frame_id in self.frame_masks
        }

    def with_cameras(self, cameras: Iterable[VirtualCamera]) -> Project:
        """Replace the cameras that have the same IDs, and append the others."""
        cameras_by_id = {camera.id: camera for camera in (*self.cameras, *cameras)}
        return replace(self, cameras=tuple(cameras_by_id.values()))

    def without_cameras(self, camera_ids: Collection[int]) -> Project:
        """Remove cameras with their keyframes and kept results, and the paths and runs left empty."""
        paths = (
            replace(path, keyframe_ids=tuple(key for key in path.keyframe_ids if key not in camera_ids))
            for path in self.paths
        )
        runs = (
            KeptRun(run.name, {key: result for key, result in run.results.items() if key not in camera_ids})
            for run in self.runs
        )
        return replace(
            self,
            cameras=tuple(camera for camera in self.cameras if camera.id not in camera_ids),
            paths=tuple(path for path in paths if path.keyframe_ids),
            runs=tuple(run for run in runs if run.results),
        )

    def with_frame_mask(self, frame_id: int, mask: np.ndarray | None) -> Project:
        """Set the mask of `frame_id`, or remove it if `mask` is None."""
        masks = {**self.frame_masks, frame_id: mask}
        return replace(self, frame_masks={key: value for key, value in masks.items() if value is not None})

    def with_run(self, name: str, results: CameraResults) -> Project:
        """Keep `results` as the run `name`, replacing any run of that name."""
        run = KeptRun(
            name, {camera.id: results[camera.id] for camera in self.cameras if camera.id in results}
        )
        runs = (*self.without_run(name).runs, run)
        check_count(len(runs), MAX_RUN_COUNT, "kept runs")
        return replace(self, runs=runs)

    def without_run(self, name: str) -> Project:
        return replace(self, runs=tuple(run for run in self.runs if run.name != name))


def exclude_frames(settings: CompletionSettings, frame_ids: frozenset[int]) -> CompletionSettings:
    """Return `settings` with `frame_ids` excluded, even if they were pinned or listed as references."""
    references = settings.references
    if isinstance(references, tuple):
        references = tuple(frame_id for frame_id in references if frame_id not in frame_ids)
    return replace(
        settings,
        references=references,
        pinned=settings.pinned - frame_ids,
        excluded=settings.excluded | frame_ids,
    )


def create_virtual_cameras(
    cameras: Iterable[Camera], names: Iterable[str | None] = ()
) -> tuple[VirtualCamera, ...]:
    """Assign IDs from 0. A camera with no name in `names` is named after its index."""
    name_iterator = iter(names)
    return tuple(
        VirtualCamera(index, next(name_iterator, "") or f"camera {index}", camera)
        for index, camera in enumerate(cameras)
    )


def is_same_camera(first: Camera, second: Camera) -> bool:
    return first is second or (
        first.intrinsics == second.intrinsics
        and np.array_equal(first.world_from_camera, second.world_from_camera)
    )


def generate_unique_names(prefix: str, used_names: Collection[str]) -> Iterator[str]:
    return (name for suffix in count(1) if (name := f"{prefix} {suffix}") not in used_names)
