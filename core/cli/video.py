"""`perspectivenet video`: render a camera path as an MP4 file or as an export of its frames."""

from argparse import ArgumentParser, Namespace
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from core.cli.console import ProgressBar, print_result, print_warning
from core.cli.options import add_calibration_options, add_path_world_option, parse_image_size
from core.cli.project_input import add_scan_option, open_project_or_scan
from core.cli.settings_options import add_formats_option, add_settings_options, get_settings
from core.errors import InputError
from core.export.exporter import ExportOptions
from core.export.formats import check_formats
from core.export.output_directory import ExportExistsError, check_output_directory
from core.export.video import VideoLayer
from core.project.completion import ProjectRunner
from core.project.model import MAX_FPS, MAX_PATH_SECONDS, CameraPath, Project
from core.project.path_export import export_path_frames, export_path_video
from core.runtime.open3d_loader import load_open3d

EXAMPLES = (
    "video scene0000_00.sens --cameras keyframes.json --seconds 3 --fps 20 --out path.mp4",
    "video study.pnet --path Orbit --layer depth --size 1280x720 --out depth.mp4",
    "video study.pnet --frames --formats nerfstudio --out frames",
)


def add_arguments(parser: ArgumentParser) -> None:
    add_argument = parser.add_argument
    add_argument("scene", type=Path, metavar="SCENE", help="a scan's file or directory, or a saved project")
    add_argument("--cameras", type=Path, metavar="FILE", help="the keyframes, in any camera file format")
    add_argument("--path", metavar="NAME", help="which path of a project, if it has several")
    add_argument(
        "--out", type=Path, metavar="PATH", required=True, help="an .mp4 file, or a directory with --frames"
    )
    add_argument(
        "--seconds", type=float, metavar="S", help=f"default: the path's, or {CameraPath.duration_seconds:g}"
    )
    add_argument("--fps", type=int, metavar="N", help=f"default: the path's, or {CameraPath.fps}")
    add_argument("--loop", action="store_true", help="return to the first keyframe")
    add_argument("--size", type=parse_image_size, metavar="WxH", help="default: the first keyframe's")
    add_argument(
        "--layer", choices=[layer.value for layer in VideoLayer], help="of the video (default: color)"
    )
    add_argument("--frames", action="store_true", help="write the RGB-D frames as an export, not a video")
    add_argument("--overwrite", action="store_true", help="replace a previous video or export at --out")
    add_path_world_option(parser)
    add_formats_option(parser)
    add_settings_options(parser)
    add_scan_option(parser)
    add_calibration_options(parser)


def run(args: Namespace) -> None:
    _check_arguments(args)
    loaded, scene = open_project_or_scan(args)
    project = replace(loaded.project, settings=get_settings(args, loaded.project.settings, scene))
    path = _select_path(project, args.path)
    path = replace(
        path,
        duration_seconds=args.seconds or path.duration_seconds,
        fps=args.fps or path.fps,
        closed=args.loop or path.closed,
    )
    runner = ProjectRunner(scene)
    if args.frames:
        try:
            check_output_directory(args.out, scene, args.overwrite)
        except ExportExistsError as error:
            raise InputError(f"{error} with --overwrite") from error
        options = ExportOptions(args.formats, args.overwrite, warnings=loaded.warnings)
        events = export_path_frames(runner, project, loaded.results, path, args.out, options, args.size)
    else:
        layer = VideoLayer(args.layer or VideoLayer.COLOR)
        events = export_path_video(runner, project, loaded.results, path, args.out, args.size, layer)
    for message in (*scene.warnings, *loaded.warnings):
        print_warning(message)
    with closing(events), closing(ProgressBar()) as bar:
        for event in events:
            bar.update(event.message, event.fraction)
            if event.value:
                print_warning(event.value)
    print_result(f"Wrote {path.frame_count} frames to {args.out}")


def _check_arguments(args: Namespace) -> None:
    if args.seconds is not None and not 0 < args.seconds <= MAX_PATH_SECONDS:
        raise InputError(f"--seconds must be above 0 and at most {MAX_PATH_SECONDS}, not {args.seconds:g}")
    if args.fps is not None and not 1 <= args.fps <= MAX_FPS:
        raise InputError(f"--fps must be from 1 to {MAX_FPS}, not {args.fps}")
    if args.frames:
        if args.layer:
            raise InputError("--frames writes every layer: omit --layer")
        check_formats(args.formats)
        if "mesh" in args.formats:
            load_open3d("the mesh")  # Fail before the completion if the library is missing.
    elif args.formats:
        raise InputError("--formats applies to an export: add --frames")
    elif args.out.suffix.lower() != ".mp4":
        raise InputError(f"{args.out} does not end in .mp4: rename it, or add --frames to write a directory")
    elif args.out.is_file() and not args.overwrite:
        raise InputError(f"{args.out} exists: name a new file, or replace it with --overwrite")


def _select_path(project: Project, name: str | None) -> CameraPath:
    """Return the named or the only path. Without any, all cameras are keyframes, in order."""
    if name is None and not project.paths:
        return CameraPath("the path", tuple(camera.id for camera in project.cameras))
    paths = [path for path in project.paths if name is None or path.name.casefold() == name.casefold()]
    if paths and (name is not None or len(paths) == 1):
        return next((path for path in paths if path.name == name), paths[0])
    names = ", ".join(repr(path.name) for path in project.paths) or "none"
    error_message = "the project has several paths" if name is None else f"there is no path {name!r}"
    raise InputError(f"{error_message}: the choices for --path are {names}")
