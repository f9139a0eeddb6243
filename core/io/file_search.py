"""Finding files by name, ignoring letter case and zero padding."""

import os
import re
from collections.abc import Iterable, Iterator
from itertools import takewhile
from pathlib import Path

from core.errors import InputError
from core.geometry.validation import check_count
from core.io.limits import MAX_FRAME_COUNT

# An int is a frame number; a float is a timestamp in a unit that the name does not state.
FileKey = int | float

_IGNORED_PREFIXES = (".", "__macosx", "thumbs.db", "desktop.ini")
_LAST_NUMBER = re.compile(r"(\d+(?:\.\d+)?)\D*$")
_MAX_FRAME_NUMBER_DIGITS = 18


def list_entries(directory: Path | None) -> list[Path]:
    """Return the entries sorted by name, without hidden files. Anything but a readable directory is empty."""
    if directory is None or not (os.access(directory, os.R_OK) and directory.is_dir()):
        return []
    entries = sorted((path.name, path) for path in directory.iterdir())
    return [path for name, path in entries if not name.lower().startswith(_IGNORED_PREFIXES)]


def iterate_matches(paths: list[Path], *patterns: str) -> Iterator[Path]:
    """Yield the paths whose names match a regular expression, in the order of `patterns`."""
    for pattern in patterns:
        match_name = re.compile(pattern, re.IGNORECASE).fullmatch
        yield from (path for path in paths if match_name(path.name))


def find_entries(directory: Path | None, *patterns: str) -> list[Path]:
    return list({path.name: path for path in iterate_matches(list_entries(directory), *patterns)}.values())


def find_entry(directory: Path | None, *patterns: str) -> Path | None:
    """Return the first entry that matches the earliest of `patterns`."""
    return next(iterate_matches(list_entries(directory), *patterns), None)


def find_entry_or_in_parent(directory: Path, pattern: str) -> Path | None:
    return find_entry(directory, pattern) or find_entry(directory.resolve().parent, pattern)


def parse_file_key(stem: str) -> FileKey | None:
    """Return the last number of a stem such as `7`, `frame-0007.depth` or `1305031103.494472`."""
    if not (match := _LAST_NUMBER.search(stem)):
        return None
    number = match[1]
    return int(number) if number.isdecimal() and len(number) <= _MAX_FRAME_NUMBER_DIGITS else float(number)


def index_files_by_key(paths: Iterable[Path]) -> dict[FileKey, Path]:
    """Index files by frame number or by timestamp, whichever most of them have, in ascending order.

    For duplicate keys the shortest stem takes precedence, so `7_preview.png` never replaces `7.png`.
    """
    numbered_files: dict[FileKey, Path] = {}
    timestamped_files: dict[FileKey, Path] = {}
    entries = sorted(((path.stem, path) for path in paths), key=lambda entry: len(entry[0]))
    common_tag = _find_common_tag({stem for stem, _ in entries})
    for stem, path in entries:
        if (key := parse_file_key(stem.removesuffix(common_tag))) is None:
            continue
        files = numbered_files if isinstance(key, int) else timestamped_files
        indexed_path = files.get(key)
        if indexed_path is None or indexed_path.stem == stem:
            files[key] = path
        elif len(indexed_path.stem) == len(stem):
            raise InputError(
                f"{indexed_path} and {path.name} are both frame {key}: keep one sequence per directory"
            )
    files = max(numbered_files, timestamped_files, key=len)
    check_count(len(files), MAX_FRAME_COUNT, "frames")
    return dict(sorted(files.items()))


def _find_common_tag(stems: set[str]) -> str:
    """Return the text that follows the key in every stem, such as `_cam0`, whose digits are not a key."""
    if len(stems) < 2:
        return ""
    columns = zip(*map(reversed, stems), strict=False)
    reversed_suffix = "".join(
        column[0] for column in takewhile(lambda column: len(set(column)) == 1, columns)
    )
    return reversed_suffix[::-1].lstrip("0123456789.")


def index_files_by_frame_id(directory: Path | None, pattern: str) -> dict[int, Path]:
    """Index the files that match `pattern` by the frame number in their names."""
    files = index_files_by_key(find_entries(directory, pattern))
    return {key: path for key, path in files.items() if isinstance(key, int)}
