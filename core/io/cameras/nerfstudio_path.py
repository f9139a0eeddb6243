"""nerfstudio's camera_path.json, whose poses are in the normalized world of a trained model."""

import json
from math import radians, tan
from pathlib import Path
from typing import Any, Literal

import numpy as np

from core.errors import InputError
from core.geometry.camera import Camera
from core.geometry.conventions import convert_values_to_pose, swap_opengl_axes
from core.geometry.intrinsics import Intrinsics
from core.io.file_search import find_entry, find_entry_or_in_parent
from core.io.manifest import read_manifest
from core.io.parsing import (
    JsonObject,
    parse_image_size,
    read_json,
    require_json_object,
    translate_parse_errors,
)

# The scan's own world, or the path of the model's dataparser_transforms.json.
PathWorld = Literal["scan"] | Path

_TRANSFORMS_PATTERN = r"transforms\.json"
_MIN_FOV_DEGREES = 3.2  # A smaller value is more likely to be in radians.
# nerfstudio assumes this for a dataset that has a COLMAP model and no `applied_transform`.
_LEGACY_APPLIED_TRANSFORM = [[0, 1, 0, 0], [1, 0, 0, 0], [0, 0, -1, 0]]


class UnknownPathWorldError(InputError):
    """The world frame of a camera path is not stated. Ask the user for a `PathWorld`."""


def parse_path_camera(document: JsonObject, entry: JsonObject, scan_from_model: np.ndarray) -> Camera:
    """Parse a frame or keyframe, and move it into the scan's world by a similarity transform."""
    matrix = entry["camera_to_world"] if "camera_to_world" in entry else entry["matrix"]
    # The legacy viewer wrote a keyframe as a string that holds a column-major array.
    pose = (
        convert_values_to_pose(json.loads(matrix)).T
        if isinstance(matrix, str)
        else convert_values_to_pose(matrix)
    )
    width, height = parse_image_size(document["render_width"], document["render_height"])
    fov_degrees = float(entry["fov"] if "fov" in entry else document["default_fov"])
    if not _MIN_FOV_DEGREES <= fov_degrees < 180:
        raise InputError(f"fov is {fov_degrees:g}, but must be the vertical field of view in degrees")
    world_from_camera = scan_from_model @ swap_opengl_axes(pose)
    world_from_camera[:3, :3] /= np.linalg.norm(scan_from_model[:3, 0])
    focal_length = height / 2 / tan(radians(fov_degrees) / 2)
    return Camera(Intrinsics.from_focal_length(width, height, focal_length), world_from_camera)


def find_dataparser_transforms(camera_path: Path) -> Path:
    if dataparser_path := find_entry_or_in_parent(camera_path.parent, r"dataparser_transforms\.json"):
        return dataparser_path
    raise UnknownPathWorldError(
        "nerfstudio writes paths in a trained model's normalized world: give that model's "
        "dataparser_transforms.json as --path-world FILE, "
        "or --path-world scan if the path is in the scan's world"
    )


def find_dataset_transforms(camera_path: Path, scan_path: Path | None) -> Path | None:
    """Return the transforms.json whose world is the scan's, if there is one."""
    if scan_path and scan_path.suffix.lower() == ".json":
        return scan_path
    if scan_transforms := find_entry(scan_path, _TRANSFORMS_PATTERN):
        return scan_transforms
    nearby_transforms = find_entry_or_in_parent(camera_path.parent, _TRANSFORMS_PATTERN)
    # An export is in its source scan's world; another dataset that was converted from the scan need not be.
    if nearby_transforms and (scan_path is None or read_manifest(nearby_transforms.parent)):
        return nearby_transforms
    return None


def read_scan_from_model(dataparser_path: Path, dataset_path: Path | None) -> np.ndarray:
    """Return the similarity transform that undoes a trained model's normalization."""
    with translate_parse_errors(dataparser_path):
        dataparser = read_json(dataparser_path)
        original_from_normalized = np.linalg.inv(convert_values_to_pose(dataparser["transform"]))
        scale = _parse_scale(dataparser["scale"])
    applied_transform = np.eye(4)
    if dataset_path:
        # The dataparser file includes what the dataset had already applied to its own poses.
        has_colmap_model = (dataset_path.parent / "colmap/sparse/0").exists()
        with translate_parse_errors(dataset_path):
            dataset = require_json_object(read_json(dataset_path))
            default_transform = _LEGACY_APPLIED_TRANSFORM if has_colmap_model else np.eye(4)
            applied_transform = convert_values_to_pose(dataset.get("applied_transform", default_transform))
            scale /= _parse_scale(dataset.get("applied_scale", 1))
    return applied_transform @ original_from_normalized @ np.diag([*np.divide(np.ones(3), scale), 1])


def _parse_scale(value: Any) -> float:
    if not float(value) > 0:
        raise InputError(f"the scale must be positive, not {value}")
    return float(value)
