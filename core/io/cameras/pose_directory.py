"""A directory with one pose file per camera."""

import re
from pathlib import Path

from core.io.file_search import find_entries, find_entry, parse_file_key

_NON_POSE_NAME = re.compile(r"trinsic|readme|license|^_?info\.|^k\.", re.IGNORECASE)


def list_pose_files(directory: Path) -> tuple[list[Path], list[Path]]:
    """Return the pose files in camera order, and the text files that are named as something else."""
    pose_directory = find_entry(directory, "poses?") or directory
    text_paths = [path for path in find_entries(pose_directory, r".*\.(txt|csv)") if path.is_file()]
    # Beside `frame-000000.pose.txt`, files without that tag are not poses.
    pose_paths = [path for path in text_paths if path.stem.lower().endswith(".pose")]
    pose_paths = pose_paths or [path for path in text_paths if not _NON_POSE_NAME.search(path.name)]
    other_paths = sorted(set(text_paths) - set(pose_paths))

    keys = {path: key for path in pose_paths if (key := parse_file_key(path.stem)) is not None}
    if len(set(keys.values())) == len(pose_paths):
        return sorted(pose_paths, key=keys.__getitem__), other_paths
    return sorted(pose_paths, key=_get_natural_sort_key), other_paths


def _get_natural_sort_key(path: Path) -> list[tuple[str, float]]:
    parts = re.findall(r"(\D*)(\d+(?:\.\d+)?)?", path.stem.casefold())
    return [(text, float(number or -1)) for text, number in parts]
