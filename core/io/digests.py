"""Content digests of arrays, files and scans."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from core.geometry.camera import Camera
from core.structures.scene import RGBDFrame, Scene

DIGEST_LENGTH = 32  # hexadecimal digits of SHA-256
# Poses and intrinsics are rounded to this step, as their last bits differ between BLAS builds.
CAMERA_QUANTIZATION_STEP = 1e-5


def compute_digest(buffers: Iterable[np.ndarray | bytes]) -> str:
    hasher = hashlib.sha256()
    for buffer in buffers:
        hasher.update(buffer if isinstance(buffer, bytes) else buffer.tobytes())
    return hasher.hexdigest()[:DIGEST_LENGTH]


def compute_file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:DIGEST_LENGTH]


def compute_mask_digest(mask: np.ndarray) -> str:
    return compute_digest([np.array(mask.shape, np.int64), np.packbits(mask)])


def compute_frame_digest(frame: RGBDFrame) -> str:
    """Return a digest of the decoded pixels, the ignore mask, the pose and the intrinsics of `frame`."""
    cameras = _quantize_cameras([frame.color_camera, frame.depth_camera])
    depth_millimeters = np.rint(frame.depth * 1000).astype(np.int32)
    ignore_bits = b"" if frame.ignore_mask is None else np.packbits(frame.ignore_mask)
    return compute_digest([cameras, frame.color, depth_millimeters, ignore_bits])


def compute_scene_fingerprint(scene: Scene) -> str:
    """Return a digest of the frame IDs, poses, intrinsics and depth scale of `scene`. Decodes no frames."""
    frame_ids = np.array(list(scene.cameras), np.int64)
    return compute_digest(
        [frame_ids, _quantize_cameras(scene.cameras.values()), f"{scene.depth_scale:g}".encode()]
    )


def _quantize_cameras(cameras: Iterable[Camera]) -> np.ndarray:
    parameters = np.array(
        [np.hstack([camera.intrinsics.matrix, camera.world_from_camera[:3]]) for camera in cameras]
    )
    # The offset keeps decimal values from pose files off the rounding boundaries.
    return np.floor(parameters / CAMERA_QUANTIZATION_STEP + 1 / np.pi).astype(np.int64)
