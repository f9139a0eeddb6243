"""Write an export's manifest."""

import json
import os
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from core.geometry.camera import Camera
from core.io.digests import compute_scene_fingerprint
from core.io.manifest import (
    MANIFEST_FILE_NAME,
    MANIFEST_FORMAT,
    MANIFEST_VERSION,
    GenerationEntry,
    Manifest,
    SettingsEntry,
    ViewEntry,
)
from core.reconstruction.room_frame import RoomFrame
from core.structures.scene import Scene
from core.synthesis.config import CompletionSettings

_CONVENTIONS = {
    "color": "8-bit RGB",
    "depth": "16-bit z-depth in millimeters; 0 where it is beyond 65.534 m",
    "pose": "4x4 camera-to-world in meters, in the source scan's world; x right, y down, z forward",
    "intrinsic": "4x4 camera matrix in pixels; the center of the top-left pixel is (0, 0)",
    "mask": "255 where the scan measured the pixel, 0 where it is inpainted",
    "confidence": "the probability that the depth is within 5 cm, from 0 to 255",
    "cameras.json": "Open3D PinholeCameraTrajectory: world-to-camera, column-major",
    "floor_plane": "[a, b, c, d]: a*x + b*y + c*z + d is the height above the estimated floor, in meters",
}


@dataclass(frozen=True)
class ViewMetadata:
    name: str = ""
    settings: CompletionSettings | None = None
    reference_ids: Sequence[int] = ()
    source_frame_id: int | None = None  # the scan frame whose pose the camera copies
    finished: bool = True  # False if the completion was canceled
    camera_index: int | None = None  # in the project or camera file; None means the view's own index


@dataclass(frozen=True)
class ViewSummary:
    """What the manifest records about a view, without its pixels."""

    camera: Camera
    measured_fraction: float
    mean_confidence: float
    metadata: ViewMetadata


def write_manifest(
    directory: Path,
    views: Sequence[ViewSummary],
    scene: Scene,
    room_frame: RoomFrame | None,
    warnings: Sequence[str],
    generation: GenerationEntry | None = None,
) -> None:
    """Call after all other writers: the manifest lists the files in `directory`."""
    view_settings = [view.metadata.settings for view in views if view.metadata.settings]
    common_settings = statistics.mode(view_settings or [CompletionSettings()])
    manifest: Manifest = {
        "format": MANIFEST_FORMAT,
        "version": MANIFEST_VERSION,
        "conventions": _CONVENTIONS,
        "scene": scene.name,
        "scene_fingerprint": compute_scene_fingerprint(scene),
        "layout": scene.format_name,
        "depth_scale": scene.depth_scale,
        "intrinsics_from": _remove_directories(scene.intrinsics_source, scene),
        "depth_scale_from": _remove_directories(scene.depth_scale_source, scene),
        "poses_from": _remove_directories(scene.pose_source, scene),
        "pose_convention": scene.pose_convention.value,
        "pose_offset": scene.pose_offset,
        "pose_scale": scene.pose_scale,
        "up": None if scene.up is None else scene.up.tolist(),
        "floor_plane": None if room_frame is None else _encode_floor_plane(room_frame),
        "notes": [
            _remove_directories(message, scene) for message in dict.fromkeys([*scene.warnings, *warnings])
        ],
        "settings": _encode_settings(common_settings),
        "references": sorted({frame_id for view in views for frame_id in view.metadata.reference_ids}),
        "views": [_encode_view(index, view, common_settings) for index, view in enumerate(views)],
        "files": sorted(path.relative_to(directory).as_posix() for path in directory.rglob("*")),
    }
    if generation:
        manifest["generation"] = generation
    text = json.dumps(manifest, indent=1, allow_nan=False, default=lambda numpy_scalar: numpy_scalar.item())
    (directory / MANIFEST_FILE_NAME).write_text(text)


def _encode_view(index: int, view: ViewSummary, common_settings: CompletionSettings) -> ViewEntry:
    intrinsics, metadata = view.camera.intrinsics, view.metadata
    entry: ViewEntry = {
        "name": metadata.name,
        "camera_index": index if metadata.camera_index is None else metadata.camera_index,
        "source_frame": metadata.source_frame_id,
        "width": intrinsics.width,
        "height": intrinsics.height,
        "fx": intrinsics.fx,
        "fy": intrinsics.fy,
        "cx": intrinsics.cx,
        "cy": intrinsics.cy,
        "measured": round(view.measured_fraction, 4),
        "mean_confidence": round(view.mean_confidence, 4),
        "references": sorted(metadata.reference_ids),
        "finished": metadata.finished,
    }
    if metadata.settings and metadata.settings != common_settings:
        entry["settings"] = _encode_settings(metadata.settings)
    return entry


def _encode_settings(settings: CompletionSettings) -> SettingsEntry:
    return {
        "preset": settings.preset,
        "references": settings.references
        if isinstance(settings.references, str)
        else list(settings.references),
        "pinned": sorted(settings.pinned),
        "excluded": sorted(settings.excluded),
        "device": settings.device,
        "weights": settings.weights.name if settings.weights else None,
    }


def _encode_floor_plane(room_frame: RoomFrame) -> list[float]:
    return [round(float(value), 6) + 0.0 for value in (*room_frame.up, room_frame.get_height(np.zeros(3)))]


def _remove_directories(message: str, scene: Scene) -> str:
    """Strip the directories above the scan from paths in `message`, as exports get published."""
    ancestors = [] if scene.path is None else [*scene.path.absolute().parents, *scene.path.resolve().parents]
    for directory in sorted({*ancestors, Path.home()}, key=lambda path: -len(path.parts)):
        if directory != directory.parent:
            message = message.replace(f"{directory}{os.sep}", "")
    return message
