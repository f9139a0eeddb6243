"""`perspectivenet info`: report a scan's contents and its unusable frames."""

import json
from argparse import ArgumentParser, Namespace
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import groupby
from os import cpu_count
from pathlib import Path
from typing import Any

from core.cli.console import ProgressBar, escape_control_characters
from core.cli.options import add_calibration_options, get_calibration_overrides
from core.datasets.validation.loader import load_validated_scene
from core.errors import InputError
from core.geometry.intrinsics import Intrinsics
from core.structures.frame_ids import format_id_ranges
from core.structures.scene import Scene

EXAMPLES = ("info scene0000_00.sens", "info scan --intrinsics 525,525,319.5,239.5 --depth-scale 5000 --json")
_MIN_FRAMES_FOR_PROGRESS_BAR = 200
_MAX_THREAD_COUNT = 8


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("scene", type=Path, metavar="SCENE", help="a scan's file or directory")
    parser.add_argument("--json", action="store_true", help="print JSON")
    add_calibration_options(parser)


def run(args: Namespace) -> None:
    report = build_report(load_validated_scene(args.scene, get_calibration_overrides(args)))
    if args.json:
        print(json.dumps(report, indent=1))
    else:
        print("\n".join(map(escape_control_characters, _format_report(report))))


def build_report(scene: Scene) -> dict[str, Any]:
    _decode_all_frames(scene)
    frame = next(filter(None, map(scene.read_frame, scene.frame_ids)), None)
    skipped_frames = [{"frame": key, "reason": value.message} for key, value in scene.skipped_frames.items()]
    if frame is None:
        first_failure = "frame {frame}: {reason}".format_map(skipped_frames[0])
        raise InputError(f"{scene.path}: none of the scan's frames is usable; {first_failure}")
    return {
        "name": scene.name,
        "layout": scene.format_name,
        "frames": len(scene.frame_ids),
        "skipped": skipped_frames,
        "colour": serialize_intrinsics(frame.color_camera.intrinsics),
        "depth": serialize_intrinsics(frame.depth_camera.intrinsics),
        "depth_scale": scene.depth_scale,
        "intrinsics_from": scene.intrinsics_source,
        "mesh": scene.mesh_path and str(scene.mesh_path),
        "notes": scene.warnings,
    }


def serialize_intrinsics(intrinsics: Intrinsics) -> dict[str, float]:
    return {
        "width": intrinsics.width,
        "height": intrinsics.height,
        "fx": intrinsics.fx,
        "fy": intrinsics.fy,
        "cx": intrinsics.cx,
        "cy": intrinsics.cy,
    }


def _decode_all_frames(scene: Scene) -> None:
    """Only decoding reveals that a frame is corrupt or has no depth. `read_frame` records it as skipped."""
    frame_ids, pool = scene.frame_ids, ThreadPoolExecutor(min(_MAX_THREAD_COUNT, cpu_count() or 1))
    try:
        with closing(ProgressBar()) as bar:
            for index, _ in enumerate(
                pool.map(lambda frame_id: bool(scene.read_frame(frame_id, 1)), frame_ids)
            ):
                if len(frame_ids) > _MIN_FRAMES_FOR_PROGRESS_BAR:
                    bar.update("Reading frames", index / len(frame_ids))
    finally:
        pool.shutdown(cancel_futures=True)


def _format_report(report: dict[str, Any]) -> list[str]:
    intrinsics_template = "{width}x{height}, fx {fx:.2f}, fy {fy:.2f}, cx {cx:.2f}, cy {cy:.2f}"
    rows = [
        ("Scene", f"{report['name']} ({report['layout']})"),
        ("Frames", f"{report['frames']:,} usable, {len(report['skipped']):,} skipped"),
        ("Color", intrinsics_template.format_map(report["colour"])),
        ("Depth", intrinsics_template.format_map(report["depth"])),
        ("Depth scale", f"{report['depth_scale']:g} units per meter"),
        ("Intrinsics", f"from {report['intrinsics_from']}"),
        ("Mesh", report["mesh"]),
    ]
    for reason, entries in groupby(report["skipped"], key=lambda entry: entry["reason"]):
        rows.append(("Skipped", f"{format_id_ranges([entry['frame'] for entry in entries])}: {reason}"))
    rows += [("Note", warning) for warning in report["notes"]]
    return [f"{label:<13}{text}" for label, text in rows if text]
