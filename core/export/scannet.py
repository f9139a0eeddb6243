"""Write ScanNet's exported layout, plus masks and confidence. Every export contains it."""

from collections.abc import Sequence
from pathlib import Path
from zlib import Z_RLE

import numpy as np
from PIL import Image

from core.geometry.camera import Camera
from core.geometry.intrinsics import Intrinsics
from core.io.cameras.open3d_json import write_cameras
from core.io.limits import MAX_DEPTH_METERS
from core.structures.rendered_view import RenderedView

SUBDIRECTORY_NAMES = ("color", "depth", "mask", "confidence", "pose", "intrinsic")


def quantize_depth(depth: np.ndarray) -> np.ndarray:
    """Convert meters to uint16 millimeters. Depth that this cannot represent becomes 0, meaning unknown."""
    millimeters = _scale_to_integers(depth.clip(0.001, MAX_DEPTH_METERS), 1000, np.uint16)
    millimeters[(depth <= 0) | (depth > MAX_DEPTH_METERS)] = 0
    return millimeters


def write_view_files(directory: Path, index: int, view: RenderedView) -> None:
    depth_millimeters = quantize_depth(view.depth)
    images = {
        "color": view.color,
        "depth": depth_millimeters,
        "mask": view.measured_mask.astype(np.uint8) * 255,
        "confidence": _scale_to_integers(view.confidence.clip(0, 1), 255, np.uint8) * (depth_millimeters > 0),
    }
    for name, image in images.items():
        Image.fromarray(image).save(directory / name / f"{index}.png", compress_level=1, compress_type=Z_RLE)
    _write_matrix(directory / f"pose/{index}.txt", view.camera.world_from_camera)
    _write_intrinsics(directory / f"intrinsic/{index}.txt", view.camera.intrinsics)


def write_camera_files(directory: Path, cameras: Sequence[Camera]) -> None:
    write_cameras(directory / "cameras.json", cameras)
    if len({camera.intrinsics for camera in cameras}) == 1:  # ScanNet has one calibration per scan.
        for sensor_name in ("color", "depth"):
            _write_intrinsics(directory / f"intrinsic/intrinsic_{sensor_name}.txt", cameras[0].intrinsics)
            _write_matrix(directory / f"intrinsic/extrinsic_{sensor_name}.txt", np.eye(4))


def _scale_to_integers(values: np.ndarray, scale: int, dtype: type) -> np.ndarray:
    """Overwrites `values`, to avoid temporary copies of a large image."""
    values *= scale
    return np.rint(values, out=values).astype(dtype)


def _write_intrinsics(path: Path, intrinsics: Intrinsics) -> None:
    matrix = np.eye(4)
    matrix[:3, :3] = intrinsics.matrix
    _write_matrix(path, matrix)


def _write_matrix(path: Path, matrix: np.ndarray) -> None:
    np.savetxt(path, matrix, fmt="%.9f")
