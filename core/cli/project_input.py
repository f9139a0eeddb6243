"""Open the project, or the scan and cameras, that a command's arguments name."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

from core.cli.options import get_calibration_overrides
from core.errors import InputError
from core.io.cameras.loader import read_camera_file
from core.project.model import Project, create_virtual_cameras
from core.project.project_scene import load_project_scene
from core.project.provenance import verify_results
from core.project.storage import LoadedProject, is_project_path, load_project
from core.structures.scene import Scene


def add_scan_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--scan", type=Path, metavar="PATH", help="the current path of a project's scan, if it has moved"
    )


def open_project_or_scan(args: Namespace) -> tuple[LoadedProject, Scene]:
    """Open `args.scene`. A scan and `args.cameras` become an unsaved project."""
    if is_project_path(args.scene):
        if args.cameras is not None:
            raise InputError("a project has its own cameras: omit --cameras, or name its scan instead")
        return open_project(args.scene, args)
    if args.scan is not None:
        raise InputError(f"--scan applies to a project, and {args.scene} is not one")
    if args.cameras is None:
        raise InputError("a scan has no cameras of its own: name a camera file with --cameras")
    project = Project(args.scene, get_calibration_overrides(args))
    scene = load_project_scene(project)
    camera_file = read_camera_file(args.cameras, scene, args.path_world)
    cameras = create_virtual_cameras(camera_file.cameras, camera_file.names)
    return LoadedProject(replace(project, cameras=cameras), {}, tuple(camera_file.warnings)), scene


def open_project(path: Path, args: Namespace) -> tuple[LoadedProject, Scene]:
    """Load a project with `args.scan` and the calibration options applied, and verify its results."""
    loaded = load_project(path)
    project = replace(
        loaded.project,
        scene_path=args.scan or loaded.project.scene_path,
        calibration_overrides=get_calibration_overrides(args, loaded.project.calibration_overrides),
    )
    if args.scan is None and project.scene_path and not project.scene_path.exists():
        raise InputError(
            f"{path}: its scan is no longer at {project.scene_path}: give the new path with --scan"
        )
    scene = load_project_scene(project)
    project, results = verify_results(project, loaded.results, scene)
    return replace(loaded, project=project, results=results), scene
