"""Finding the color and depth images of a scan, in subdirectories, in one flat directory or through lists."""

import re
from dataclasses import replace
from itertools import islice
from pathlib import Path

from core.datasets.frame_files import FrameFiles, TimestampedPath
from core.errors import InputError
from core.geometry.validation import check_count
from core.io.file_search import find_entries, find_entry, iterate_matches, list_entries
from core.io.images import COLOR_SUFFIX_PATTERN, DEPTH_SUFFIX_PATTERN
from core.io.limits import MAX_FRAME_COUNT
from core.io.parsing import add_error_context, iterate_lines, read_numbers, try_parse_number

COLOR_FILE_PATTERN = rf".*\d.*\.({COLOR_SUFFIX_PATTERN})"
DEPTH_FILE_PATTERN = rf".*\d.*\.({DEPTH_SUFFIX_PATTERN})"

_OTHER_MODALITY = "depth|conf|mask|label|seg|instance|normal|preview|thumb"
# The plain names, then names with a prefix or suffix, such as RTAB-Map's NAME_rgb.
_COLOR_DIRECTORY_PATTERNS = (
    "colou?rs?|rgbs?|images?|imgs?|lowres_wide",
    rf"(?!.*({_OTHER_MODALITY}))(.*[-_])?(colou?rs?|rgbs?|images?)([-_]?(images?|imgs?|frames?|raw))?",
)
_DEPTH_DIRECTORY_PATTERNS = (
    "depths?|lowres_depth",
    r"(?!.*(colou?ri[sz]ed|vis))(.*[-_])?depths?([-_]?(maps?|images?|imgs?|frames?|raw|aligned|registered))?",
)
_FLAT_COLOR_PATTERNS = (
    rf"(?!.*({_OTHER_MODALITY}))(?=.*(colou?r|rgb)){COLOR_FILE_PATTERN}",
    rf"(?!.*({_OTHER_MODALITY})){COLOR_FILE_PATTERN}",
)
_FLAT_DEPTH_PATTERN = rf"(?=.*depth)(?!.*(colou?r|vis|preview|conf|mask)){DEPTH_FILE_PATTERN}"
# One `timestamp path` pair of a list. TUM's association files have two on each line.
_LIST_ENTRY = re.compile(
    rf"""(?<![^\s,;"])(\d+(?:[.,]\d+)?(?:e\+?\d+)?)"?[\s,;]+"?([^\s,;"][^"]*?\.(?:{COLOR_SUFFIX_PATTERN}|{DEPTH_SUFFIX_PATTERN}))(?![^\s,;"])""",
    re.IGNORECASE,
)
_MAX_LIST_LINE_LENGTH = 1000
_LIST_PROBE_LINE_COUNT = 20
_LIST_FILE_PATTERNS = (
    r"(rgb|depth)\.txt",
    r"(?!.*(pose|traj))(\D*|.*(rgb|colou?r|depth|assoc).*)\.(txt|csv|lst)",
)


def find_color_directory(directory: Path) -> Path | None:
    return _find_image_directory(directory, *_COLOR_DIRECTORY_PATTERNS)


def find_depth_directory(directory: Path) -> Path | None:
    return _find_image_directory(directory, *_DEPTH_DIRECTORY_PATTERNS)


def _find_image_directory(directory: Path, plain_pattern: str, affixed_pattern: str) -> Path | None:
    entries = list_entries(directory)
    return next(filter(Path.is_dir, iterate_matches(entries, plain_pattern, affixed_pattern)), None)


def has_flat_frames(directory: Path) -> bool:
    entries = list_entries(directory)
    patterns = (_FLAT_DEPTH_PATTERN, _FLAT_COLOR_PATTERNS[-1])
    return all(any(iterate_matches(entries, pattern)) for pattern in patterns)


