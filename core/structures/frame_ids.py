"""Formatting of frame ID lists for messages."""

from collections.abc import Sequence
from itertools import groupby


def format_id_ranges(frame_ids: Sequence[int]) -> str:
    """Format ascending IDs as in "3, 7-9"."""
    groups = groupby(enumerate(frame_ids), key=lambda entry: entry[1] - entry[0])
    runs = [[frame_id for _, frame_id in group] for _, group in groups]
    return ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
