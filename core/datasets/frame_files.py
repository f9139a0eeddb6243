"""The color and depth files of a scan, indexed by frame ID."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from core.datasets.calibration import Calibration
from core.datasets.pairing import (
    MAX_IMAGE_TIME_GAP_SECONDS,
    MIN_INTEGER_TIMESTAMP,
    FrameKey,
    match_timestamps,
)
from core.datasets.raw_scan import DepthUnit, FrameProcessor, RawFrame, get_frame_data
from core.errors import InputError
from core.io.file_search import FileKey, index_files_by_key
from core.io.images import read_depth

TimestampedPath = tuple[float, Path]

_DEPTH_PROBE_COUNT = 3


@dataclass(frozen=True)
class FrameFiles:
    color_paths: Mapping[int, Path]
    depth_paths: Mapping[int, Path]
    keys: Mapping[int, FrameKey]  # of every frame that has a color or a depth file

    @classmethod
    def from_paths(cls, color_paths: Iterable[Path], depth_paths: Iterable[Path]) -> Self:
        """Pair by the key in the file names. Timestamped frames are numbered from 0 in temporal order."""
        color_files, depth_files = index_files_by_key(color_paths), index_files_by_key(depth_paths)
        if any(isinstance(key, float) for key in color_files):
            return cls.from_timestamps(list(color_files.items()), list(depth_files.items()))
        # A depth map without color is a skipped frame, unless the two streams have separate timestamps.
        depth_frames = {key: path for key, path in depth_files.items() if _get_timestamp(key) is None}
        keys = {
            int(key): FrameKey(path.stem, int(key), _get_timestamp(key))
            for key, path in sorted((depth_frames | color_files).items())
        }
        return cls(
            {int(key): path for key, path in color_files.items()}, _associate_files(keys, depth_files), keys
        )

    @classmethod
    def from_timestamps(
        cls, color_files: Sequence[TimestampedPath], depth_files: Sequence[TimestampedPath]
    ) -> Self:
        frames = dict(enumerate(sorted(color_files)))
        timestamps = {frame_id: timestamp for frame_id, (timestamp, _) in frames.items()}
        return cls(
            {frame_id: path for frame_id, (_, path) in frames.items()},
            match_timestamps(timestamps, depth_files, MAX_IMAGE_TIME_GAP_SECONDS),
            {
                frame_id: FrameKey(path.stem, None, timestamp)
                for frame_id, (timestamp, path) in frames.items()
            },
        )

    @property
    def frame_ids(self) -> list[int]:
        return list(self.keys)

    def associate_files(self, paths: Iterable[Path]) -> dict[int, Path]:
        """Index other per-frame files, such as poses or masks, by frame ID."""
        return _associate_files(self.keys, index_files_by_key(paths))

    def index_frame(
        self, frame_id: int, calibration: Calibration, postprocess: FrameProcessor | None = None
    ) -> RawFrame:
        color_path = get_frame_data(self.color_paths, frame_id, "color")
        depth_path = get_frame_data(self.depth_paths, frame_id, "depth")
        return RawFrame.from_files(color_path, depth_path, calibration, postprocess)

    def assume_depth_unit(self, integer_scale: float = 1000) -> DepthUnit:
        """Integer depth has a conventional unit; floating-point depth has none."""
        depth_paths = list(self.depth_paths.values())
        for path in depth_paths[:_DEPTH_PROBE_COUNT]:
            with suppress(InputError):
                if path.suffix.lower() not in (".png", ".pgm") and read_depth(path).dtype.kind == "f":
                    return DepthUnit(None, "")
        return DepthUnit(integer_scale, "the convention for integer depth", is_assumed=True)


def _get_timestamp(key: FileKey) -> float | None:
    return float(key) if isinstance(key, float) or key >= MIN_INTEGER_TIMESTAMP else None


def _associate_files(frame_keys: Mapping[int, FrameKey], files: Mapping[FileKey, Path]) -> dict[int, Path]:
    timestamps = {
        frame_id: key.timestamp for frame_id, key in frame_keys.items() if key.timestamp is not None
    }
    timestamped_files = [(float(key), path) for key, path in files.items() if _get_timestamp(key) is not None]
    paths_by_stem = {path.stem: path for _, path in timestamped_files}
    associated_paths = match_timestamps(timestamps, timestamped_files, MAX_IMAGE_TIME_GAP_SECONDS)
    for frame_id, key in frame_keys.items():
        if path := (paths_by_stem.get(key.stem) if key.number is None else files.get(key.number)):
            associated_paths[frame_id] = path
    return dict(sorted(associated_paths.items()))
