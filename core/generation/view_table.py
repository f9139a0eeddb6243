"""`views.csv`: one row for each view of each generated export in a dataset directory."""

import csv
import io
from pathlib import Path

import numpy as np

from core.errors import InputError
from core.export.score_table import escape_formula
from core.io.atomic_write import open_atomic_writer
from core.io.manifest import read_manifest
from core.io.parsing import add_error_context

VIEW_TABLE_FILE_NAME = "views.csv"
# The first three rows of the camera-to-world matrix.
_POSE_COLUMNS = ("r11", "r12", "r13", "x", "r21", "r22", "r23", "y", "r31", "r32", "r33", "z")
_COLUMNS = ("scan", "view", *_POSE_COLUMNS, "measured_fraction", "mean_confidence")


def check_view_table(directory: Path) -> None:
    """Raise InputError if `directory` has a views.csv that `write_view_table` did not write."""
    path = directory / VIEW_TABLE_FILE_NAME
    with add_error_context(path):
        if path.exists():
            with path.open("rb") as file:
                if file.readline(1000).strip() != ",".join(_COLUMNS).encode():
                    raise InputError(
                        "has other columns than a generated table, so it is never replaced: move it"
                    )


def write_view_table(directory: Path) -> int:
    """List the exports in `directory`, including those of earlier runs. Return the row count."""
    path, row_count = directory / VIEW_TABLE_FILE_NAME, 0
    with add_error_context(path), open_atomic_writer(path) as file:
        text_file = io.TextIOWrapper(file, "utf-8", "backslashreplace", newline="")
        writer = csv.writer(text_file)
        writer.writerow(_COLUMNS)
        for export_directory in sorted(directory.iterdir()):
            is_staging_directory = export_directory.suffix == ".partial"
            manifest = None if is_staging_directory else read_manifest(export_directory)
            if manifest is None or "generation" not in manifest:
                continue
            for index, view in enumerate(manifest["views"]):
                pose = np.loadtxt(export_directory / f"pose/{index}.txt")[:3].ravel().tolist()
                writer.writerow(
                    [
                        escape_formula(export_directory.name),
                        index,
                        *pose,
                        view["measured"],
                        view["mean_confidence"],
                    ]
                )
            row_count += len(manifest["views"])
        text_file.detach()
    return row_count
