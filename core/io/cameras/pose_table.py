"""Pose files with a header row, parsed as CSV by column name."""

import csv
import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice

import numpy as np

from core.errors import InputError
from core.geometry.conventions import convert_quaternion_to_pose
from core.geometry.validation import check_count
from core.io.cameras.pose_columns import PoseColumns, find_pose_columns, is_known_column
from core.io.cameras.pose_record import PoseRecord, convert_to_frame_id
from core.io.parsing import split_numeric_fields, strip_comment, try_parse_number

_DELIMITERS = (",", ";", "\t", "|", " ")
_MAX_PREAMBLE_LINE_COUNT = 100
_SAMPLE_ROW_COUNT = 20
_POSE_VALUE_COUNT = 7
_COMMENT_MARKER = re.compile(r"\s*(?:#+|%|//)\s*")
_TRAILING_COMMENT = re.compile(r"\s+#.*")


def parse_pose_table(lines: Sequence[str], max_count: int) -> list[PoseRecord] | None:
    """Return the rows below a header that names the pose columns, or None if there is no such header."""
    header = _find_header(lines)
    if header is None:
        return None
    header_index, headings = header
    body = lines[header_index + 1 :]
    sample = list(islice((line for line in body if strip_comment(line).strip()), _SAMPLE_ROW_COUNT)) or body
    is_comment = _COMMENT_MARKER.match(lines[header_index]) is not None
    if is_comment and not _count_matching_rows(sample, len(headings)):
        headings = _strip_prose(headings, sample)
    columns = find_pose_columns(headings)
    assert columns is not None
    if is_comment and _is_tum_order(columns) and not _count_matching_rows(sample, len(headings)):
        return None  # The comment omits the timestamp or the ID, and agrees with the default order.
    delimiter = max(_DELIMITERS, key=partial(_score_delimiter, sample, len(headings)))
    rows = list(islice(_iterate_rows(body, delimiter, columns), max_count + 1))
    if len(rows) > max_count:
        check_count(max(len(rows), len(body)), max_count, "poses")
    return [_create_record(cells, columns) for cells in rows]


def _find_header(lines: Sequence[str]) -> tuple[int, list[str]] | None:
    """Return the index and the cells of the last header above the first row of numbers."""
    header = None
    for index, line in enumerate(lines[:_MAX_PREAMBLE_LINE_COUNT]):
        numbers = [field for field in split_numeric_fields(line) if try_parse_number(field) is not None]
        if len(numbers) >= _POSE_VALUE_COUNT:
            break
        marker = _COMMENT_MARKER.match(line)
        text = line[marker.end() :] if marker else line
        if marker:
            text = re.sub(r"^[\w ]+:\s*", "", text)  # a label such as `format:`
        text = re.sub(r"(?<=\w) +(?=[\[(])", "", text)  # `x [m]` is one heading
        text = re.sub(r"\([^(),;]*\)", lambda match: match[0].replace(" ", ""), text)
        for delimiter in _DELIMITERS:
            if find_pose_columns(headings := _drop_empty_tail(_split_row(text, delimiter), 0)):
                header = index, headings
                break
    return header


def _strip_prose(headings: list[str], sample: Sequence[str]) -> list[str]:
    """Drop the words around the column names of a comment such as `# each row is t x y z qw qx qy qz`."""
    indices = [index for index, heading in enumerate(headings) if is_known_column(heading)]
    stripped_headings = headings[indices[0] : indices[-1] + 1]
    return stripped_headings if _count_matching_rows(sample, len(stripped_headings)) else headings


def _is_tum_order(columns: PoseColumns) -> bool:
    indices = [*columns.position, *columns.quaternion]
    return indices == list(range(indices[0], indices[0] + 7)) and columns.meters_per_unit == (1, 1, 1)


