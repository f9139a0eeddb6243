"""Finding a scan's calibration files under their conventional names."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from core.datasets.calibration import Calibration
from core.errors import InputError
from core.geometry.distortion import NO_DISTORTION
from core.io.cameras.camera_model import CalibrationFile, parse_pinhole_parameters, read_calibration_file
from core.io.cameras.trajectory_text import read_pose
from core.io.file_search import find_entries, find_entry, iterate_matches, list_entries
from core.io.parsing import add_error_context, parse_numbers, read_key_values

CALIBRATION_DIRECTORY_PATTERN = r"(.*[-_])?(intrinsics?|calib|calibrations?)"
CALIBRATION_SUFFIX_PATTERN = r"\.(txt|json|ya?ml|csv|pincam)"

_SHARED_STEMS = (
    "(camera[-_])?intrinsics?",
    "camera_primesense",
    r"(intrinsics?[-_.]|cam_?)?k",
    "camera[-_]?matrix",
)
# Files with these stems may have other content, so one that does not parse is skipped.
_AMBIGUOUS_STEMS = (".*intrinsic.*", ".*calib.*", "cam(era)?([-_]?(info|params?|parameters))?")


@dataclass(frozen=True, eq=False)
class ScanCalibration:
    """The calibration that all frames of a scan share."""

    calibration: Calibration = field(default_factory=Calibration)
    source: str = ""  # the names of its files; empty if there are none
    depth_scale: float | None = None


def find_calibration(directory: Path, search_parent: bool = True) -> ScanCalibration:
    """Search `directory` and its calibration subdirectories, then its parent."""
    paths = _list_candidate_paths(directory)
    scan_calibration = _read_named_files(paths) or _read_scannet_summary(directory)
    scan_calibration = scan_calibration or _read_first_valid_file(paths, r".*\.ya?ml")  # ORB-SLAM's settings
    if scan_calibration is None and search_parent:
        scan_calibration = _read_named_files(_list_candidate_paths(directory.parent, include_prefixed=False))
        if scan_calibration:
            return replace(scan_calibration, source=f"../{scan_calibration.source}")
    return scan_calibration or ScanCalibration()


def find_depth_extrinsics(directory: Path) -> np.ndarray | None:
    """Return ScanNet's depth-to-color transform, if the scan has one."""
    path = next(iterate_matches(_list_candidate_paths(directory), r"extrinsics?_depth\.txt"), None)
    return read_pose(path) if path else None


def _list_candidate_paths(directory: Path, include_prefixed: bool = True) -> list[Path]:
    pattern = CALIBRATION_DIRECTORY_PATTERN if include_prefixed else "intrinsics?|calib|calibrations?"
    directories = [*find_entries(directory, pattern), directory]
    return [path for searched_directory in directories for path in list_entries(searched_directory)]


def _read_named_files(paths: list[Path]) -> ScanCalibration | None:
    def find_file(*stems: str) -> Path | None:
        return next(
            iterate_matches(paths, *(f"(?:{stem}){CALIBRATION_SUFFIX_PATTERN}" for stem in stems)), None
        )

    color_path, depth_path = (
        find_file(f"(intrinsics?|k)[-_]({sensor})", f"({sensor})[-_](intrinsics?|k|camera_info)")
        for sensor in ("colou?r|rgb", "depth")
    )
    color_path = color_path or find_file(*_SHARED_STEMS)
    if not color_path and not depth_path:
        return _read_first_valid_file(
            paths, *(stem + CALIBRATION_SUFFIX_PATTERN for stem in _AMBIGUOUS_STEMS)
        )
    color_file, depth_file = (
        read_calibration_file(path) if path else None for path in (color_path, depth_path)
    )
    return _combine_files(
        color_file, depth_file, " and ".join(path.name for path in (color_path, depth_path) if path)
    )


def _read_first_valid_file(paths: list[Path], *patterns: str) -> ScanCalibration | None:
    for path in iterate_matches(paths, *patterns):
        with suppress(InputError):
            calibration_file = read_calibration_file(path)
            if not calibration_file.has_pose:
                return _combine_files(calibration_file, None, path.name)
    return None


def _combine_files(
    color_file: CalibrationFile | None, depth_file: CalibrationFile | None, source: str
) -> ScanCalibration:
    calibration = Calibration(
        color_file.intrinsics if color_file else None,
        depth_file.intrinsics if depth_file else None,
        color_file.distortion if color_file else NO_DISTORTION,
    )
    depth_scales = (file.depth_scale for file in (depth_file, color_file) if file and file.depth_scale)
    return ScanCalibration(calibration, source, next(depth_scales, None))


def _read_scannet_summary(directory: Path) -> ScanCalibration | None:
    """ScanNet's summary describes the raw rig, so only its color camera applies to the released frames."""
    if not (path := find_entry(directory, r"scene\d{4}_\d\d\.txt")):
        return None
    key_values = read_key_values(path)
    fields = [field for key in ("fx", "fy", "mx", "my") for field in key_values.get(f"{key}_color", [])]
    with add_error_context(path):
        return (
            ScanCalibration(Calibration(parse_pinhole_parameters(parse_numbers(fields))), path.name)
            if fields
            else None
        )
