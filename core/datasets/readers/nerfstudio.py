"""nerfstudio's transforms.json with depth, including the variants of instant-ngp, SplaTAM and MuSHRoom."""

import re
from contextlib import suppress
from functools import partial
from pathlib import Path, PurePosixPath

import numpy as np

from core.datasets.calibration import Calibration
from core.datasets.frame_masks import apply_ignore_mask
from core.datasets.raw_scan import DepthUnit, RawFrame, RawScan
from core.errors import InputError
from core.geometry.validation import check_count
from core.io.cameras.nerfstudio_json import (
    check_perspective_model,
    parse_frame_distortion,
    parse_frame_intrinsics,
    parse_frame_pose,
)
from core.io.file_search import find_entry, parse_file_key
from core.io.images import read_depth, read_image_size, read_mask
from core.io.limits import MAX_FRAME_COUNT
from core.io.parsing import JsonObject, read_json, require_json_object, translate_parse_errors
from core.structures.scene import RGBDFrame

_FILE_PATTERNS = (r"transforms\.json", r"transformations\.json", r"transforms_train\.json")
_DEPTH_PATH_KEYS = ("depth_file_path", "depth_path")
_MAX_MEDIAN_DEPTH_METERS = 100  # As millimeters, this is nearer than any depth sensor measures.
_DEPTH_PROBE_COUNT = 3


def matches_path(path: Path) -> bool:
    if path.is_file():
        return re.fullmatch(r"transform(ation)?s.*\.json", path.name, re.IGNORECASE) is not None
    # Beside a pose directory, it is a camera file that was saved in a scan of another format.
    return find_entry(path, *_FILE_PATTERNS) is not None and not (path / "pose").is_dir()


def read_scan(path: Path) -> RawScan:
    json_path = find_entry(path, *_FILE_PATTERNS) or path
    with translate_parse_errors(json_path):
        document = require_json_object(read_json(json_path))
        frames = _index_frames([require_json_object(frame) for frame in document["frames"]])
        for json_object in (document, *frames.values()):
            check_perspective_model(json_object)
        # instant-ngp and SplaTAM state meters per unit.
        stated_scale = (
            1 / float(document["integer_depth_scale"]) if document.get("integer_depth_scale") else None
        )
    depth_key = next(
        (key for key in _DEPTH_PATH_KEYS if any(key in frame for frame in frames.values())), None
    )
    if depth_key is None:
        raise InputError("its frames have no depth_file_path: only RGB-D datasets can be opened")

    def resolve_path(frame: JsonObject, key: str) -> Path:
        if not isinstance(frame.get(key), str) or "\0" in frame[key]:
            raise InputError(f"{json_path.name}: its {key} is missing or not a path")
        return json_path.parent / frame[key].replace("\\", "/")

    def read_pose(frame_id: int) -> np.ndarray:
        with translate_parse_errors(json_path.name):
            return parse_frame_pose(frames[frame_id])

    def index_frame(frame_id: int) -> RawFrame:
        frame = frames[frame_id]
        color_path, depth_path = resolve_path(frame, "file_path"), resolve_path(frame, depth_key)
        default_size = None if "w" in frame or "w" in document else read_image_size(color_path)
        with translate_parse_errors(json_path.name):
            intrinsics = parse_frame_intrinsics(document, frame, default_size)
            distortion = parse_frame_distortion(document, frame)
        calibration = Calibration(intrinsics, distortion=distortion, shares_field_of_view=True)
        apply_mask = (
            partial(_apply_mask_file, resolve_path(frame, "mask_path")) if frame.get("mask_path") else None
        )
        return RawFrame.from_files(color_path, depth_path, calibration, apply_mask)

    def assume_depth_unit() -> DepthUnit:
        for frame in list(frames.values())[:_DEPTH_PROBE_COUNT]:
            with suppress(InputError):
                if _is_float_meters(resolve_path(frame, depth_key)):
                    return DepthUnit(1, "the magnitude of the floating-point depth", is_assumed=True)
        return DepthUnit(1000, "nerfstudio's default", is_assumed=True)

    depth_unit = DepthUnit(stated_scale, json_path.name) if stated_scale else assume_depth_unit()
    return RawScan("nerfstudio", frames, read_pose, index_frame, json_path.name, json_path.name, depth_unit)


def _index_frames(frames: list[JsonObject]) -> dict[int, JsonObject]:
    """Use the numbers in the file names as frame IDs if they are unique, else the order of the names."""
    check_count(len(frames), MAX_FRAME_COUNT, "frames")
    frames = sorted(frames, key=lambda frame: str(frame.get("file_path")))
    keys = [parse_file_key(PurePosixPath(str(frame.get("file_path"))).stem) for frame in frames]
    numbered_frames = {key: frame for key, frame in zip(keys, frames, strict=True) if isinstance(key, int)}
    return numbered_frames if len(numbered_frames) == len(frames) else dict(enumerate(frames))


def _is_float_meters(depth_path: Path) -> bool:
    if depth_path.suffix.lower() == ".png":
        return False
    depth = read_depth(depth_path)
    if depth.dtype.kind != "f" or not (depth > 0).any():
        return False
    return bool(np.median(depth[depth > 0]) < _MAX_MEDIAN_DEPTH_METERS)


def _apply_mask_file(path: Path, frame: RGBDFrame) -> RGBDFrame:
    return apply_ignore_mask(frame, read_mask(path) == 0)
