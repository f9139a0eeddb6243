"""Search for the frames that observe an object: depth decides visibility, and descriptors rank the frames."""

from __future__ import annotations

from collections.abc import Generator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from torch import Tensor

from core.features.descriptors import compute_region_descriptors
from core.features.preprocessing import WORKING_WIDTH, resample_measured_depth, resize_to_pixel_count
from core.geometry.projection import FrustumPoints, cull_to_frustum
from core.models.resnet18 import ResNet18
from core.progress import ProgressEvent
from core.reconstruction.point_cloud_lod import select_diverse_frames
from core.structures.scene import RGBDFrame, Scene

if TYPE_CHECKING:
    from jaxtyping import Float, UInt8

MAX_SEARCHED_FRAME_COUNT = 60  # A long scan has hundreds of near-duplicates.
_SAMPLES_PER_SIDE = 16
_MIN_IN_FRUSTUM_FRACTION = 0.5
_MIN_VISIBLE_FRACTION = 0.35
_ABSOLUTE_DEPTH_TOLERANCE_METERS = 0.04
_RELATIVE_DEPTH_TOLERANCE = 0.03
_MIN_OBJECT_RADIUS_METERS = 0.1


@dataclass(frozen=True, eq=False)
class ObjectObservation:
    frame_id: int
    color: UInt8[np.ndarray, "height width 3"]  # at the working resolution
    box: Float[np.ndarray, 4]  # in pixels of `color`
    cosine_similarity: float


def extract_object_points(frame: RGBDFrame, normalized_box: Float[np.ndarray, 4]) -> Float[np.ndarray, "n 3"]:
    """Return world points of the object at the center of `normalized_box`, without its background."""
    intrinsics = frame.color_camera.intrinsics
    image_size = np.array([intrinsics.width, intrinsics.height])
    steps = (np.arange(_SAMPLES_PER_SIDE) + 0.5) / _SAMPLES_PER_SIDE
    box_coordinates = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)
    pixels = (normalized_box[:2] + box_coordinates * (normalized_box[2:] - normalized_box[:2])) * image_size
    x, y = pixels.astype(int).clip(0, image_size - 1).T
    depth_map = resample_measured_depth(frame, intrinsics)
    depths = depth_map[y, x]
    is_valid = depths > 0
    if not is_valid.any():
        return np.empty((0, 3))
    is_central = is_valid & (np.abs(box_coordinates - 0.5) < 0.25).all(axis=1)
    object_depth = np.quantile(depths[is_central if is_central.any() else is_valid], 0.4, method="nearest")
    # An object is seldom much deeper than it is wide.
    object_width = object_depth * max(np.ptp(x) / intrinsics.fx, np.ptp(y) / intrinsics.fy)
    is_object = is_valid & (np.abs(depths - object_depth) <= max(_MIN_OBJECT_RADIUS_METERS, object_width / 2))
    return frame.color_camera.unproject(depth_map)[y[is_object], x[is_object]]


def find_object_observations(
    scene: Scene,
    network: ResNet18,
    source: RGBDFrame,
    points: Float[np.ndarray, "n 3"],
    source_id: int | None,
) -> Generator[ProgressEvent, None, list[ObjectObservation]]:
    """Return the observations in frames other than `source_id`, most similar to `source` first."""
    candidate_ids = [
        frame_id
        for frame_id in (scene.frame_ids if len(points) else ())
        if frame_id != source_id
        and len(cull_to_frustum(points, scene.cameras[frame_id]).indices)
        >= _MIN_IN_FRUSTUM_FRACTION * len(points)
    ]
    if not candidate_ids:
        return []
    frame_ids = select_diverse_frames(scene, candidate_ids, MAX_SEARCHED_FRAME_COUNT)
    source_box = _compute_bounding_box(cull_to_frustum(points, source.color_camera))
    source_descriptor = _compute_box_descriptor(network, source.color, source_box)
    observations = []
    for index, frame_id in enumerate(frame_ids):
        yield ProgressEvent(index / len(frame_ids), message="Searching frames")
        if (frame := scene.read_frame(frame_id, WORKING_WIDTH)) is None:
            continue
        color, intrinsics = resize_to_pixel_count(frame.color, frame.color_camera.intrinsics)
        projected = cull_to_frustum(points, frame.color_camera.with_intrinsics(intrinsics))
        depth_map = resample_measured_depth(frame, intrinsics)
        if _count_visible_points(projected, depth_map) >= _MIN_VISIBLE_FRACTION * len(points):
            box = _compute_bounding_box(projected)
            similarity = float(_compute_box_descriptor(network, color, box) @ source_descriptor)
            observations.append(ObjectObservation(frame_id, color, box, similarity))
    return sorted(observations, key=lambda observation: -observation.cosine_similarity)


def _count_visible_points(projected: FrustumPoints, depth_map: Float[np.ndarray, "height width"]) -> int:
    errors = np.abs(depth_map[projected.rows, projected.columns] - projected.depth)
    return int(
        (errors < _ABSOLUTE_DEPTH_TOLERANCE_METERS + _RELATIVE_DEPTH_TOLERANCE * projected.depth).sum()
    )


def _compute_bounding_box(projected: FrustumPoints) -> Float[np.ndarray, 4]:
    pixels = np.column_stack([projected.columns, projected.rows])
    return np.concatenate([pixels.min(0), pixels.max(0) + 1]).astype(float)


def _compute_box_descriptor(
    network: ResNet18, color: np.ndarray, box: np.ndarray
) -> Float[Tensor, " feature"]:
    region = np.column_stack([np.diag(box[2:] - box[:2]) / 2, (box[:2] + box[2:] - 1) / 2])
    return compute_region_descriptors(network, color, region[None])[0]