def _split_row(line: str, delimiter: str) -> list[str]:
    if delimiter == " ":
        if '"' not in line:
            return line.split()
        line = re.sub(r"\s", " ", line).strip()
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]
    except csv.Error as error:
        raise InputError(f"is not a table: {error}") from error


def _drop_empty_tail(cells: list[str], min_count: int) -> list[str]:
    while len(cells) > min_count and not cells[-1]:
        cells.pop()
    return cells


def _split_data_row(line: str, delimiter: str, column_count: int) -> list[str]:
    cells = _drop_empty_tail(_split_row(line, delimiter), column_count)
    if len(cells) > column_count:
        cells = _drop_empty_tail(_split_row(_TRAILING_COMMENT.sub("", line), delimiter), column_count)
    return cells


def _score_delimiter(sample: Sequence[str], column_count: int, delimiter: str) -> tuple[int, int]:
    """Rank by the rows of the header's length, then by the numbers: a header may use another delimiter."""
    rows = [_split_data_row(line, delimiter, column_count) for line in sample]
    numeric_count = sum(_parse_cell(cell) is not None for cells in rows for cell in cells)
    return sum(len(cells) == column_count for cells in rows), numeric_count


def _count_matching_rows(sample: Sequence[str], column_count: int) -> int:
    return max(_score_delimiter(sample, column_count, delimiter)[0] for delimiter in _DELIMITERS)


def _iterate_rows(lines: Sequence[str], delimiter: str, columns: PoseColumns) -> Iterator[list[str]]:
    """Yield the cells of each line but comments and empty rows."""
    starts_with_text = 0 not in (*columns.position, *columns.quaternion, columns.timestamp)
    line_iterator = iter(lines)
    for line in line_iterator:
        cells = _split_data_row(line, delimiter, len(columns.names))
        # A quoted cell can span lines.
        while len(cells) < len(columns.names) and strip_comment(line).count('"') % 2:
            if (next_line := next(line_iterator, None)) is None:
                break
            line = f"{line} {next_line}"
            cells = _split_data_row(line, delimiter, len(columns.names))
        # A row named `#2` is data.
        is_named_row = starts_with_text and len(cells) == len(columns.names) and not line.startswith("# ")
        if any(cells) and ("#" not in line or is_named_row or strip_comment(line).strip()):
            yield cells


def _parse_cell(cell: str) -> float | None:
    if "#" in cell:
        cell = _TRAILING_COMMENT.sub("", cell)
    return try_parse_number(cell.replace(",", ".")) if cell else None


def _create_record(cells: list[str], columns: PoseColumns) -> PoseRecord:
    def get_cell(index: int | None) -> str:
        return cells[index] if index is not None and index < len(cells) else ""

    return PoseRecord(
        partial(_parse_pose, cells, columns),
        frame_id=convert_to_frame_id(_parse_cell(get_cell(columns.frame_id))),
        timestamp=_parse_cell(get_cell(columns.timestamp)),
        name=get_cell(columns.name) or None,
        cells=dict(zip(columns.names, cells, strict=False)),
    )


def _parse_pose(cells: list[str], columns: PoseColumns) -> np.ndarray:
    if len(cells) != len(columns.names):
        raise InputError(f"the row has {len(cells)} cells, but the header has {len(columns.names)}")
    values = []
    for index in (*columns.position, *columns.quaternion):
        if (value := _parse_cell(cells[index])) is None:
            problem = f"contains {cells[index][:40]!r}, which is not a number" if cells[index] else "is empty"
            raise InputError(f"the column {columns.names[index]!r} {problem}")
        values.append(value)
    return convert_quaternion_to_pose(np.multiply(values[:3], columns.meters_per_unit), values[3:])


def parse_numeric_cells(record: PoseRecord, column_names: Sequence[str]) -> list[float] | None:
    """Return the numbers in the named columns of a row, or None if any is absent."""
    values = [_parse_cell(record.cells.get(name, "")) for name in column_names]
    return None if None in values else [value for value in values if value is not None]
