"""`perspectivenet generate`: plan, complete and export views of many scans."""

import gc
import traceback
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

from core.cli.console import ProgressBar, print_error, print_result, print_warning
from core.cli.error_messages import describe_expected_error
from core.cli.options import add_calibration_options, get_calibration_overrides, parse_image_size
from core.cli.settings_options import add_formats_option, add_settings_options, get_settings
from core.errors import InputError
from core.export.exporter import ExportOptions
from core.export.formats import check_formats
from core.export.output_directory import ExportExistsError
from core.generation.scan_generation import ScanSummary, generate_scan_views
from core.generation.scan_listing import list_scans
from core.generation.view_table import VIEW_TABLE_FILE_NAME, check_view_table, write_view_table
from core.io.cameras.camera_model import read_camera_model
from core.io.parsing import add_error_context
from core.planning.camera_editing import (
    MAX_VERTICAL_FOV,
    MIN_VERTICAL_FOV,
    create_view_intrinsics,
    get_default_view_intrinsics,
)
from core.planning.view_planning import ViewPlanningSettings
from core.progress import ProgressEvent, run_to_completion
from core.project.model import Project
from core.project.project_scene import load_project_scene
from core.runtime.open3d_loader import load_open3d
from core.synthesis.config import CompletionSettings
from core.synthesis.loader import import_engine_class

EXAMPLES = (
    "generate scans/* --count 50 --height 0.4 --pitch 0 --camera-model robot.yaml --seed 1 --out dataset",
    "generate scene0000_00.sens --count 20 --size 320x240 --fov 60 --min-measured 0.7 --out dataset",
)


def add_arguments(parser: ArgumentParser) -> None:
    add_argument, defaults = parser.add_argument, ViewPlanningSettings()
    add_argument("scenes", nargs="+", type=Path, metavar="SCENE", help="scans, or directories of scans")
    add_argument(
        "--out", type=Path, metavar="DIR", required=True, help="gets one export per scan, and views.csv"
    )
    add_argument(
        "--count", type=int, default=defaults.count, metavar="N", help="views per scan (default: %(default)s)"
    )
    add_argument(
        "--height", type=float, metavar="METERS", help="above the floor (default: the scanner's median)"
    )
    add_argument("--pitch", type=float, metavar="DEGREES", help="positive is up (default: chosen per view)")
    add_argument(
        "--camera-model", type=Path, metavar="FILE", help="intrinsics as ROS or OpenCV YAML, or Open3D JSON"
    )
    add_argument(
        "--size", type=parse_image_size, metavar="WxH", help="without --camera-model (default: 640x480)"
    )
    add_argument(
        "--fov", type=float, metavar="DEGREES", help="vertical, without --camera-model (default: the scan's)"
    )
    add_argument("--seed", type=int, default=defaults.seed, metavar="N", help="default: %(default)s")
    add_argument(
        "--min-measured",
        type=float,
        default=defaults.min_measured_fraction,
        metavar="FRACTION",
        help="the minimum fraction of measured pixels in a view (default: %(default)s)",
    )
    add_argument(
        "--min-spacing",
        type=float,
        default=defaults.min_spacing,
        metavar="METERS",
        help="the minimum pose distance between views; 1 radian counts as 1.5 m (default: %(default)s)",
    )
    add_argument(
        "--overwrite", action="store_true", help="replace exports that have other settings, and nothing else"
    )
    add_formats_option(parser)
    add_settings_options(parser)
    add_calibration_options(parser)


