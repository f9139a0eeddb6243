"""Detecting the format of a camera file and reading it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from core.errors import InputError
from core.geometry.camera import Camera
from core.geometry.intrinsics import Intrinsics
from core.geometry.validation import check_count, check_intrinsics, check_pose
from core.io.cameras import nerfstudio_json, nerfstudio_path, open3d_json
from core.io.cameras.nerfstudio_path import PathWorld
from core.io.cameras.pose_directory import list_pose_files
from core.io.cameras.pose_record import PoseRecord
from core.io.cameras.pose_table import parse_numeric_cells
from core.io.cameras.trajectory_text import read_pose, read_trajectory
from core.io.file_search import find_entry, parse_file_key
from core.io.limits import MAX_CAMERA_COUNT
from core.io.parsing import (
    JsonObject,
    add_error_context,
    parse_image_size,
    read_json,
    require_json_object,
    translate_parse_errors,
)
from core.structures.scene import Scene

# Poses stay in OpenCV's convention if that raises the cosine to the scan's mean down axis by this much.
_UPRIGHT_COSINE_MARGIN = 0.5


@dataclass(frozen=True, eq=False)
class CameraFile:
    cameras: list[Camera]
    names: list[str | None]  # of each camera, where the file states one
    warnings: tuple[str, ...] = ()


def read_camera_file(
    path: Path, scene: Scene | None = None, path_world: PathWorld | None = None
) -> CameraFile:
    """Read the cameras of a file or directory in order. One invalid camera rejects all of them.

    `scene` supplies the intrinsics and the pose convention for formats that hold only poses.
    `path_world` is the world frame of a nerfstudio camera path.
    """
    with add_error_context(path), np.errstate(all="ignore"):  # `check_pose` reports non-finite values.
        if path.is_dir():
            path = find_entry(path, r"cameras\.json") or path  # An export has each view's intrinsics there.
        if path.is_dir():
            return _apply_scan_convention(_read_pose_directory(path, scene), scene)
        if not _is_json_file(path):
            return _apply_scan_convention(_read_trajectory_cameras(path, scene), scene)
        document = read_json(path)
        keys = document.keys() if isinstance(document, dict) else set()
        if keys & {"parameters", "extrinsic"}:
            cameras = _parse_json_cameras(document.get("parameters", [document]), open3d_json.parse_camera)
            return CameraFile(cameras, [None] * len(cameras))
        if keys & {"camera_path", "keyframes"}:
            return _parse_camera_path(document, path, scene, path_world)
        if "frames" in keys:
            return _parse_transforms(document, scene)
        raise InputError("not an Open3D trajectory, nor nerfstudio's transforms.json or camera_path.json")


def _is_json_file(path: Path) -> bool:
    """Check the contents too, because the output of `locate` may be redirected to any file name."""
    if path.suffix.lower() == ".json" or not path.is_file():
        return path.suffix.lower() == ".json"
    with path.open("rb") as file:
        return file.read(64).lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n").startswith(b"{")


def _get_default_intrinsics(scene: Scene | None) -> Intrinsics:
    if scene is None:
        raise InputError(
            "contains poses but no intrinsics: open a scan first, whose intrinsics they will use"
        )
    return scene.default_intrinsics


def _check_camera_count(entries: Any) -> None:
    if not isinstance(entries, list) or not entries:
        raise InputError("contains no cameras")
    check_count(len(entries), MAX_CAMERA_COUNT, "cameras")


def _validate_camera(camera: Camera) -> Camera:
    check_intrinsics(camera.intrinsics)
    check_pose(camera.world_from_camera)
    return camera


def _parse_json_cameras(entries: Sequence[Any], parse_camera: Callable[[JsonObject], Camera]) -> list[Camera]:
    _check_camera_count(entries)
    cameras = []
    for index, entry in enumerate(entries):
        with translate_parse_errors(f"camera {index}"):
            cameras.append(_validate_camera(parse_camera(require_json_object(entry))))
    return cameras


def _read_pose_directory(directory: Path, scene: Scene | None) -> CameraFile:
    pose_paths, skipped_paths = list_pose_files(directory)
    _check_camera_count(pose_paths)
    intrinsics = _get_default_intrinsics(scene)
    cameras: list[Camera] = []
    names: list[str | None] = []
    for path in pose_paths:
        try:
            pose = read_pose(path)
        except InputError:
            if parse_file_key(path.stem) is not None:
                raise
            skipped_paths.append(path)  # such as notes.txt
            continue
        with add_error_context(path.name):
            cameras.append(_validate_camera(Camera(intrinsics, pose)))
        names.append(path.stem)
    _check_camera_count(cameras)
    skipped_names = ", ".join(path.name for path in skipped_paths)
    warnings = (f"These files in {directory.name} are not poses, and were skipped: {skipped_names}.",)
    return CameraFile(cameras, names, warnings if skipped_paths else ())


def _read_trajectory_cameras(path: Path, scene: Scene | None) -> CameraFile:
    records = read_trajectory(path, MAX_CAMERA_COUNT)
    cameras = []
    for index, record in enumerate(records):
        with add_error_context(f"camera {index}"):
            intrinsics = _parse_row_intrinsics(record) or _get_default_intrinsics(scene)
            cameras.append(_validate_camera(Camera(intrinsics, record.parse_pose())))
    return CameraFile(cameras, [record.name for record in records])


def _parse_row_intrinsics(record: PoseRecord) -> Intrinsics | None:
    values = parse_numeric_cells(record, ("width", "height", "fx", "fy", "cx", "cy"))
    return Intrinsics(*parse_image_size(*values[:2]), *values[2:]) if values else None


def _apply_scan_convention(camera_file: CameraFile, scene: Scene | None) -> CameraFile:
    """Convert the poses as the scan's own pose files were, unless they are upright only without that."""
    if scene is None or scene.convert_stored_pose is None:
        return camera_file
    converted_cameras = [
        Camera(camera.intrinsics, scene.convert_stored_pose(camera.world_from_camera))
        for camera in camera_file.cameras
    ]
    scan_down = _compute_mean_down_axis(list(scene.cameras.values()))
    scan_down /= np.linalg.norm(scan_down)
    converted_cosine = _compute_mean_down_axis(converted_cameras) @ scan_down
    if _compute_mean_down_axis(camera_file.cameras) @ scan_down > converted_cosine + _UPRIGHT_COSINE_MARGIN:
        warning = "The cameras keep OpenCV's convention, because they are not upright in the scan's."
        return replace(camera_file, warnings=(*camera_file.warnings, warning))
    warning = "The cameras are converted in the same way as the scan's own poses."
    return CameraFile(converted_cameras, camera_file.names, (*camera_file.warnings, warning))


