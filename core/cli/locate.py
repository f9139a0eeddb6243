"""`perspectivenet locate`: estimate the camera of an image in a scan."""

from __future__ import annotations

import json
import sys
from argparse import ArgumentParser, Namespace
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from core.cli.console import ProgressBar, print_warning
from core.cli.info import serialize_intrinsics
from core.cli.options import (
    add_calibration_options,
    add_device_option,
    get_calibration_overrides,
    parse_intrinsics,
)
from core.datasets.validation.loader import load_validated_scene
from core.io.cameras.open3d_json import serialize_camera
from core.localization.query_image import QueryImage, read_query_image
from core.progress import run_to_completion
from core.structures.scene import Scene

if TYPE_CHECKING:
    from core.localization.pose_verification import LocalizationResult

EXAMPLES = (
    "locate scan photo.jpg > camera.json",
    "locate scan photo.jpg --photo-intrinsics 525,525,319.5,239.5 --json",
)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("scene", type=Path, metavar="SCENE", help="a scan's file or directory")
    parser.add_argument("image", type=Path, metavar="IMAGE", help="an image of the scanned room")
    parser.add_argument("--json", action="store_true", help="add the pose matrix and the match statistics")
    parser.add_argument(
        "--photo-intrinsics",
        type=parse_intrinsics,
        metavar="FX,FY,CX,CY",
        help="in pixels of the upright image (default: from its EXIF data, else the scan's color intrinsics)",
    )
    parser.add_argument(
        "--network", type=Path, metavar="DIR", help="a copy of microsoft/resnet-18 (default: download it)"
    )
    add_device_option(parser)
    add_calibration_options(parser)


def run(args: Namespace) -> None:
    scene = load_validated_scene(args.scene, get_calibration_overrides(args))
    query = read_query_image(args.image, scene, args.photo_intrinsics)
    result = _localize_image(scene, query, args)
    camera = result.camera
    for warning in scene.warnings:
        print_warning(warning)
    if result.focal_length_was_optimized:
        print_warning(
            f"The estimated focal length is {camera.intrinsics.fx:.0f} pixels, not {query.intrinsics.fx:.0f}."
        )
    document = serialize_camera(camera)  # With or without the keys below, `--cameras` reads this.
    if args.json:
        document |= {
            "world_from_camera": camera.world_from_camera.tolist(),
            "inliers": len(result.inliers),
            "agreement": result.inlier_ratio,
            "frames": result.frame_ids,
            "lens": serialize_intrinsics(camera.intrinsics),
        }
    print(json.dumps(document, indent=1))


def _localize_image(scene: Scene, query: QueryImage, args: Namespace) -> LocalizationResult:
    from core.recognition.scene_matcher import SceneMatcher  # Imports torch, so the inputs are checked first.

    job = SceneMatcher(scene, args.network, args.device, "name it with --network").localize_image(query)
    if not sys.stderr.isatty():  # A terminal erases the bar before an error message, but a log cannot.
        return run_to_completion(job)
    with closing(ProgressBar()) as bar:
        return run_to_completion(job, lambda event: bar.update(event.message, event.fraction))
