"""Coarse poses of a query image, from descriptor matches with the retrieved keyframes."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from core.features.descriptors import compute_dense_descriptors, find_nearest_neighbors, get_grid_pixels
from core.geometry.camera import Camera
from core.localization.keyframe_database import Keyframe, KeyframeDatabase, pool_descriptor_grid
from core.localization.pnp import Correspondences, refine_pose, solve_pnp_ransac
from core.localization.query_image import QueryImage
from core.runtime.device import create_autocast_context

if TYPE_CHECKING:
    from jaxtyping import Float

MATCH_TOLERANCE_PIXELS = 6.0
_QUERY_DOMAIN_SIZES = (1.0,)  # Pooling the keyframes alone is enough to tolerate a change of scale.


@dataclass(frozen=True, eq=False)
class PoseHypothesis:
    camera: Camera
    matches: Correspondences  # with all retrieved keyframes, outliers included

    @cached_property
    def inliers(self) -> Correspondences:
        return self.matches.select_inliers(self.camera, MATCH_TOLERANCE_PIXELS)

    def refine_camera(self, optimize_focal_length: bool = False) -> Camera:
        """Fit `camera` to the matches that are nearly inliers. A free focal length needs more iterations."""
        camera = self.camera
        for _ in range(3 if optimize_focal_length else 1):
            near_inliers = self.matches.select_inliers(camera, 3 * MATCH_TOLERANCE_PIXELS)
            camera = refine_pose(camera, near_inliers, MATCH_TOLERANCE_PIXELS / 2, optimize_focal_length)
        return camera


class RotatedQuery:
    """The descriptors of `query` rotated by `quarter_turns`, at their pixels in the unrotated image."""

    def __init__(self, database: KeyframeDatabase, query: QueryImage, quarter_turns: int) -> None:
        self._database, self._intrinsics = database, query.intrinsics
        rotated = np.ascontiguousarray(np.rot90(query.color, quarter_turns))
        height, width = rotated.shape[:2]
        self._descriptors = compute_dense_descriptors(database.network, rotated, _QUERY_DOMAIN_SIZES)
        self._retrieval_descriptors = pool_descriptor_grid(self._descriptors, height, width)
        x, y = get_grid_pixels(height, width).reshape(-1, 2).T
        coordinates = np.rot90(np.indices(query.color.shape[:2])[::-1], quarter_turns, axes=(1, 2))
        self._pixels = coordinates[:, y, x].T.astype(float)

    def generate_hypotheses(
        self, keyframe_count: int, excluded_ids: Collection[int]
    ) -> Iterator[PoseHypothesis]:
        """Yield up to one hypothesis for each retrieved keyframe, in retrieval order."""
        keyframes = self._database.retrieve_keyframes(
            self._retrieval_descriptors, keyframe_count, excluded_ids
        )
        matches_by_keyframe = [
            _find_mutual_matches(self._descriptors, self._pixels, keyframe) for keyframe in keyframes
        ]
        for matches in matches_by_keyframe:
            if camera := solve_pnp_ransac(matches, self._intrinsics, MATCH_TOLERANCE_PIXELS):
                all_matches = Correspondences.concatenate(matches_by_keyframe)
                yield PoseHypothesis(PoseHypothesis(camera, all_matches).refine_camera(), all_matches)


def _find_mutual_matches(
    descriptors: Float[Tensor, "n feature"], pixels: Float[np.ndarray, "n 2"], keyframe: Keyframe
) -> Correspondences:
    with create_autocast_context(descriptors.device):
        neighbors = find_nearest_neighbors(
            descriptors, torch.from_numpy(keyframe.descriptors).to(descriptors)
        )
    keyframe_pixels = get_grid_pixels(*keyframe.depth.shape).reshape(-1, 2)[neighbors.indices]
    depths = keyframe.depth[keyframe_pixels[:, 1], keyframe_pixels[:, 0]].astype(float)
    matches = Correspondences(
        pixels,
        keyframe.unproject_pixels(keyframe_pixels, depths),
        np.full(len(pixels), keyframe.frame_id),
        np.tile(np.eye(2), (len(pixels), 1, 1)),
    )
    return matches[neighbors.is_mutual & (depths > 0)]
