"""Low-resolution frames for validation, decoded once and on demand."""

from __future__ import annotations

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TYPE_CHECKING

import cv2
import numpy as np

from core.geometry.intrinsics import Intrinsics
from core.image.resampling import resample_to_intrinsics, resize_nearest
from core.structures.scene import RGBDFrame, Scene

if TYPE_CHECKING:
    from jaxtyping import Float, Int

SAMPLE_WIDTH, SAMPLE_HEIGHT = 80, 60
POINT_COUNT = 400
_CONTRAST_SIGMA_PIXELS = 4.0
_CONTRAST_FLOOR = 0.02  # in square roots of intensity; lower contrast is noise
_DECODER_THREAD_COUNT = 4


@dataclass(frozen=True, eq=False)
class FrameSample:
    """A frame on the pixel grid of `intrinsics`, with `POINT_COUNT` of its valid pixels."""

    intrinsics: Intrinsics
    depth: Float[np.ndarray, "height width"]  # NaN where invalid
    texture: Float[np.ndarray, "height width"]  # intensity with the local mean and contrast removed
    rows: Int[np.ndarray, " point"]
    columns: Int[np.ndarray, " point"]


class FrameSampler:
    """Caches samples by index into `scene.cameras`. An unusable frame has no sample."""

    def __init__(self, scene: Scene) -> None:
        self._scene, self._frame_ids = scene, list(scene.cameras)
        self._samples: dict[int, FrameSample | None] = {}

    def load_samples(self, indices: Iterable[int]) -> dict[int, FrameSample]:
        requested = sorted(set(indices))
        missing = [index for index in requested if index not in self._samples]
        with ThreadPoolExecutor(_DECODER_THREAD_COUNT) as pool:
            self._samples.update(zip(missing, pool.map(self._decode_sample, missing), strict=True))
        return {index: sample for index in requested if (sample := self._samples[index])}

    def get_cached_samples(self) -> dict[int, FrameSample]:
        return {index: sample for index, sample in self._samples.items() if sample}

    def _decode_sample(self, index: int) -> FrameSample | None:
        frame = self._scene.read_frame(self._frame_ids[index], SAMPLE_WIDTH)
        return sample_frame(frame) if frame else None


def compute_median_depth(samples: Iterable[FrameSample]) -> float:
    return float(np.median([sample.depth[sample.rows, sample.columns] for sample in samples]))


def sample_frame(frame: RGBDFrame) -> FrameSample | None:
    """Return None if `frame` has too little depth to compare."""
    intrinsics = frame.color_camera.intrinsics.resize(SAMPLE_WIDTH, SAMPLE_HEIGHT)
    depth = _downsample_depth(frame, intrinsics)
    valid_indices = np.flatnonzero(np.isfinite(depth))
    if len(valid_indices) < POINT_COUNT // 4:
        return None
    # A fixed stride would select whole columns.
    indices = np.resize(np.random.default_rng(0).permutation(valid_indices), POINT_COUNT)
    rows, columns = np.divmod(indices, SAMPLE_WIDTH)
    return FrameSample(intrinsics, depth, _compute_texture(frame), rows, columns)


def _downsample_depth(frame: RGBDFrame, intrinsics: Intrinsics) -> Float[np.ndarray, "height width"]:
    """Average 2x2 nearest-neighbor samples, which centers them on the pixel and reduces noise."""
    depth = frame.depth if frame.inpainted_mask is None else frame.depth * ~frame.inpainted_mask
    depth = resample_to_intrinsics(depth, frame.depth_camera.intrinsics, intrinsics.scale(2))
    depth = np.where(depth > 0, depth, np.float32(np.nan))
    return cv2.resize(depth, (SAMPLE_WIDTH, SAMPLE_HEIGHT), interpolation=cv2.INTER_AREA)


def _compute_texture(frame: RGBDFrame) -> Float[np.ndarray, "height width"]:
    def blur(image: np.ndarray, sigma: float = _CONTRAST_SIGMA_PIXELS) -> np.ndarray:
        return cv2.GaussianBlur(image, (0, 0), sigma)

    gray = cv2.cvtColor(frame.color, cv2.COLOR_RGB2GRAY)
    gray = cv2.resize(gray, (SAMPLE_WIDTH, SAMPLE_HEIGHT), interpolation=cv2.INTER_AREA)
    intensity = np.sqrt(gray.astype(np.float32) / 255)
    weights = np.ones_like(intensity)
    if frame.ignore_mask is not None:  # A black border would correlate in every pair of frames.
        weights[resize_nearest(frame.ignore_mask, weights.shape)] = 1e-6
    weighted = intensity * weights
    band_pass = weights * (blur(weighted, 0.8) / blur(weights, 0.8) - blur(weighted) / blur(weights))
    return band_pass / np.sqrt(blur(band_pass * band_pass) + _CONTRAST_FLOOR**2)
