"""`perspectivenet complete`: complete a scan's or a project's cameras, and export the views."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Generator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from core.cli.console import ProgressBar, escape_control_characters, print_warning
from core.cli.options import add_calibration_options, add_path_world_option
from core.cli.project_input import add_scan_option, open_project_or_scan
from core.cli.settings_options import add_formats_option, add_settings_options, get_settings
from core.errors import InputError
from core.export.exporter import ExportOptions
from core.export.formats import check_formats
from core.export.output_directory import ExportExistsError, check_output_directory
from core.progress import ProgressEvent
from core.project.model import Project
from core.project.project_export import complete_and_export
from core.project.results import CameraResults
from core.project.staleness import get_invalidation_reason, get_settings_change
from core.runtime.open3d_loader import load_open3d
from core.synthesis.types import Stage

EXAMPLES = (
    "complete scene0000_00.sens --cameras cameras.json --out views",
    "complete scan --cameras poses --out views --preset draft --formats cloud,colmap",
    "complete study.pnet --out views --overwrite",
)
# The engine can still reject a camera during these stages.
_INPUT_CHECK_MESSAGES = {stage.value for stage in (Stage.SELECTING, Stage.RENDERING)}


def add_arguments(parser: ArgumentParser) -> None:
    add_argument = parser.add_argument
    add_argument("scene", type=Path, metavar="SCENE", help="a scan's file or directory, or a saved project")
    add_argument(
        "--cameras", type=Path, metavar="FILE", help="Open3D or nerfstudio JSON, a trajectory, or pose files"
    )
    add_argument("--out", type=Path, metavar="DIR", required=True, help="the directory to create")
    add_argument(
        "--overwrite", action="store_true", help="replace a previous export at --out, and nothing else"
    )
    add_path_world_option(parser)
    add_formats_option(parser)
    add_settings_options(parser)
    add_scan_option(parser)
    add_argument(
        "--recompute", action="store_true", help="also complete a project's up-to-date views, unless locked"
    )
    add_calibration_options(parser)


def run(args: Namespace) -> None:
    check_formats(args.formats)
    loaded, scene = open_project_or_scan(args)
    project = replace(loaded.project, settings=get_settings(args, loaded.project.settings, scene))
    try:
        check_output_directory(args.out, scene, args.overwrite)
    except ExportExistsError as error:
        raise InputError(f"{error} with --overwrite") from error
    if "mesh" in args.formats:
        load_open3d("the mesh")  # Fail before the completion if the library is missing.
    warnings = (*loaded.warnings, *_describe_changed_inputs(project, loaded.results))
    for message in (*scene.warnings, *warnings):
        print_warning(message)

    options = ExportOptions(args.formats, args.overwrite, warnings=warnings)
    camera_ids = [camera.id for camera in project.cameras] if args.recompute else []
    _report_progress(complete_and_export(project, loaded.results, args.out, scene, options, camera_ids))
    if scene.skipped_frames:
        frame_id = min(scene.skipped_frames)
        print_warning(
            f"Frames skipped: {len(scene.skipped_frames):,}; `info` lists them. "
            f"The first is {frame_id}: {scene.skipped_frames[frame_id]}."
        )
    view_count = len(project.cameras)
    print(f"Wrote {view_count} view{'s' * (view_count != 1)} to {escape_control_characters(str(args.out))}")


def _describe_changed_inputs(project: Project, results: CameraResults) -> list[str]:
    """Return one message for each kind of change that affects the saved results."""
    camera_names: dict[str, list[str]] = {}  # by message prefix
    for camera in project.cameras:
        if result := results.get(camera.id):
            invalidation_reason = get_invalidation_reason(project, camera, result)
            if reason := invalidation_reason or get_settings_change(project, result):
                action = (
                    "Locked, so exported as saved"
                    if camera.locked and not invalidation_reason
                    else "Stale, so completed again"
                )
                camera_names.setdefault(f"{action} ({reason})", []).append(camera.name)
    return [
        f"{prefix}: {', '.join(names[:5])}{f' and {len(names) - 5} more' if len(names) > 5 else ''}."
        for prefix, names in camera_names.items()
    ]


def _report_progress(events: Generator[ProgressEvent[str]]) -> None:
    with closing(events), closing(ProgressBar()) as bar:
        for event in events:
            # A terminal erases the bar before an error message; a log file cannot.
            if sys.stderr.isatty() or event.message not in _INPUT_CHECK_MESSAGES:
                bar.update(event.message, event.fraction)
            if event.value:
                print_warning(event.value)