def _compute_mean_down_axis(cameras: Sequence[Camera]) -> np.ndarray:
    return np.mean([camera.world_from_camera[:3, 1] for camera in cameras], axis=0)


def _parse_transforms(document: JsonObject, scene: Scene | None) -> CameraFile:
    nerfstudio_json.check_perspective_model(document)
    default_size = (scene.default_intrinsics.width, scene.default_intrinsics.height) if scene else None
    distortions = []

    def parse_camera(frame: JsonObject) -> Camera:
        nerfstudio_json.check_perspective_model(frame)
        distortions.append(nerfstudio_json.parse_frame_distortion(document, frame))
        intrinsics = nerfstudio_json.parse_frame_intrinsics(document, frame, default_size)
        return Camera(intrinsics or _get_default_intrinsics(scene), nerfstudio_json.parse_frame_pose(frame))

    cameras = _parse_json_cameras(document["frames"], parse_camera)
    warnings = ("The cameras' distortion is ignored: views are rendered with a pinhole model.",)
    return CameraFile(cameras, [None] * len(cameras), warnings if np.any(distortions) else ())


def _parse_camera_path(
    document: JsonObject, path: Path, scene: Scene | None, path_world: PathWorld | None
) -> CameraFile:
    nerfstudio_json.check_perspective_model(document)
    scan_from_model = np.eye(4)
    warnings: tuple[str, ...] = ()
    if path_world != "scan":
        dataparser_path = path_world or nerfstudio_path.find_dataparser_transforms(path)
        dataset_path = nerfstudio_path.find_dataset_transforms(path, scene.path if scene else None)
        scan_from_model = nerfstudio_path.read_scan_from_model(dataparser_path, dataset_path)
        warnings = (
            f"{path.name} was transformed from the model's world to the scan's by {dataparser_path}.",
        )
    cameras = _parse_json_cameras(
        document.get("camera_path") or document.get("keyframes", []),
        lambda entry: nerfstudio_path.parse_path_camera(document, entry, scan_from_model),
    )
    return CameraFile(cameras, [None] * len(cameras), warnings)
