"""Text files that hold one pose or a trajectory."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import mode

import numpy as np

from core.errors import InputError
from core.geometry.conventions import (
    convert_quaternion_to_pose,
    convert_rotation_vector_to_pose,
    convert_values_to_pose,
    is_unit_quaternion,
)
from core.geometry.validation import check_count
from core.io.cameras.pose_columns import is_known_column
from core.io.cameras.pose_record import PoseRecord, convert_to_frame_id
from core.io.cameras.pose_table import parse_pose_table
from core.io.limits import MAX_FRAME_COUNT
from core.io.parsing import (
    add_error_context,
    is_title,
    iterate_lines,
    parse_numbers,
    read_numbers,
    split_numeric_fields,
    try_parse_number,
)

Row = list[str]

_MAX_LINES_PER_POSE = 6  # a header, four matrix rows and a comment
_MAX_PREAMBLE_LINE_COUNT = 100
_SAMPLE_ROW_COUNT = 200
_QUATERNION_ROW_WIDTHS = (7, 8, 9)
_MATRIX_ROW_WIDTHS = (12, 13, 16, 17)


def read_pose(path: Path) -> np.ndarray:
    """Read one pose: a 3x4 or 4x4 matrix with any line breaks, or one row of a quaternion trajectory."""
    values = read_numbers(path)
    with add_error_context(path):
        if len(values) in _QUATERNION_ROW_WIDTHS:
            return read_trajectory(path)[0].parse_pose()
        return convert_values_to_pose(values)


def read_trajectory(path: Path, max_count: int = MAX_FRAME_COUNT) -> list[PoseRecord]:
    """Read a table with a header, rows of quaternions or matrices, stacked matrices, or a Redwood log."""
    with add_error_context(path):
        max_line_count = max_count * _MAX_LINES_PER_POSE + _MAX_PREAMBLE_LINE_COUNT
        lines = list(islice(iterate_lines(path), max_line_count + 1))
        if len(lines) > max_line_count:
            raise InputError(f"contains more poses than the limit of {max_count:,}")
        records = parse_pose_table(lines, max_count)
        if records is None:
            records = _parse_headerless_lines(lines, max_count, path.suffix.lower() == ".traj")
        if not records:
            raise InputError("contains no poses")
        return records


def _parse_headerless_lines(lines: Sequence[str], max_count: int, is_arkitscenes: bool) -> list[PoseRecord]:
    row_iterator = filter(None, map(split_numeric_fields, lines))
    rows = list(islice(row_iterator, _SAMPLE_ROW_COUNT))
    title_count = next((index for index, row in enumerate(rows) if not is_title(row)), len(rows))
    del rows[:title_count]
    if not rows:
        return []
    width = mode(map(len, rows))
    if width == 4 or (len(rows[0]) in (1, 3) and any(len(row) == 4 for row in rows)):
        records = _parse_stacked_matrices(rows + list(row_iterator))
        check_count(len(records), max_count, "poses")
        return records
    if width not in _QUATERNION_ROW_WIDTHS + _MATRIX_ROW_WIDTHS:
        raise InputError(
            f"lines of {width} values are not poses: expected '[time] x y z qx qy qz qw', "
            "3x4 or 4x4 matrices, a Redwood log, or a header that names the columns"
        )
    if width in _QUATERNION_ROW_WIDTHS and not is_arkitscenes:
        _check_no_unknown_header(lines, width)
    rows += islice(row_iterator, max(0, max_count + 1 - len(rows)))
    if len(rows) > max_count:
        raise InputError(f"contains more poses than the limit of {max_count:,}")
    return _parse_pose_rows(rows, width, is_arkitscenes)


def _check_no_unknown_header(lines: Sequence[str], width: int) -> None:
    """Refuse a header that `parse_pose_table` did not recognize, since it may state another column order."""
    for line in lines[:_MAX_PREAMBLE_LINE_COUNT]:
        is_comment = line.lstrip().startswith("#")
        headings = split_numeric_fields(line.lstrip().lstrip("#"))
        if not headings or not is_title(headings):
            if headings and not is_comment:
                return
        elif len(headings) == width and (not is_comment or sum(map(is_known_column, headings)) >= 3):
            raise InputError(
                f"the header {line.strip()[:80]!r} must name the columns x, y, z, qx, qy, qz, qw"
            )


def _parse_pose_rows(rows: list[Row], width: int, is_arkitscenes: bool) -> list[PoseRecord]:
    """Parse one pose per row. A row wider than its pose starts with a timestamp, an ID or an image name."""
    convert_values: Callable[[np.ndarray], np.ndarray] = _convert_tum_values
    first_column, id_column = width - 7, None
    if width in _MATRIX_ROW_WIDTHS:
        convert_values, first_column = convert_values_to_pose, width % 4
    elif width == 7 and is_arkitscenes:
        convert_values, first_column = _convert_arkitscenes_values, 1
    elif width == 9:
        # RTAB-Map writes `time pose id`; others write `id time pose`.
        is_id_last = _count_unit_quaternions(rows, 4) >= _count_unit_quaternions(rows, 5)
        first_column, id_column = (1, 8) if is_id_last else (2, 0)
    pose_columns = slice(first_column, 8 if id_column == 8 else width)
    key_column = first_column - 1
    has_names = first_column > 0 and 2 * sum(try_parse_number(row[0]) is None for row in rows) > len(rows)

    def parse_pose(row: Row) -> np.ndarray:
        if len(row) != width:
            raise InputError(f"the pose has {len(row)} values, not {width}")
        return convert_values(parse_numbers(row[pose_columns]))

    def parse_key(row: Row, column: int | None) -> float | None:
        return try_parse_number(row[column]) if column is not None and 0 <= column < len(row) else None

    return [
        PoseRecord(
            partial(parse_pose, row),
            frame_id=convert_to_frame_id(parse_key(row, id_column)),
            timestamp=parse_key(row, key_column),
            name=row[0] if has_names else None,
        )
        for row in rows
    ]


def _convert_tum_values(values: np.ndarray) -> np.ndarray:
    return convert_quaternion_to_pose(values[:3], values[3:])


def _convert_arkitscenes_values(values: np.ndarray) -> np.ndarray:
    """Invert a world-to-camera rotation vector and translation."""
    return np.linalg.inv(convert_rotation_vector_to_pose(values[3:], values[:3]))


def _count_unit_quaternions(rows: list[Row], first_column: int) -> int:
    return sum(
        is_unit_quaternion([try_parse_number(field) or 0.0 for field in row[first_column : first_column + 4]])
        for row in rows[:_SAMPLE_ROW_COUNT]
        if len(row) >= first_column + 4
    )


def _parse_stacked_matrices(rows: list[Row]) -> list[PoseRecord]:
    """Parse matrices of one row per line, each optionally below a Redwood header or a timestamp."""
    header_width = len(rows[0]) if len(rows[0]) in (1, 3) else 0
    header_count = int(header_width > 0)
    last_rows = [list(map(try_parse_number, row)) for row in rows[header_count + 3 :: header_count + 4]]
    is_4x4 = 2 * last_rows.count([0, 0, 0, 1]) > len(last_rows) or len(rows) == 4 or header_width == 3
    stride = header_count + (4 if is_4x4 else 3)
    if header_width and any(len(row) != header_width for row in rows[::stride]):
        raise InputError(f"each record must be a line of {header_width} numbers, then the rows of a matrix")

    def parse_pose(start: int) -> np.ndarray:
        fields = (field for row in rows[start + header_count : start + stride] for field in row)
        return convert_values_to_pose(parse_numbers(fields))

    starts = range(0, len(rows), stride)
    keys = [try_parse_number(rows[start][0]) if header_width else None for start in starts]
    return [
        PoseRecord(partial(parse_pose, start), timestamp=key) for start, key in zip(starts, keys, strict=True)
    ]
