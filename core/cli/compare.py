"""`perspectivenet compare`: score a project's saved results against ground truth, and draw a figure."""

from __future__ import annotations

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from core.cli.console import (
    download_with_progress,
    escape_control_characters,
    print_warning,
    run_with_progress,
)
from core.cli.options import add_calibration_options, add_device_option
from core.cli.project_input import add_scan_option, open_project
from core.errors import InputError
from core.export.comparison_figure import FigureColumn, check_figure_path
from core.export.score_table import ScoreTable, write_score_csv
from core.io.parsing import split_fields
from core.project.comparison import compare_with_ground_truth, write_project_figure
from core.project.model import Project
from core.project.staleness import get_current_result

if TYPE_CHECKING:
    from core.models.lpips import Lpips

EXAMPLES = (
    "compare study.pnet --csv scores.csv --lpips",
    "compare study.pnet --figure figure.pdf --rows 0,2 --columns references,ground-truth,partial,completed",
)
DEFAULT_COLUMNS = "references,ground-truth,partial,completed,depth,depth-error"


def add_arguments(parser: ArgumentParser) -> None:
    add_argument = parser.add_argument
    add_argument("project", type=Path, metavar="PROJECT", help="a saved project with results")
    add_argument("--csv", type=Path, metavar="FILE", help="write the table here")
    add_argument(
        "--lpips", action="store_true", help="also compute LPIPS, which downloads VGG16 on first use"
    )
    add_argument("--figure", type=Path, metavar="FILE", help="write a .png or .pdf figure here")
    add_argument(
        "--rows",
        type=_parse_indices,
        metavar="0,2",
        help="the figure's cameras, counted from 0 (default: all)",
    )
    add_argument(
        "--columns",
        type=_parse_columns,
        metavar="NAMES",
        help=f"the figure's columns, from {','.join(FigureColumn)} "
        f"(default: {DEFAULT_COLUMNS}, where they apply)",
    )
    add_argument("--overwrite", action="store_true", help="replace existing files")
    add_scan_option(parser)
    add_device_option(parser)
    add_calibration_options(parser)


def run(args: Namespace) -> None:
    if args.figure:
        check_figure_path(args.figure)
    elif args.rows or args.columns:
        raise InputError("--rows and --columns apply to a figure: name its file with --figure")
    for path in filter(None, (args.csv, args.figure)):
        if path.exists() and not args.overwrite:
            raise InputError(f"{path} exists: name a new file, or replace it with --overwrite")
    loaded, scene = open_project(args.project, args)
    project, results = loaded.project, loaded.results
    camera_ids = _get_camera_ids(project, args.rows)
    has_ground_truth = any(camera.source_frame_id is not None for camera in project.cameras)
    if not has_ground_truth and (args.csv or not args.figure):
        raise InputError(
            f"{args.project} has no ground truth: none of its cameras copies a frame of the scan"
        )
    for message in loaded.warnings:
        print_warning(message)
    if omitted_count := sum(
        get_current_result(project, camera, results) is None for camera in project.cameras
    ):
        print_warning(f"Cameras omitted because their results are stale or missing: {omitted_count}.")

    if has_ground_truth:
        lpips = _load_lpips(args.device) if args.lpips else None
        table = run_with_progress(compare_with_ground_truth(project, results, scene, lpips))
        if table and table.rows:
            print(_format_table(table))
            if args.csv:
                write_score_csv(args.csv, table)
        elif args.csv or not args.figure:
            raise InputError(
                "no camera that copies a frame has an up-to-date result: complete and save the project"
            )
    if args.figure:
        columns = args.columns or [
            column
            for column in _parse_columns(DEFAULT_COLUMNS)
            if has_ground_truth or not column.needs_ground_truth
        ]
        run_with_progress(write_project_figure(args.figure, project, results, scene, columns, camera_ids))


def _parse_indices(text: str) -> list[int]:
    fields = split_fields(text)
    if not fields or not all(field.isdecimal() for field in fields):
        raise ArgumentTypeError(f"{text!r} is not a list of camera indices, such as 0,2")
    return [int(field) for field in fields]


def _parse_columns(text: str) -> list[FigureColumn]:
    names = split_fields(text.lower())
    if not names or not set(names) <= set(FigureColumn):
        raise ArgumentTypeError(f"{text!r} is not a list of columns from {','.join(FigureColumn)}")
    return [FigureColumn(name) for name in names]


def _get_camera_ids(project: Project, indices: list[int] | None) -> list[int] | None:
    if indices is None:
        return None
    if max(indices) >= len(project.cameras):
        raise InputError(
            f"--rows {max(indices)} is out of range: the project has {len(project.cameras)} cameras"
        )
    return [project.cameras[index].id for index in indices]


def _load_lpips(device_name: str) -> Lpips:
    from core.models.lpips import Lpips  # Imports torch.
    from core.models.vgg16 import VGG16
    from core.runtime.device import select_device

    device = select_device(device_name)
    download_with_progress(VGG16, "omit --lpips")
    return Lpips(device)


def _format_table(table: ScoreTable) -> str:
    text_headings = ["Run", "View", "Held out"]
    cell_rows = [[*text_headings, *(column.label for column in table.columns)]]
    for row in table.rows:
        names = map(escape_control_characters, (row.run_name, row.view_name))
        scores = (column.format_value(row.scores[column.key]) or "-" for column in table.columns)
        cell_rows.append([*names, "yes" if row.is_held_out else "no", *scores])
    widths = [max(map(len, cells)) for cells in zip(*cell_rows, strict=True)]
    return "\n".join(
        "  ".join(
            cell.ljust(width) if index < len(text_headings) else cell.rjust(width)
            for index, (cell, width) in enumerate(zip(cells, widths, strict=True))
        )
        for cells in cell_rows
    )
