import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from core.datasets.pairing import FrameKey, convert_timestamps_to_seconds, match_timestamps, pair_poses
from core.io.cameras.pose_record import PoseRecord


def pair_rows(frame_numbers, **columns):
    """Return the row index that each frame is paired with."""
    keys = {number: FrameKey(f"frame_{number}", number, None) for number in frame_numbers}
    rows = zip(*columns.values(), strict=True)
    records = [PoseRecord(np.eye, **dict(zip(columns, row, strict=True))) for row in rows]
    pairs = pair_poses(keys, records)
    return pairs and {frame_id: records.index(record) for frame_id, record in pairs.items()}


@pytest.mark.parametrize(
    ("frame_numbers", "columns", "expected_rows"),
    [
        ([0, 1, 2, 3], {"timestamp": [0.0, 2.0, 3.0]}, {0: 0, 2: 1, 3: 2}),
        ([0, 1, 3, 4], {"timestamp": [0.0, 2.0, 3.0, 4.0]}, {0: 0, 3: 2, 4: 3}),
        ([1, 2, 3], {"frame_id": [3, 2, 1, 0]}, {1: 2, 2: 1, 3: 0}),
        ([1, 2, 3], {"timestamp": [0.0, 1.0, 2.0]}, {1: 0, 2: 1, 3: 2}),
        ([0, 10, 20], {"frame_id": [0, 1, 2]}, {0: 0, 10: 1, 20: 2}),
        ([0, 1, 2], {"timestamp": [0.0, 0.5, 1.0]}, {0: 0, 1: 1, 2: 2}),
        ([1, 2, 4], {"timestamp": [None] * 4}, {1: 0, 2: 1, 4: 3}),
        ([1, 2, 4], {"timestamp": [0.0, 1.0, 2.0, 3.0]}, {1: 0, 2: 1, 4: 3}),
        ([0, 1], {"timestamp": [0.0, 1.0, 2.0, 3.0]}, {0: 0, 1: 1}),
        ([0, 5, 10], {"timestamp": [None] * 14}, {0: 0, 5: 5, 10: 10}),
        ([0, 1, 2], {"name": ["rgb\\frame_2.png", "frame_0"]}, {0: 1, 2: 0}),
        ([0, 1, 2], {"timestamp": [None] * 2}, None),
        ([1, 2, 3], {"timestamp": [0.1, 0.2, 0.3, 0.4]}, None),
        ([0, 1, 2, 3, 4, 5], {"timestamp": [0.0, 0.5, 1.0, 1.5, 2.0]}, None),
    ],
)
def test_pair_poses_uses_the_key_that_both_sides_share(frame_numbers, columns, expected_rows):
    assert pair_rows(frame_numbers, **columns) == expected_rows


@given(st.sets(st.integers(0, 30), min_size=3), st.sampled_from([1, 1e3, 1e6, 1e9]))
def test_match_timestamps_gives_no_pose_to_untracked_frames(tracked_ids, units_per_second):
    timestamps = {frame_id: 1.7e9 + frame_id / 30 for frame_id in range(31)}
    candidates = [(timestamps[frame_id] * units_per_second, frame_id) for frame_id in tracked_ids]
    assert match_timestamps(timestamps, candidates, 0.08) == {frame_id: frame_id for frame_id in tracked_ids}


def test_match_timestamps_uses_the_nearest_sample_of_a_faster_stream():
    candidates = [(100.004 + index / 100, index) for index in range(50)]
    assert match_timestamps({0: 100.1, 1: 100.3, 2: 101.0}, candidates, 0.08) == {0: 10, 1: 30}


@pytest.mark.parametrize("start_seconds", [86400, 1.7e9])
@pytest.mark.parametrize("units_per_second", [1, 1e3, 1e6, 1e9])
def test_convert_timestamps_to_seconds_infers_the_unit(start_seconds, units_per_second):
    seconds = start_seconds + np.arange(4) / 4
    assert_allclose(convert_timestamps_to_seconds(seconds * units_per_second), seconds)
