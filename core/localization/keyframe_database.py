"""The descriptors of a scan's keyframes, and retrieval of the keyframes most similar to an image."""

from __future__ import annotations

import hashlib
from collections.abc import Collection, Generator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from core.errors import InputError
from core.features.descriptors import compute_dense_descriptors, get_grid_pixels
from core.features.preprocessing import (
    WORKING_WIDTH,
    dilate_foreground_depth,
    normalize_local_contrast,
    resize_to_pixel_count,
)
from core.geometry.camera import Camera
from core.localization.descriptor_cache import DescriptorCache
from core.models.resnet18 import ResNet18
from core.progress import ProgressEvent
from core.reconstruction.point_cloud_lod import select_diverse_frames
from core.structures.scene import RGBDFrame, Scene

if TYPE_CHECKING:
    from jaxtyping import Float, Float16, Int8, UInt8

MAX_KEYFRAME_COUNT = 250
_CACHE_VERSION = 1
_DENSE_KEY, _RETRIEVAL_KEY = "descriptors", "summary"
_RETRIEVAL_GRID_SHAPE = 6, 8
_QUANTIZATION_SCALE = 400  # The entries of a unit descriptor, times this, fit in int8.


@dataclass(frozen=True, eq=False)
class Keyframe:
    """A frame at the working resolution."""

    frame_id: int
    camera: Camera
    texture: UInt8[np.ndarray, "height width"]  # from `normalize_local_contrast`
    depth: Float16[np.ndarray, "height width"]
    descriptors: Int8[np.ndarray, "grid_pixel feature"]
    retrieval_descriptors: Float[np.ndarray, "cell feature"]

    def unproject_pixels(
        self, pixels: Float[np.ndarray, "n 2"], depths: Float[np.ndarray, " n"]
    ) -> Float[np.ndarray, "n 3"]:
        """Return the world positions of subpixel coordinates."""
        intrinsics, rotation = self.camera.intrinsics, self.camera.world_from_camera[:3, :3]
        normalized = (pixels - (intrinsics.cx, intrinsics.cy)) / (intrinsics.fx, intrinsics.fy)
        rays = np.column_stack([normalized, np.ones(len(pixels))])
        return (rays * depths[:, None]) @ rotation.T + self.camera.position


class KeyframeDatabase:
    def __init__(self, keyframes: list[Keyframe], network: ResNet18) -> None:
        self.keyframes = {keyframe.frame_id: keyframe for keyframe in keyframes}
        self.network = network
        stacked = np.stack([keyframe.retrieval_descriptors for keyframe in keyframes])
        self._retrieval_descriptors = torch.tensor(stacked, device=network.device)

    def retrieve_keyframes(
        self, query: Float[Tensor, "cell feature"], count: int, excluded_ids: Collection[int] = ()
    ) -> list[Keyframe]:
        """Rank keyframes by the mean, over the cells of `query`, of the best similarity to any cell."""
        similarities = (self._retrieval_descriptors @ query.T).amax(1).mean(1)
        keyframes = list(self.keyframes.values())
        ranked = (keyframes[index] for index in similarities.argsort(descending=True).tolist())
        return [keyframe for keyframe in ranked if keyframe.frame_id not in excluded_ids][:count]


def pool_descriptor_grid(
    descriptors: Float[Tensor, "grid_pixel feature"], height: int, width: int
) -> Float[Tensor, "cell feature"]:
    """Average the dense descriptors of an image into coarse cells, for retrieval."""
    grid = descriptors.T.unflatten(1, get_grid_pixels(height, width).shape[:2])
    return F.normalize(F.adaptive_avg_pool2d(grid, _RETRIEVAL_GRID_SHAPE).flatten(1).T, dim=1)


def build_keyframe_database(
    scene: Scene, network: ResNet18, cache: DescriptorCache
) -> Generator[ProgressEvent, None, KeyframeDatabase]:
    frame_ids = select_diverse_frames(scene, scene.frame_ids, MAX_KEYFRAME_COUNT)
    keyframes = []
    for index, frame_id in enumerate(frame_ids):
        yield ProgressEvent(index / len(frame_ids), message="Computing descriptors")
        if frame := scene.read_frame(frame_id, WORKING_WIDTH):
            keyframes.append(_build_keyframe(frame_id, frame, network, cache))
    cache.evict_entries()
    if not keyframes:
        raise InputError(f"{scene.name} has no usable frame to match against")
    return KeyframeDatabase(keyframes, network)


def _build_keyframe(frame_id: int, frame: RGBDFrame, network: ResNet18, cache: DescriptorCache) -> Keyframe:
    color, intrinsics = resize_to_pixel_count(frame.color, frame.color_camera.intrinsics)
    # The key covers the pixels, so an edited scan never hits a stale entry.
    prefix = f"{_CACHE_VERSION} {network.fingerprint} {color.shape}".encode()
    key = hashlib.sha256(prefix + color.tobytes()).hexdigest()
    arrays = cache.load_arrays(key)
    if arrays.keys() != {_DENSE_KEY, _RETRIEVAL_KEY}:
        descriptors = compute_dense_descriptors(network, color)
        tensors = {
            _DENSE_KEY: (descriptors * _QUANTIZATION_SCALE).round().clamp(-127, 127).char(),
            _RETRIEVAL_KEY: pool_descriptor_grid(descriptors, intrinsics.height, intrinsics.width),
        }
        arrays = {name: tensor.contiguous().cpu().numpy() for name, tensor in tensors.items()}
        cache.save_arrays(key, arrays)
    return Keyframe(
        frame_id,
        frame.color_camera.with_intrinsics(intrinsics),
        normalize_local_contrast(color),
        dilate_foreground_depth(frame, intrinsics).astype(np.float16),
        arrays[_DENSE_KEY],
        arrays[_RETRIEVAL_KEY],
    )