def run(args: Namespace) -> int:
    planning = _get_planning_settings(args)
    check_formats(args.formats)
    if "mesh" in args.formats:
        load_open3d("the mesh")  # Fail before the completion if the library is missing.
    scans = list_scans(args.scenes, args.out)
    _prepare_output_directory(args.out, scans)

    import_engine_class()  # The quickest way to import torch.
    from core.runtime.device import select_device
    from core.runtime.distributed import init_distributed

    with init_distributed(select_device(args.device or "auto")) as context:
        if context.world_size > 1 and context.device.type == "cuda":
            args.device = "cuda"  # the current device, which `init_distributed` has set for this process
        shard, failure_count = context.select_shard(list(scans.items())), 0
        with closing(ProgressBar()) as bar:
            for index, (name, path) in enumerate(shard):

                def report_progress(message: str, fraction: float, index: int = index) -> None:
                    if context.is_main_process:
                        bar.update(f"{index + 1}/{len(shard)} {message}", (index + fraction) / len(shard))

                failure_count += not _try_scan(
                    name, partial(_generate_scan, args, planning, name, path, report_progress)
                )
                gc.collect()  # A scan's caches are in reference cycles.
        failure_count = sum(context.all_gather(failure_count))
        # torchrun kills all processes when one fails, so only the one that writes the table may fail.
        if not context.is_main_process:
            return 0
    view_count = write_view_table(args.out)
    print_result(f"{args.out / VIEW_TABLE_FILE_NAME} lists {view_count} view{'s' * (view_count != 1)}")
    if failure_count:
        raise InputError(f"{failure_count} of {len(scans)} scans failed")
    return 0


def _get_planning_settings(args: Namespace) -> ViewPlanningSettings:
    if args.fov is not None and not MIN_VERTICAL_FOV <= args.fov <= MAX_VERTICAL_FOV:
        raise InputError(
            f"--fov must be from {MIN_VERTICAL_FOV} to {MAX_VERTICAL_FOV} degrees, not {args.fov:g}"
        )
    intrinsics = None
    if args.camera_model:
        if args.size or args.fov:
            raise InputError("--camera-model sets the size and the field of view: omit --size and --fov")
        model = read_camera_model(args.camera_model)
        intrinsics = model.intrinsics
        if any(model.distortion):
            print_warning(f"{args.camera_model.name} has lens distortion, but the views are undistorted.")
    return ViewPlanningSettings(
        args.count, args.height, args.pitch, intrinsics, args.seed, args.min_measured, args.min_spacing
    )


def _prepare_output_directory(directory: Path, scans: dict[str, Path]) -> None:
    for path in scans.values():
        if directory.resolve().is_relative_to(path):
            raise InputError(f"{directory} is inside the scan {path}: name another directory")
    with add_error_context(directory):
        directory.mkdir(parents=True, exist_ok=True)
    check_view_table(directory)


def _try_scan(name: str, generate_scan: Callable[[], ScanSummary]) -> bool:
    """Report the outcome of `generate_scan`, and return whether it succeeded."""
    try:
        summary = generate_scan()
    except ExportExistsError as error:
        print_error(f"{name}: {error}: replace it with --overwrite")
        return False
    except Exception as error:  # Even a programming error must not stop the other scans.
        message = describe_expected_error(error)
        if message is None:
            traceback.print_exc()
        print_error(f"{name}: {message or repr(error)}")
        return False
    if summary.shortfall_message:
        print_warning(f"{name}: {summary.shortfall_message}")
    status = ", already done" if summary.was_reused else ""
    print_result(f"{name}: {summary.view_count} view{'s' * (summary.view_count != 1)}{status}")
    return True


def _generate_scan(
    args: Namespace,
    planning: ViewPlanningSettings,
    name: str,
    path: Path,
    report_progress: Callable[[str, float], None],
) -> ScanSummary:
    scene = load_project_scene(Project(path, get_calibration_overrides(args)))
    settings = get_settings(args, CompletionSettings(), scene)
    if planning.intrinsics is None:
        planning = replace(
            planning,
            intrinsics=create_view_intrinsics(get_default_view_intrinsics(scene), args.size, args.fov),
        )
    for message in scene.warnings:
        print_warning(f"{name}: {message}")
    options = ExportOptions(args.formats, args.overwrite)

    def report_event(event: ProgressEvent[str]) -> None:
        report_progress(event.message or "Reading frames", event.fraction)
        if event.value:
            print_warning(f"{name}: {event.value}")

    return run_to_completion(
        generate_scan_views(scene, args.out / name, planning, settings, options), report_event
    )
