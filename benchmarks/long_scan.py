"""A .sens file with ScanNet's image sizes and any frame count, synthesized from a short scan."""

import struct
import zlib
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from core.geometry.intrinsics import Intrinsics
from core.geometry.transforms import axis_angle_to_matrix, compose_pose
from core.structures.scene import RGBDFrame, Scene

COLOR_SIZE, DEPTH_SIZE = (1296, 968), (640, 480)
# With this longer focal length, a frame panned by PAN_RADIANS stays inside its source image.
FOCAL_SCALE, PAN_RADIANS = 1.2, np.radians(3)
# Without noise, an upscaled image compresses to far fewer bytes than a real one.
NOISE_SIGMA, JPEG_QUALITY = 2.5, 97
# Version, name length, intrinsics and extrinsics of both cameras, codecs, sizes, depth scale, frame count.
_FILE_HEADER = struct.Struct("<IQ256s2i4IfQ")
_RECORD_HEADER = struct.Struct("<64s16x2Q")  # pose, timestamps, color and depth byte counts
_SENS_VERSION, _JPEG_CODEC, _ZLIB_CODEC, _DEPTH_SCALE = 4, 2, 1, 1000


def synthesize_records(scene: Scene, record_count: int) -> list[bytes]:
    """Return `record_count` distinct frames. A pure rotation is an exact homography, whatever the depth."""
    frames = list(
        filter(None, map(scene.read_frame, scene.frame_ids[:: 1 + len(scene.frame_ids) // record_count]))
    )
    color_intrinsics, depth_intrinsics = _derive_intrinsics(scene)
    noise = np.random.default_rng(0).normal(0, NOISE_SIGMA, (*COLOR_SIZE[::-1], 3)).round().astype(np.int16)

    def encode_record(index: int) -> bytes:
        source_index, phase = divmod(index * len(frames) / record_count, 1)
        rotation = axis_angle_to_matrix(
            (np.cos(2 * np.pi * phase), np.sin(2 * np.pi * phase), 0), PAN_RADIANS
        )
        frame = frames[int(source_index)]
        color = _warp_image(
            frame.color, frame.color_camera.intrinsics, color_intrinsics, rotation, cv2.INTER_LINEAR
        )
        Image.fromarray(cv2.add(color, noise, dtype=cv2.CV_8U)).save(
            jpeg := BytesIO(), "JPEG", quality=JPEG_QUALITY
        )
        depth_bytes = zlib.compress(_warp_depth(frame, depth_intrinsics, rotation).tobytes(), 1)
        pose = frame.depth_camera.world_from_camera @ compose_pose(rotation, (0, 0, 0))
        header = _RECORD_HEADER.pack(pose.astype("<f4").tobytes(), jpeg.tell(), len(depth_bytes))
        return header + jpeg.getvalue() + depth_bytes

    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(encode_record, range(record_count)))


def write_sens(path: Path, scene: Scene, records: Sequence[bytes], repeat_count: int) -> Path:
    """Write each record `repeat_count` times in succession."""
    matrices = [
        (compose_pose(intrinsics.matrix, (0, 0, 0)), np.eye(4)) for intrinsics in _derive_intrinsics(scene)
    ]
    header = _FILE_HEADER.pack(
        *(_SENS_VERSION, 0, np.array(matrices, "<f4").tobytes(), _JPEG_CODEC, _ZLIB_CODEC),
        *(*COLOR_SIZE, *DEPTH_SIZE, _DEPTH_SCALE, len(records) * repeat_count),
    )
    with path.open("wb") as file:
        file.write(header)
        file.writelines(record for record in records for _ in range(repeat_count))
    return path


def decode_frames(path: Path, stride: int = 1) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Yield pose, color and depth, decoded as ScanNet's SensorData.py does but one frame at a time."""
    with path.open("rb") as file:
        *_, frame_count = _FILE_HEADER.unpack(file.read(_FILE_HEADER.size))
        for frame_index in range(frame_count):
            pose, color_byte_count, depth_byte_count = _RECORD_HEADER.unpack(file.read(_RECORD_HEADER.size))
            if frame_index % stride:
                file.seek(color_byte_count + depth_byte_count, 1)
                continue
            color = np.asarray(Image.open(BytesIO(file.read(color_byte_count))))
            depth = np.frombuffer(zlib.decompress(file.read(depth_byte_count)), np.uint16)
            yield np.frombuffer(pose, np.float32).reshape(4, 4), color, depth.reshape(DEPTH_SIZE[::-1])


def _derive_intrinsics(scene: Scene) -> tuple[Intrinsics, Intrinsics]:
    """Return the color and depth intrinsics."""
    source, (width, height) = scene.default_intrinsics, DEPTH_SIZE
    focal_length = FOCAL_SCALE * max(source.fx * width / source.width, source.fy * height / source.height)
    depth_intrinsics = Intrinsics.from_focal_length(width, height, focal_length)
    return depth_intrinsics.resize(*COLOR_SIZE), depth_intrinsics


def _warp_depth(frame: RGBDFrame, intrinsics: Intrinsics, rotation: np.ndarray) -> np.ndarray:
    source_z = _warp_image(
        frame.depth, frame.depth_camera.intrinsics, intrinsics, rotation, cv2.INTER_NEAREST
    )
    return np.rint(
        _DEPTH_SCALE * source_z / (intrinsics.compute_rays() @ rotation[2].astype(np.float32))
    ).astype("<u2")


def _warp_image(
    image: np.ndarray, source: Intrinsics, target: Intrinsics, rotation: np.ndarray, interpolation: int
) -> np.ndarray:
    source_from_target = source.matrix @ rotation @ np.linalg.inv(target.matrix)
    flags = interpolation | cv2.WARP_INVERSE_MAP
    return cv2.warpPerspective(image, source_from_target, (target.width, target.height), flags=flags)
