"""Associating images, depth maps and poses by name, frame number or timestamp."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import PureWindowsPath

import numpy as np

from core.io.cameras.pose_record import PoseRecord

MAX_IMAGE_TIME_GAP_SECONDS = 0.02
MAX_POSE_TIME_GAP_SECONDS = 0.08
MIN_INTEGER_TIMESTAMP = 10**8  # A smaller integer in a file name is only a frame number.

# Where most poses carry an image's own timestamp, an image without one was not tracked.
_SYNCHRONOUS_GAP_SECONDS = 0.002
_UNIX_TIME_RANGE_SECONDS = (9e8, 4e9)
_MAX_UNIX_INTERVAL_SECONDS = 600
_MAX_INTERVAL_SECONDS = 5
_UNITS_PER_SECOND = (1, 1e3, 1e6, 1e9)


@dataclass(frozen=True)
class FrameKey:
    """What identifies a frame's image."""

    stem: str
    number: int | None
    timestamp: float | None


def convert_timestamps_to_seconds(timestamps: Sequence[float]) -> np.ndarray:
    """Infer s, ms, us or ns from the magnitude of Unix times, or else from the interval between frames."""
    values = np.array(timestamps, float)
    finite_values = np.unique(values[np.isfinite(values)])
    if not len(finite_values):
        return values
    interval = np.median(np.diff(finite_values)) if len(finite_values) > 1 else 0
    for unit in _UNITS_PER_SECOND:
        is_unix_time = (
            _UNIX_TIME_RANGE_SECONDS[0] < np.median(finite_values) / unit < _UNIX_TIME_RANGE_SECONDS[1]
        )
        if is_unix_time and interval / unit < _MAX_UNIX_INTERVAL_SECONDS:
            return values / unit
    if (finite_values % 1).any():
        return values
    return values / next((unit for unit in _UNITS_PER_SECOND if interval / unit < _MAX_INTERVAL_SECONDS), 1)


def match_timestamps[T](
    frame_timestamps: Mapping[int, float], candidates: Sequence[tuple[float, T]], max_gap_seconds: float
) -> dict[int, T]:
    """Pair frames with timestamped candidates that are mutual nearest neighbors within `max_gap_seconds`."""
    candidates = [candidate for candidate in candidates if np.isfinite(candidate[0])]
    frame_ids = [frame_id for frame_id, timestamp in frame_timestamps.items() if np.isfinite(timestamp)]
    if not frame_ids or not candidates:
        return {}
    frame_times = np.array([frame_timestamps[frame_id] for frame_id in frame_ids], float)
    candidate_times = np.array([timestamp for timestamp, _ in candidates], float)
    # Exactly equal values share a unit, whatever it is.
    if 2 * np.isin(frame_times, candidate_times).sum() > min(len(frame_times), len(candidate_times)):
        seconds = convert_timestamps_to_seconds([*frame_times, *candidate_times])
        frame_times, candidate_times = np.split(seconds, [len(frame_times)])
    else:
        frame_times, candidate_times = (
            convert_timestamps_to_seconds(list(times)) for times in (frame_times, candidate_times)
        )

    nearest_candidates = _find_nearest_indices(candidate_times, frame_times)
    nearest_frames = _find_nearest_indices(frame_times, candidate_times)
    is_mutual = frame_times[nearest_frames[nearest_candidates]] == frame_times
    gaps = np.abs(candidate_times[nearest_candidates] - frame_times)
    if 2 * (gaps <= _SYNCHRONOUS_GAP_SECONDS).sum() > min(len(frame_times), len(candidate_times)):
        max_gap_seconds = min(max_gap_seconds, MAX_IMAGE_TIME_GAP_SECONDS)
    matched_indices = np.flatnonzero(is_mutual & (gaps <= max_gap_seconds))
    return {frame_ids[index]: candidates[nearest_candidates[index]][1] for index in matched_indices}


