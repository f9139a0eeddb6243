"""Calibration files of one camera: ROS, OpenCV and ORB-SLAM YAML, JSON, and plain text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from core.errors import InputError
from core.geometry.conventions import convert_values_to_pose
from core.geometry.distortion import NO_DISTORTION, Distortion, check_distortion
from core.geometry.intrinsics import Intrinsics
from core.geometry.validation import check_intrinsics
from core.io.parsing import (
    JsonObject,
    add_error_context,
    iterate_lines,
    parse_image_size,
    read_json,
    read_key_values,
    read_numbers,
    translate_parse_errors,
)

PinholeParameters = tuple[float, float, float, float]  # fx, fy, cx, cy, with pixel centers at integers

# Keys are compared in lowercase, without underscores and without ORB-SLAM's `Camera1.` prefix.
_MATRIX_KEYS = ("cameramatrix", "intrinsicmatrix", "k", "camk", "intrinsic", "intrinsics")
_DISTORTION_KEYS = ("distortioncoefficients", "distortioncoeffs", "distcoeffs", "distcoeff", "d", "coeffs")
_DEPTH_SCALE_KEYS = (
    "depthscale",
    "depthmapfactor",
    "pngdepthscale",
    "depthshift",
    "depthunits",
    "depthfactor",
)
_MODEL_KEYS = ("distortionmodel", "type", "cameramodel", "model")
_UNSUPPORTED_MODEL = re.compile("equi|fisheye|kannala|omni|theta|^fov$|^ds$|eucm", re.IGNORECASE)
_OTHER_SENSOR_SECTION = re.compile(r"depth|infra|^ir|right", re.IGNORECASE)
_MAX_SECTION_DEPTH = 2


@dataclass(frozen=True, eq=False)
class CalibrationFile:
    intrinsics: Intrinsics | PinholeParameters  # Intrinsics where the file states the image size
    distortion: Distortion = NO_DISTORTION
    depth_scale: float | None = None  # stored depth units per meter
    body_from_camera: np.ndarray | None = None  # RTAB-Map's `local_transform`
    has_pose: bool = False  # It is a posed Open3D camera, which need not be the scan's sensor.


@dataclass(frozen=True)
class CameraModel:
    intrinsics: Intrinsics
    distortion: Distortion


def read_camera_model(path: Path) -> CameraModel:
    """Read a calibration file that states its image size."""
    calibration = read_calibration_file(path)
    with add_error_context(path):
        if not isinstance(calibration.intrinsics, Intrinsics):
            raise InputError("states no image size: add image_width and image_height")
        check_intrinsics(calibration.intrinsics)
    return CameraModel(calibration.intrinsics, calibration.distortion)


def read_calibration_file(path: Path) -> CalibrationFile:
    with translate_parse_errors(path):
        match path.suffix.lower():
            case ".json":
                return _parse_document(read_json(path))
            case ".yaml" | ".yml":
                return _parse_document(_read_yaml(path))
        key_values = {key: fields for key, fields in read_key_values(path).items() if fields}
        if len(key_values) > 1:
            return _parse_document(
                {key: fields[0] if len(fields) == 1 else fields for key, fields in key_values.items()}
            )
        values = read_numbers(path)
        if len(values) == 6 and values[0].is_integer() and values[1].is_integer():  # ARKitScenes' .pincam
            return CalibrationFile(Intrinsics(*parse_image_size(*values[:2]), *values[2:].tolist()))
        return CalibrationFile(parse_pinhole_parameters(values))


def parse_pinhole_parameters(values: ArrayLike) -> PinholeParameters:
    """Convert a row-major 3x3, 3x4 or 4x4 camera matrix, or fx, fy, cx, cy themselves."""
    flat_values = np.asarray(values, float).ravel()
    if flat_values.size in (9, 12, 16):
        matrix = flat_values.reshape(-1, 3 if flat_values.size == 9 else 4)
        if matrix[2, :2].any():
            raise InputError("the camera matrix is transposed: cx and cy belong in its third column")
        flat_values = matrix[(0, 1, 0, 1), (0, 1, 2, 2)]
    if flat_values.size != 4:
        raise InputError(
            f"intrinsics are a 3x3 or 4x4 matrix or 'fx fy cx cy', not {flat_values.size} numbers"
        )
    fx, fy, cx, cy = flat_values.tolist()
    return fx, fy, cx, cy


def _read_yaml(path: Path) -> Any:
    import yaml

    # OpenCV's dialect has a `%YAML:1.0` directive and allows `key:value`, neither of which is YAML.
    lines = [re.sub(r"^([\w.]+):(?=\S)", r"\1: ", line) for line in iterate_lines(path) if line[0] != "%"]
    text = "\n".join(lines)
    try:
        if any(isinstance(token, yaml.AliasToken) for token in yaml.scan(text)):
            raise InputError("YAML aliases are not supported")  # They can expand exponentially.
        # BaseLoader constructs only strings, lists and dicts, whatever the tag (`!!opencv-matrix`).
        return next(yaml.load_all(text, yaml.BaseLoader), None)
    except yaml.YAMLError as error:
        raise InputError(f"is not valid YAML: {' '.join(str(error).split())[:200]}") from error


def _parse_document(document: Any) -> CalibrationFile:
    for fields in _iterate_sections(document, {}, _MAX_SECTION_DEPTH):
        if parameters := _parse_parameters(fields):
            break
    else:
        raise InputError("contains no camera_matrix, intrinsic_matrix, K, or fx, fy, cx and cy")
    for model in (fields[key] for key in _MODEL_KEYS if key in fields):
        if _UNSUPPORTED_MODEL.search(str(model)):
            raise InputError(f"the camera model {model!r:.40} is not a perspective model")
    size = _parse_size(fields)
    local_transform = _get_field(fields, "localtransform")
    return CalibrationFile(
        Intrinsics(*size, *parameters) if size else parameters,
        _parse_distortion(fields),
        _parse_depth_scale(fields),
        None if local_transform is None else convert_values_to_pose(local_transform),
        has_pose="extrinsic" in fields,
    )


def _iterate_sections(section: Any, inherited_fields: JsonObject, max_depth: int) -> Iterator[JsonObject]:
    """Yield the fields of a mapping, then those of its nested mappings that may describe the color camera."""
    if not isinstance(section, dict):
        return
    fields = inherited_fields | {
        re.sub(r"^(camera1?|rgbd)\.|_", "", str(key).lower()): value for key, value in section.items()
    }
    yield fields
    for key, value in section.items():
        if max_depth and not _OTHER_SENSOR_SECTION.search(str(key)):
            yield from _iterate_sections(value, fields, max_depth - 1)


def _get_field(fields: JsonObject, *keys: str) -> Any:
    """Return the value of the first key that is present, unwrapping a ROS or OpenCV matrix's `data`."""
    values = (fields[key] for key in keys if key in fields)
    unwrapped_values = (value.get("data") if isinstance(value, dict) else value for value in values)
    return next((value for value in unwrapped_values if value is not None), None)


