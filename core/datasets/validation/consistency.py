"""Geometric and photometric consistency of frame pairs under candidate poses and intrinsics."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import cv2
import numpy as np

from core.datasets.validation.sampling import POINT_COUNT, SAMPLE_HEIGHT, SAMPLE_WIDTH, FrameSample

if TYPE_CHECKING:
    from jaxtyping import Bool, Float

# Thresholds on (target depth - reprojected depth) / reprojected depth.
_MATCH_SIGMA = 0.02
_INLIER_TOLERANCE = 0.04
_VIOLATION_TOLERANCE = 0.1
_MIN_OVERLAP = 0.1
_MIN_CONTRAST = 0.1
_NEAR_PLANE_METERS = 1e-3
_CORRELATION_PRIOR = 0.01 * POINT_COUNT  # shrinks the correlation of few or textureless points to 0


@dataclass(frozen=True, eq=False)
class PairConsistency:
    """Per-pair statistics. Fractions are of the points of both frames, each reprojected into the other."""

    overlap: Float[np.ndarray, " pair"]  # projects onto valid depth
    inliers: Float[np.ndarray, " pair"]  # projects onto the same surface
    violations: Float[np.ndarray, " pair"]  # lies in space that the other frame observes as free
    match: Float[np.ndarray, " pair"]  # `inliers` under a narrow Gaussian kernel
    correlation: Float[np.ndarray, " pair"]  # of the texture, over points near the same surface
    contrast: Float[np.ndarray, " pair"]  # mean square of that texture; near 0, `correlation` is only noise

    @property
    def is_comparable(self) -> Bool[np.ndarray, " pair"]:
        return self.overlap > _MIN_OVERLAP

    @property
    def is_consistent(self) -> Bool[np.ndarray, " pair"]:
        has_same_texture = (self.correlation > 0.5) & (self.inliers > 0.05)
        has_same_shape = (self.contrast < _MIN_CONTRAST) & (self.inliers > 0.7 * self.overlap)
        return (
            self.is_comparable & (self.violations < 0.3 * self.inliers) & (has_same_texture | has_same_shape)
        )

    @property
    def is_identical(self) -> Bool[np.ndarray, " pair"]:
        """The frames differ by no more than sensor noise."""
        has_same_texture = (self.contrast < _MIN_CONTRAST) | (self.correlation > 0.93)
        return has_same_texture & (self.inliers > 0.9 * self.overlap)

    @property
    def has_depth_conflict(self) -> Bool[np.ndarray, " pair"]:
        """Sensor noise and a drift of several centimeters stay below these thresholds."""
        is_violated = self.violations > np.maximum(0.05, np.maximum(0.5 * self.inliers, 0.15 * self.overlap))
        return self.is_comparable & is_violated

    @property
    def has_texture_conflict(self) -> Bool[np.ndarray, " pair"]:
        """The surfaces coincide but their textures do not, as after a translation along a wall."""
        return (self.inliers > 0.15) & (self.contrast > _MIN_CONTRAST) & (self.correlation < 0.25)

    @property
    def scores(self) -> Float[np.ndarray, " pair"]:
        """Depth is invariant to translation along a plane, so texture has most of the weight."""
        return self.match * (0.2 + 0.8 * self.correlation.clip(min=0)) - 0.5 * self.violations


class PairEvaluator:
    """Reprojects all pairs in one batch, so that a candidate costs about a millisecond."""

    def __init__(self, samples: Mapping[int, FrameSample], pairs: Sequence[tuple[int, int]]) -> None:
        self.frame_indices = sorted({index for pair in pairs for index in pair})
        self.pairs = list(pairs)
        ordered_samples = [samples[index] for index in self.frame_indices]
        indices = np.searchsorted(self.frame_indices, pairs)
        self._sources, self._targets = indices.ravel(), indices[:, ::-1].ravel()
        self.intrinsic_matrices = np.array([sample.intrinsics.matrix for sample in ordered_samples])
        # The frames are stacked vertically, so that one call of `remap` samples all of them.
        self._atlas = np.concatenate(
            [np.dstack([sample.depth, sample.texture]) for sample in ordered_samples]
        )
        points = np.ones((len(ordered_samples), 4, POINT_COUNT), np.float32)
        for frame_points, sample in zip(points, ordered_samples, strict=True):
            frame_points[:2] = sample.columns, sample.rows
            frame_points[:3] *= sample.depth[sample.rows, sample.columns]
        self._points = points[self._sources]
        self._texture = np.array([sample.texture[sample.rows, sample.columns] for sample in ordered_samples])[
            self._sources
        ]

    def evaluate(
        self,
        world_from_camera: Float[np.ndarray, "frame 4 4"],
        intrinsic_matrices: Float[np.ndarray, "frame 3 3"] | None = None,
    ) -> PairConsistency:
        """Both arguments are in the order of `frame_indices`."""
        image_from_camera = np.tile(np.eye(4), (len(self.frame_indices), 1, 1))
        image_from_camera[:, :3, :3] = (
            self.intrinsic_matrices if intrinsic_matrices is None else intrinsic_matrices
        )
        world_from_image = world_from_camera @ np.linalg.inv(image_from_camera)
        target_from_source = np.linalg.inv(world_from_image)[self._targets] @ world_from_image[self._sources]
        x, y, z = (target_from_source[:, :3].astype(np.float32) @ self._points).transpose(1, 0, 2)
        inverse_z = 1 / np.maximum(z, _NEAR_PLANE_METERS)
        x, y = x * inverse_z, y * inverse_z
        in_frustum = (z > _NEAR_PLANE_METERS) & (x >= 0) & (x < SAMPLE_WIDTH - 1)
        in_frustum &= (y >= 0) & (y < SAMPLE_HEIGHT - 1)
        y += (SAMPLE_HEIGHT * self._targets[:, None]).astype(np.float32)
        sampled = cv2.remap(
            self._atlas, np.where(in_frustum, x, 0), np.where(in_frustum, y, 0), cv2.INTER_LINEAR
        )
        residuals = np.where(in_frustum, sampled[..., 0] * inverse_z - 1, np.nan)
        return self._summarize_residuals(residuals, sampled[..., 1])

    def _summarize_residuals(
        self,
        residuals: Float[np.ndarray, "direction point"],
        target_texture: Float[np.ndarray, "direction point"],
    ) -> PairConsistency:
        def sum_pairs(values: np.ndarray) -> np.ndarray:
            return values.reshape(len(self.pairs), -1).sum(axis=1, dtype=np.float32)

        errors = np.fmin(np.abs(residuals), 2 * _VIOLATION_TOLERANCE)
        near_surface = errors < _VIOLATION_TOLERANCE
        source, target = self._texture * near_surface, target_texture * near_surface
        norms = np.sqrt(sum_pairs(source * source) * sum_pairs(target * target))
        point_count = 2 * POINT_COUNT
        return PairConsistency(
            overlap=sum_pairs(np.isfinite(residuals)) / point_count,
            inliers=sum_pairs(errors < _INLIER_TOLERANCE) / point_count,
            violations=sum_pairs(residuals > _VIOLATION_TOLERANCE) / point_count,
            match=sum_pairs(np.exp(-0.5 * (errors / _MATCH_SIGMA) ** 2)) / point_count,
            correlation=sum_pairs(source * target) / (norms + _CORRELATION_PRIOR),
            contrast=norms / np.maximum(sum_pairs(near_surface), 1),
        )