def _find_nearest_indices(values: np.ndarray, queries: np.ndarray) -> np.ndarray:
    order = np.argsort(values, kind="stable")
    midpoints = (values[order][1:] + values[order][:-1]) / 2
    return order[np.searchsorted(midpoints, queries)]


def pair_poses(
    frame_keys: Mapping[int, FrameKey], records: Sequence[PoseRecord]
) -> dict[int, PoseRecord] | None:
    """Return the poses by frame ID, or None if the counts differ and no key relates poses to frames."""
    frame_ids = sorted(frame_keys)
    has_equal_counts = len(records) == len(frame_ids)
    timestamped_records = [(record.timestamp, record) for record in records if record.timestamp is not None]
    frame_timestamps = {
        frame_id: key.timestamp for frame_id, key in frame_keys.items() if key.timestamp is not None
    }
    by_timestamp = match_timestamps(frame_timestamps, timestamped_records, MAX_POSE_TIME_GAP_SECONDS)
    for pairs in (
        _pair_by_name(frame_keys, records),
        _pair_by_number(frame_keys, records, [record.frame_id for record in records]),
        by_timestamp,
        _pair_by_number(frame_keys, records, [record.timestamp for record in records]),
    ):
        # Keys of different kinds can coincide for a few frames, but not for most.
        if 2 * len(pairs) > min(len(frame_ids), len(records)):
            return pairs
    if has_equal_counts:
        return dict(zip(frame_ids, records, strict=True))
    return by_timestamp or _pair_by_row(frame_keys, records)


def _pair_by_name(frame_keys: Mapping[int, FrameKey], records: Sequence[PoseRecord]) -> dict[int, PoseRecord]:
    records_by_stem = {
        stem: record
        for record in records
        if record.name
        for stem in (PureWindowsPath(record.name).stem, PureWindowsPath(record.name).name)
        if not stem.isdecimal() or stem != record.name  # A bare number is paired as a frame number.
    }
    return {
        frame_id: records_by_stem[key.stem]
        for frame_id, key in frame_keys.items()
        if key.stem in records_by_stem
    }


def _pair_by_number(
    frame_keys: Mapping[int, FrameKey], records: Sequence[PoseRecord], pose_numbers: Sequence[float | None]
) -> dict[int, PoseRecord]:
    frame_numbers = {frame_id: key.number for frame_id, key in frame_keys.items() if key.number is not None}
    stated_numbers = [number for number in pose_numbers if number is not None]
    if not frame_numbers or not all(number.is_integer() for number in stated_numbers):
        return {}
    if 2 * len(set(stated_numbers)) <= len(records):
        return {}  # Mostly absent or repeated values are not frame numbers.
    # A row counter encodes only the row order, so an exact fit of the rows overrides it.
    is_row_counter = any(stated_numbers == list(range(start, start + len(records))) for start in (0, 1))
    number_span = max(frame_numbers.values()) - min(frame_numbers.values()) + 1
    if is_row_counter and len(records) in (len(frame_keys), number_span):
        return {}
    records_by_number = dict(zip(pose_numbers, records, strict=True))
    return {
        frame_id: records_by_number[number]
        for frame_id, number in frame_numbers.items()
        if number in records_by_number
    }


def _pair_by_row(
    frame_keys: Mapping[int, FrameKey], records: Sequence[PoseRecord]
) -> dict[int, PoseRecord] | None:
    """Pair by row if the rows span the frame numbers exactly, as after deleting or subsampling images."""
    numbers = {frame_id: key.number for frame_id, key in frame_keys.items() if key.number is not None}
    if len(numbers) < 2:
        return None
    first_number, last_number = min(numbers.values()), max(numbers.values())
    stride = np.gcd.reduce(np.diff(sorted(numbers.values()))) if first_number in (0, 1) else 1
    if not 0 < len(records) - (last_number - first_number) <= stride:
        return None
    return {frame_id: records[number - first_number] for frame_id, number in numbers.items()}