def _parse_parameters(fields: JsonObject) -> PinholeParameters | None:
    if (matrix := _get_field(fields, *_MATRIX_KEYS)) is not None:
        values = np.asarray(matrix, float).ravel()
        if values.size == 9 and not values[[2, 5]].any():  # Open3D and Record3D are column-major.
            values = values.reshape(3, 3).T.ravel()
        return parse_pinhole_parameters(values)
    parameters = [_get_field(fields, *keys) for keys in (["fx"], ["fy"], ["cx", "ppx"], ["cy", "ppy"])]
    return None if None in parameters else parse_pinhole_parameters(parameters)


def _parse_size(fields: JsonObject) -> tuple[int, int] | None:
    if isinstance(resolution := _get_field(fields, "resolution", "imagesize"), list):
        return parse_image_size(*resolution)
    width = _get_field(fields, "imagewidth", "width", "w", "cols")
    height = _get_field(fields, "imageheight", "height", "h", "rows")
    return None if width is None or height is None else parse_image_size(width, height)


def _parse_distortion(fields: JsonObject) -> Distortion:
    coefficients = _get_field(fields, *_DISTORTION_KEYS)
    if coefficients is None:
        coefficients = [fields.get(key, 0) for key in ("k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6")]
    values = np.asarray(coefficients, float).ravel()
    if values[8:].any():
        raise InputError("thin prism and tilt distortion coefficients are not supported")
    k1, k2, p1, p2, k3, *denominator = np.append(values, np.zeros(8))[:8].tolist()
    distortion = Distortion(k1, k2, k3, 0.0, p1, p2, *denominator)
    check_distortion(distortion)
    return distortion


def _parse_depth_scale(fields: JsonObject) -> float | None:
    value = _get_field(fields, *_DEPTH_SCALE_KEYS)
    if value is None:
        value = _get_field(fields, "scale")  # Replica's key, which elsewhere is an image scale factor
        if value is None or float(value) < 100:
            return None
    scale = float(value)
    return 1 / scale if 0 < scale < 1 else scale  # librealsense states meters per unit.
