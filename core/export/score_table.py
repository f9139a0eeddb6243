"""A table of per-view and mean scores, and its CSV form."""

import csv
import io
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from core.io.atomic_write import open_atomic_writer
from core.io.parsing import add_error_context

MEAN_VIEW_NAME = "Mean"
# Spreadsheets evaluate a cell that starts with one of these as a formula.
_FORMULA_PREFIXES = ("=", "+", "-", "@", "\t", "\r")


@dataclass(frozen=True)
class ScoreColumn:
    key: str  # in ScoreRow.scores, and the CSV heading
    label: str
    format_spec: str

    def format_value(self, value: float) -> str:
        return format(value, self.format_spec) if math.isfinite(value) else ""


@dataclass(frozen=True)
class ScoreRow:
    run_name: str
    view_name: str
    frame_id: int | None  # of the ground truth; None in a mean row
    is_held_out: bool  # False if the ground truth or a nearly identical frame was a reference
    scores: Mapping[str, float]  # NaN where a score is undefined
    is_mean: bool = False


@dataclass(frozen=True)
class ScoreTable:
    columns: Sequence[ScoreColumn]
    rows: Sequence[ScoreRow]


def compute_mean_rows(rows: Sequence[ScoreRow]) -> list[ScoreRow]:
    """Average the `rows` of one run. Views that were not held out are averaged separately."""
    mean_rows = []
    for is_held_out in (True, False):
        if group := [row for row in rows if row.is_held_out == is_held_out]:
            scores = {
                key: _compute_finite_mean([row.scores[key] for row in group]) for key in group[0].scores
            }
            mean_rows.append(
                ScoreRow(group[0].run_name, MEAN_VIEW_NAME, None, is_held_out, scores, is_mean=True)
            )
    return mean_rows


def write_score_csv(path: Path, table: ScoreTable) -> None:
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    writer.writerow(["run", "view", "frame", "held_out", *(column.key for column in table.columns)])
    for row in table.rows:
        values = (row.scores[column.key] for column in table.columns)
        writer.writerow(
            [
                escape_formula(row.run_name),
                escape_formula(row.view_name),
                row.frame_id,
                str(row.is_held_out).lower(),
                *(f"{value:.6g}" if math.isfinite(value) else "" for value in values),
            ]
        )
    with add_error_context(path), open_atomic_writer(path) as file:
        file.write(buffer.getvalue().encode(errors="backslashreplace"))


def escape_formula(text: str) -> str:
    """Prefix an apostrophe if a spreadsheet would otherwise evaluate `text`."""
    return f"'{text}" if text.startswith(_FORMULA_PREFIXES) else text


def _compute_finite_mean(values: Sequence[float]) -> float:
    finite_values = [value for value in values if math.isfinite(value)]
    return sum(finite_values) / len(finite_values) if finite_values else math.nan
