"""Detecting a scan's format from its path, and loading it."""

import os
from collections.abc import Mapping
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Protocol

import numpy as np

from core.datasets.calibration_overrides import CalibrationOverrides, MultipleScenesError
from core.datasets.raw_scan import RawScan
from core.datasets.readers import (
    generic,
    icl_nuim,
    mmdetection3d,
    nerfstudio,
    perspectivenet,
    polycam,
    record3d,
    replica,
    scanner_app,
    scannet_sens,
    scannetpp,
    scenenet,
    seven_scenes,
    stray_scanner,
    tum,
)
from core.datasets.scene_builder import build_scene
from core.errors import InputError
from core.io.file_search import find_entry, iterate_matches, list_entries
from core.io.parsing import add_error_context
from core.structures.scene import Scene


class ScanReader(Protocol):
    def matches_path(self, path: Path) -> bool: ...

    def read_scan(self, path: Path) -> RawScan: ...


# Specific formats come first, because the generic reader matches many of them too.
_READERS: tuple[ScanReader, ...] = (
    scannet_sens,
    record3d,
    perspectivenet,
    stray_scanner,
    scannetpp,
    polycam,
    icl_nuim,
    tum,
    replica,
    scenenet,
    nerfstudio,
    seven_scenes,
    scanner_app,
    generic,
    mmdetection3d,
)
_MAX_SEARCH_DEPTH = 3  # as in SceneNet's val/0/223
_MAX_ENTRIES_PER_LEVEL = 3_000  # bounds the search of a large tree, such as a home directory
_SCANNET_MESH_SUFFIX = "_vh_clean_2.ply"
_MESH_PATTERN = r".*\.(ply|obj|glb|gltf|stl|off|fbx|usdz|pcd|las|e57)"


def load_scene(
    path: Path,
    overrides: CalibrationOverrides | None = None,
    recovered_poses: Mapping[int, np.ndarray] | None = None,
) -> Scene:
    """Index the scan at or below `path`. `recovered_poses` replace the poses of frames with lost tracking.

    Raises InputError, which may be a MissingCalibrationError or a MultipleScenesError.
    """
    path = Path(os.path.realpath(path))
    with add_error_context(path), np.errstate(all="ignore"):  # Frames with non-finite values are skipped.
        if not os.access(path.resolve(strict=True), os.R_OK):
            raise InputError("permission to read it is denied")
        if path.is_file() and _selects_parent_directory(path):
            path = path.parent
        scan_path, reader = find_single_scan(path)
        scene = build_scene(
            reader.read_scan(scan_path),
            get_scene_name(path, scan_path),
            overrides or CalibrationOverrides(),
            recovered_poses or {},
        )
        return replace(scene, path=path, mesh_path=_find_mesh(scan_path))


def _selects_parent_directory(file_path: Path) -> bool:
    """Whether a file represents the scan that contains it, as it must in a file dialog."""
    parent_reader = _find_reader(file_path.parent)
    # Read as nerfstudio, an export's transforms.json would lose the mask of inpainted pixels.
    if parent_reader is perspectivenet and file_path.suffix.lower() == ".json":
        return True
    return parent_reader is not None and _find_reader(file_path) is None


def get_scene_name(requested_path: Path, scan_path: Path) -> str:
    """Prefer the requested directory's name to that of a subdirectory such as frames/ or seq-01/."""
    if scan_path.suffix.lower() == ".json":
        return scan_path.parent.name
    return scan_path.stem if scan_path.is_file() else requested_path.name


def _find_reader(path: Path) -> ScanReader | None:
    try:
        return next((reader for reader in _READERS if reader.matches_path(path)), None)
    except PermissionError:
        return None


def find_single_scan(path: Path) -> tuple[Path, ScanReader]:
    """Search breadth first from `path`, without descending into a scan."""
    level_paths = [path]
    readers: dict[Path, ScanReader] = {}
    for depth in range(_MAX_SEARCH_DEPTH + 1):
        if depth:
            children = (
                child for parent in level_paths if parent not in readers for child in list_entries(parent)
            )
            level_paths = list(islice(filter(_may_be_scan, children), _MAX_ENTRIES_PER_LEVEL))
        readers |= {candidate: reader for candidate in level_paths if (reader := _find_reader(candidate))}
    if len(readers) > 1:
        raise MultipleScenesError(path, sorted(readers))
    if readers:
        return readers.popitem()
    advice = "open a .sens or .r3d file, or a directory with color images, depth maps and poses"
    if any(iterate_matches([path, *list_entries(path)], _MESH_PATTERN)):
        raise InputError(
            f"a mesh or point cloud alone is not enough, as views are rendered from RGB-D frames: {advice}"
        )
    raise InputError(f"not a scan in a known layout: {advice}")


def _may_be_scan(path: Path) -> bool:
    return path.suffix.lower() in (".sens", ".r3d") or os.path.isdir(path)  # noqa: PTH112 (it never raises)


def _find_mesh(scan_path: Path) -> Path | None:
    base_path = scan_path.parent if scan_path.name.lower() == "frames" else scan_path
    sibling_path = base_path.with_name(base_path.stem + _SCANNET_MESH_SUFFIX) if base_path.name else base_path
    return sibling_path if sibling_path.is_file() else find_entry(base_path, ".*" + _SCANNET_MESH_SUFFIX)