def find_frame_files(directory: Path, color_directory: Path | None = None) -> FrameFiles:
    """Index the images by the frame numbers or timestamps in their names."""
    color_directory = color_directory or find_color_directory(directory)
    depth_directory = find_depth_directory(directory)
    if not (color_directory and depth_directory) and has_flat_frames(directory):
        color_paths = next(
            filter(None, (find_entries(directory, pattern) for pattern in _FLAT_COLOR_PATTERNS))
        )
        depth_paths = find_entries(directory, _FLAT_DEPTH_PATTERN)
    else:
        _check_single_sequence(directory, color_directory, _COLOR_DIRECTORY_PATTERNS)
        _check_single_sequence(directory, depth_directory, _DEPTH_DIRECTORY_PATTERNS)
        color_paths = find_entries(color_directory, COLOR_FILE_PATTERN)
        depth_paths = find_entries(depth_directory, DEPTH_FILE_PATTERN)
    for name, paths in (("color", color_paths), ("depth", depth_paths)):
        if not paths:
            raise InputError(
                f"{name}/ is missing or contains no numbered images: export the scan again with it"
            )
    return FrameFiles.from_paths(color_paths, depth_paths)


def _check_single_sequence(directory: Path, image_directory: Path | None, patterns: tuple[str, str]) -> None:
    if image_directory is None or re.fullmatch(patterns[0], image_directory.name, re.IGNORECASE):
        return
    names = [path.name for path in find_entries(directory, patterns[1]) if path.is_dir()]
    if len(names) > 1:
        raise InputError(f"{names[0]}/ and {names[1]}/ are ambiguous: keep one sequence per directory")


def read_image_list(path: Path, max_line_count: int | None = None) -> list[TimestampedPath]:
    """Read `timestamp path` pairs. Paths are relative to the list, and may contain spaces and backslashes."""
    entries = []
    with add_error_context(path):
        for line in islice(iterate_lines(path), max_line_count):
            if not line.lstrip(' "').startswith("#"):
                for timestamp, name in _LIST_ENTRY.findall(line[:_MAX_LIST_LINE_LENGTH]):
                    entries.append(
                        (
                            try_parse_number(timestamp.replace(",", ".")) or 0.0,
                            path.parent / name.replace("\\", "/"),
                        )
                    )
                check_count(len(entries), 2 * MAX_FRAME_COUNT, "images")
    return entries


def find_image_lists(directory: Path) -> tuple[list[TimestampedPath], list[TimestampedPath]]:
    """Return the first list of color images and the first of depth maps, each empty if there is none."""
    color_files: list[TimestampedPath] = []
    depth_files: list[TimestampedPath] = []
    for path in filter(Path.is_file, find_entries(directory, *_LIST_FILE_PATTERNS)):
        if not (color_files and depth_files) and read_image_list(path, _LIST_PROBE_LINE_COUNT):
            entries = read_image_list(path)
            depth_paths = {image_path for _, image_path in entries if _is_depth_path(image_path, path)}
            color_files = color_files or [entry for entry in entries if entry[1] not in depth_paths]
            depth_files = depth_files or [entry for entry in entries if entry[1] in depth_paths]
    return color_files, depth_files


def has_image_lists(directory: Path) -> bool:
    return bool(find_entry(directory, r".*(depth|assoc).*\.(txt|csv|lst)")) and all(
        find_image_lists(directory)
    )


def _is_depth_path(image_path: Path, list_path: Path) -> bool:
    if re.search("depth", list_path.stem, re.IGNORECASE) and not re.search(
        "rgb|colou?r|assoc", list_path.stem, re.IGNORECASE
    ):
        return True
    return "depth" in str(image_path).removeprefix(str(list_path.parent)).lower()


def add_listed_timestamps(directory: Path, frame_files: FrameFiles) -> FrameFiles:
    """Give numbered frames the timestamps of an image list, or of a file with one timestamp per image."""
    timestamps = {path.name: timestamp for timestamp, path in find_image_lists(directory)[0]}
    if not timestamps and (path := find_entry(directory, r"(.*[-_])?(times|timestamps?)\.(txt|csv)")):
        try:
            values = read_numbers(path).tolist()
        except InputError:
            values = []  # It has another format, so it is not used.
        if len(values) == len(frame_files.color_paths):
            timestamps = dict(
                zip((path.name for path in frame_files.color_paths.values()), values, strict=True)
            )
    listed_keys = {
        frame_id: replace(frame_files.keys[frame_id], timestamp=timestamps[path.name])
        for frame_id, path in frame_files.color_paths.items()
        if path.name in timestamps and frame_files.keys[frame_id].timestamp is None
    }
    return replace(frame_files, keys={**frame_files.keys, **listed_keys})
