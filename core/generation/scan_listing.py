"""Expansion of input paths into scans with unique output names."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from core.datasets.calibration_overrides import MultipleScenesError
from core.datasets.loader import find_single_scan, get_scene_name
from core.errors import InputError


def list_scans(paths: Sequence[Path], output_directory: Path) -> dict[str, Path]:
    """Return scan paths by name. A directory of scans is expanded, without those in `output_directory`.

    Scans with equal names get their parent directories as prefixes, as in chess-seq-01.
    """
    base_names: dict[Path, str] = {}
    for path in map(_resolve_path, paths):
        base_names |= _find_scans(path, _resolve_path(output_directory))
    names = dict(base_names)
    for depth in range(max((len(path.parents) for path in names), default=0)):
        for path in _find_ambiguous_paths(names):
            if depth < len(path.parents) - 1:
                names[path] = f"{path.parents[depth].name}-{names[path]}"
    for path in _find_ambiguous_paths(names):  # in one directory, as scan.sens and scan.r3d
        names[path] = path.name
    if ambiguous_paths := _find_ambiguous_paths(names):
        raise InputError(
            f"{ambiguous_paths[0]} and {ambiguous_paths[1]} would have the same output name: rename one"
        )
    return {name: path for path, name in names.items()}


def _find_scans(path: Path, output_directory: Path) -> dict[Path, str]:
    try:
        scan_paths = [find_single_scan(path)[0]]
    except MultipleScenesError as error:
        scan_paths = list(error.scene_paths)
    except (InputError, OSError):  # Loading it reports the cause, as that scan's failure.
        return {path: path.parent.name if path.is_file() else path.name}
    if not path.is_relative_to(output_directory):
        scan_paths = [scan_path for scan_path in scan_paths if not scan_path.is_relative_to(output_directory)]
    # The exports of an earlier run must not change a scan's name.
    if len(scan_paths) == 1 and not output_directory.is_relative_to(path):
        return {path: get_scene_name(path, scan_paths[0])}
    return {scan_path: get_scene_name(scan_path, scan_path) for scan_path in scan_paths}


def _find_ambiguous_paths(names: dict[Path, str]) -> list[Path]:
    """Names are compared as on a case-insensitive file system."""
    counts = Counter(name.casefold() for name in names.values())
    return [path for path, name in names.items() if counts[name.casefold()] > 1]


def _resolve_path(path: Path) -> Path:
    return Path(os.path.realpath(path))
