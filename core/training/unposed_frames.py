"""A directory of RGB-D frames with no poses: color/, depth/ in millimeters, and one intrinsic.txt."""

from pathlib import Path

import numpy as np

from core.datasets.frame_decoder import convert_depth_to_meters
from core.errors import InputError
from core.geometry.camera import Camera
from core.geometry.intrinsics import Intrinsics
from core.io.cameras.camera_model import parse_pinhole_parameters
from core.io.file_search import find_entry, list_entries
from core.io.images import read_color, read_depth
from core.io.parsing import add_error_context, read_numbers
from core.structures.scene import RGBDFrame


def is_unposed_directory(directory: Path) -> bool:
    return {entry.name.lower() for entry in list_entries(directory)} == {"color", "depth", "intrinsic.txt"}


def list_unposed_frames(directory: Path) -> list[Path]:
    """Return the color files in numerical order."""
    return sorted(list_entries(_find_path(directory, "color")), key=lambda path: (len(path.stem), path.stem))


def read_unposed_frame(color_path: Path) -> RGBDFrame:
    directory = color_path.parent.parent
    color = read_color(color_path)
    depth = convert_depth_to_meters(
        read_depth(_find_path(directory, "depth") / f"{color_path.stem}.png"), 1000
    )
    if depth.shape != color.shape[:2] or not depth.any():
        raise InputError(f"{color_path}: its depth image is empty or of another size")
    height, width = depth.shape
    calibration_path = _find_path(directory, "intrinsic.txt")
    with add_error_context(calibration_path):
        camera = Camera(
            Intrinsics(width, height, *parse_pinhole_parameters(read_numbers(calibration_path))), np.eye(4)
        )
    return RGBDFrame(color, camera, depth, camera)


def _find_path(directory: Path, name: str) -> Path:
    return find_entry(directory, name) or directory / name
