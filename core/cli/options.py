"""Options that several commands have in common."""

import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from core.datasets.calibration_overrides import CalibrationOverrides, OverrideName
from core.datasets.validation.errors import InconsistentScanError
from core.errors import InputError
from core.geometry.conventions import PoseConvention
from core.geometry.validation import check_image_size
from core.io.cameras.camera_model import PinholeParameters
from core.io.parsing import split_fields

CALIBRATION_OPTIONS: dict[OverrideName, str] = {
    "intrinsics": "--intrinsics FX,FY,CX,CY",
    "depth_scale": "--depth-scale UNITS_PER_METER",
}
_NO_OVERRIDES = CalibrationOverrides()


def add_calibration_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("for a scan whose calibration is missing or wrong")
    group.add_argument(
        "--intrinsics",
        type=parse_intrinsics,
        metavar="FX,FY,CX,CY",
        help="in pixels of the stored color images",
    )
    group.add_argument(
        "--depth-scale", type=float, metavar="UNITS_PER_METER", help="1000 for millimeters, 1 for meters"
    )
    group.add_argument(
        "--pose-convention",
        type=_parse_pose_convention,
        metavar="NAME",
        help=f"the camera axes of the poses, with -w2c for world-to-camera: {', '.join(PoseConvention)}",
    )
    group.add_argument("--pose-offset", type=int, metavar="N", help="give frame i the pose of frame i + N")
    group.add_argument("--pose-scale", type=float, metavar="UNITS_PER_METER", help="of the camera positions")
    group.add_argument(
        "--skip-validation",
        action="store_true",
        default=None,
        help="use the scan as given, even if its frames contradict each other",
    )


def format_validation_advice(error: InconsistentScanError) -> str:
    *corrections, skip = (choice.option for choice in error.choices)
    advice = " or ".join(corrections) or "the correct --pose-convention, --intrinsics or --depth-scale"
    return f"give {advice}, or {skip} to use it as it is"


def add_path_world_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--path-world",
        type=lambda text: text if text == "scan" else Path(text),
        metavar="scan|FILE",
        help="the world of a nerfstudio camera path: the scan's, or a model's dataparser_transforms.json",
    )


def add_device_option(parser: ArgumentParser, default: str | None = "auto") -> None:
    parser.add_argument(
        "--device", default=default, metavar="NAME", help="auto (default), cpu, cuda, cuda:1, ..."
    )


def add_weights_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--weights", type=Path, metavar="FILE", help="a denoiser from `train` (default: the shipped one)"
    )


def get_calibration_overrides(
    args: Namespace, saved: CalibrationOverrides = _NO_OVERRIDES
) -> CalibrationOverrides:
    return replace(saved, **get_specified_options(args, *(field.name for field in fields(saved))))


def get_specified_options(args: Namespace, *names: str) -> dict[str, Any]:
    """Return those options in `names` that the user gave."""
    return {name: getattr(args, name) for name in names if getattr(args, name) is not None}


def parse_intrinsics(text: str) -> PinholeParameters:
    try:
        fx, fy, cx, cy = map(float, split_fields(text))
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not four numbers, such as 525,525,319.5,239.5") from None
    return fx, fy, cx, cy


def _parse_pose_convention(text: str) -> PoseConvention:
    try:
        return PoseConvention(text.lower())
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not one of {', '.join(PoseConvention)}") from None


def parse_image_size(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"\s*(\d{1,9})\s*[xX\u00d7*, ]\s*(\d{1,9})\s*", text)
    if not match:
        raise ArgumentTypeError(f"{text!r} is not a width and a height, such as 640x480")
    width, height = int(match[1]), int(match[2])
    try:
        check_image_size(width, height)
    except InputError as error:
        raise ArgumentTypeError(str(error)) from None
    return width, height
