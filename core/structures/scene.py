"""A posed RGB-D scan, independent of its file format."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from threading import Lock
from types import MappingProxyType
from typing import Self

import numpy as np

from core.errors import InputError, SkipReason
from core.geometry.camera import Camera
from core.geometry.conventions import PoseConvention
from core.geometry.intrinsics import Intrinsics

_MAX_DEFAULT_IMAGE_SIDE = 640


class UnusableFrameError(InputError):
    """One frame cannot be used; the rest of the scan can."""

    def __init__(self, message: str, reason: SkipReason = SkipReason.UNREADABLE) -> None:
        super().__init__(message)
        self.reason = reason


@dataclass(frozen=True)
class SkippedFrame:
    reason: SkipReason
    message: str

    @classmethod
    def from_error(cls, error: InputError, default_reason: SkipReason) -> Self:
        return cls(error.reason if isinstance(error, UnusableFrameError) else default_reason, str(error))

    def __str__(self) -> str:
        return self.message


class SkipRegistry:
    """A thread-safe record of unusable frames."""

    def __init__(self, skipped_frames: Mapping[int, SkippedFrame] | None = None) -> None:
        self._lock = Lock()
        self._skipped_frames = dict(skipped_frames or {})
        self._snapshot: Mapping[int, SkippedFrame] | None = None

    def add_frame(self, frame_id: int, skipped_frame: SkippedFrame) -> None:
        with self._lock:
            self._skipped_frames[frame_id] = skipped_frame
            self._snapshot = None

    def get_snapshot(self) -> Mapping[int, SkippedFrame]:
        """Return an immutable copy, in ascending order of frame ID."""
        with self._lock:
            if self._snapshot is None:
                self._snapshot = MappingProxyType(dict(sorted(self._skipped_frames.items())))
            return self._snapshot


@dataclass(frozen=True, eq=False)
class RGBDFrame:
    """A decoded frame. Color and depth share a pose; each has its own size and intrinsics."""

    color: np.ndarray  # (height, width, 3), uint8 RGB
    color_camera: Camera
    depth: np.ndarray  # (height, width), float32 z-depth in meters, finite, 0 where invalid
    depth_camera: Camera
    ignore_mask: np.ndarray | None = None  # bool, color size: black border or masked-out pixels
    inpainted_mask: np.ndarray | None = None  # bool, depth size: inpainted by an earlier completion


@dataclass(eq=False)
class Scene:
    """A posed RGB-D scan whose frames are decoded on demand, from any thread."""

    name: str
    path: Path | None  # None for a scene that is not on disk
    cameras: dict[int, Camera]  # the color camera of each posed frame, by ascending frame ID
    # Takes a frame ID and the minimum color width (None for full size); raises UnusableFrameError.
    decode_frame: Callable[[int, int | None], RGBDFrame]
    skip_registry: SkipRegistry = field(default_factory=SkipRegistry)
    up: np.ndarray | None = None  # the world's up vector, if the format defines one
    warnings: list[str] = field(default_factory=list)
    mesh_path: Path | None = None  # a PLY mesh in the same world frame
    format_name: str = ""
    intrinsics_source: str = ""
    depth_scale: float = 1000  # stored depth units per meter
    depth_scale_source: str = ""
    depth_scale_assumed: bool = False  # neither the scan nor the user states `depth_scale`
    pose_source: str = ""
    pose_convention: PoseConvention = PoseConvention.OPENCV
    pose_offset: int = 0
    pose_scale: float = 1  # stored position units per meter
    # Maps a row of the scan's pose files to `world_from_camera`. None if the row is that already.
    convert_stored_pose: Callable[[np.ndarray], np.ndarray] | None = None

    @property
    def skipped_frames(self) -> Mapping[int, SkippedFrame]:
        """A snapshot of the frames that are known to be unusable."""
        return self.skip_registry.get_snapshot()

    @property
    def frame_ids(self) -> list[int]:
        """The posed frames that are not known to be unusable."""
        skipped_frames = self.skipped_frames
        return [frame_id for frame_id in self.cameras if frame_id not in skipped_frames]

    @property
    def default_intrinsics(self) -> Intrinsics:
        """The first color camera's intrinsics, downscaled to at most 640 pixels a side."""
        intrinsics = next(iter(self.cameras.values())).intrinsics
        factor = _MAX_DEFAULT_IMAGE_SIDE / max(intrinsics.width, intrinsics.height)
        if factor >= 1:
            return intrinsics
        width, height = (
            8 * max(1, round(side * factor / 8)) for side in (intrinsics.width, intrinsics.height)
        )
        return intrinsics.resize(width, height)

    def skip_frame(self, frame_id: int, reason: SkipReason, message: str) -> None:
        self.skip_registry.add_frame(frame_id, SkippedFrame(reason, message))

    def read_frame(self, frame_id: int, width: int | None = None) -> RGBDFrame | None:
        """Decode a frame, or record it as skipped and return None.

        If `width` is given, the color may be decoded at a reduced size that is at least that wide.
        """
        try:
            return self.decode_frame(frame_id, width)
        except UnusableFrameError as error:
            self.skip_frame(frame_id, error.reason, str(error))
            return None
