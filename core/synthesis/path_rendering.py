"""Frames along a camera path, interpolated from anchor views that are completed once.

A frame blends the two anchors around it, reprojected with their own depth. Blend weights, exposure and
residual flow are continuous along the path, so inpainted content cannot change abruptly.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace

import numpy as np

from core.geometry.camera import Camera
from core.geometry.pose_sampling import METERS_PER_RADIAN
from core.io.view_store import ViewStore
from core.progress import ProgressEvent
from core.structures.rendered_view import RenderedView
from core.synthesis.anchor_alignment import AnchorAlignment, align_anchor
from core.synthesis.anchor_blending import blend_anchors
from core.synthesis.engine import Engine
from core.synthesis.mesh_warping import ViewMesh, create_view_mesh
from core.synthesis.types import CompletionRequest, ViewRequest

# Closer anchors interpolate better, but a cross-fade over few frames flickers. The spacing is a pose
# distance at the reference field of view.
MIN_ANCHOR_SPACING_METERS, MAX_ANCHOR_SPACING_METERS = 0.3, 0.7
PREFERRED_FRAMES_PER_SEGMENT = 10
REFERENCE_FOV_RADIANS = math.radians(40)  # Narrower cameras need closer anchors.
ANCHOR_PADDING_FRACTION = 0.06  # Anchor padding per side, to cover the frames between anchors.
ANCHOR_PLACEMENT_SAMPLE_COUNT = 512

type CameraCurve = Callable[[float], Camera]  # from a fraction of the path, 0 to 1


@dataclass(frozen=True, eq=False)
class _Segment:
    index: int
    anchors: tuple[ViewMesh, ViewMesh]
    alignments: tuple[AnchorAlignment, AnchorAlignment]  # of each anchor to the other


class PathRenderer:
    """Renders any point of a path without the network. For one thread at a time."""

    def __init__(
        self,
        curve: CameraCurve,
        anchor_fractions: np.ndarray,
        anchors: ViewStore,
        reference_ids: Sequence[tuple[int, ...]],
        depth_range: tuple[float, float],
    ) -> None:
        """`reference_ids` has one entry per anchor: one fewer than `anchor_fractions` for a closed path."""
        self._curve, self._anchor_fractions, self._anchors = curve, anchor_fractions, anchors
        self._reference_ids = reference_ids
        self._segment: _Segment | None = None
        self.depth_range = depth_range  # of the whole path, without outliers

    def get_reference_ids(self, fraction: float) -> tuple[int, ...]:
        """Return the scan frames that contribute to the frame at `fraction`."""
        start_index, end_index = self._get_anchor_indices(self._find_segment(fraction))
        return tuple(sorted({*self._reference_ids[start_index], *self._reference_ids[end_index]}))

    def render_frame(self, fraction: float) -> RenderedView:
        """Return the view at `fraction` of the path, from 0 to 1."""
        camera, segment = self._curve(fraction), self._load_segment(self._find_segment(fraction))
        end_weight = float(np.interp(fraction, self._anchor_fractions[segment.index :][:2], (0, 1)))
        return blend_anchors(segment.anchors, segment.alignments, end_weight, camera)

    def _find_segment(self, fraction: float) -> int:
        return int(np.searchsorted(self._anchor_fractions[1:-1], fraction, "right"))

    def _get_anchor_indices(self, segment_index: int) -> tuple[int, int]:
        return segment_index, (segment_index + 1) % len(self._reference_ids)

    def _load_segment(self, index: int) -> _Segment:
        if self._segment is None or self._segment.index != index:
            start, end = (
                create_view_mesh(self._anchors.read_view(key)) for key in self._get_anchor_indices(index)
            )
            self._segment = _Segment(
                index, (start, end), (align_anchor(start, end), align_anchor(end, start))
            )
        return self._segment


def complete_path(
    engine: Engine, request: CompletionRequest, curve: CameraCurve, closed: bool, frame_count: int
) -> Generator[ProgressEvent[PathRenderer]]:
    """Complete anchors along `curve` with the settings, masks and fixed views of `request`.

    The last event holds the renderer.
    """
    fractions = compute_anchor_fractions(curve, step_count=frame_count - (not closed))
    views = [
        ViewRequest(_create_anchor_camera(curve(fraction)), f"the camera at {fraction:.0%} of the path")
        for fraction in (fractions[:-1] if closed else fractions)
    ]
    anchors = ViewStore()
    reference_ids: list[tuple[int, ...]] = [()] * len(views)
    depth_samples = []
    with closing(engine.complete(replace(request, views=(*views, *request.views), previews=False))) as events:
        for event in events:
            for result in event.results:
                if result.is_final:
                    anchors.write_view(result.index, result.completed)
                    reference_ids[result.index] = result.reference_ids
                    depth_samples.append(np.percentile(result.completed.depth[::8, ::8], (1, 99)))
            yield ProgressEvent(event.fraction, message=event.stage.value)
    depth_range = float(np.min(depth_samples)), float(np.max(depth_samples))
    yield ProgressEvent(1.0, PathRenderer(curve, fractions, anchors, reference_ids, depth_range))


def compute_anchor_fractions(curve: CameraCurve, step_count: int) -> np.ndarray:
    """Return fractions from 0 to 1 that are evenly spaced in translation, rotation and zoom.

    `step_count` is the number of intervals between frames, and the maximum number between anchors.
    """
    fractions = np.linspace(0, 1, ANCHOR_PLACEMENT_SAMPLE_COUNT)
    cameras = [curve(fraction) for fraction in fractions]
    poses = np.array([camera.world_from_camera for camera in cameras])
    fovs = np.array(
        [2 * math.atan(camera.intrinsics.height / 2 / camera.intrinsics.fy) for camera in cameras]
    )
    pose_changes = np.diff(poses, axis=0)
    distances = np.linalg.norm(pose_changes[:, :3, 3], axis=1)
    angles = np.linalg.norm(pose_changes[:, :3, :3], axis=(1, 2)) / math.sqrt(2)
    lengths = np.linalg.norm([distances, METERS_PER_RADIAN * angles, 2 * np.diff(np.log(fovs))], axis=0)
    lengths = lengths * np.maximum(REFERENCE_FOV_RADIANS / fovs[1:], 1) + 1e-9
    spacing = np.clip(
        lengths.sum() * PREFERRED_FRAMES_PER_SEGMENT / step_count,
        MIN_ANCHOR_SPACING_METERS,
        MAX_ANCHOR_SPACING_METERS,
    )
    segment_count = min(math.ceil(lengths.sum() / spacing * (1 - 1e-9)), step_count)
    cumulative_lengths = np.concatenate([[0], lengths.cumsum()])
    return np.interp(np.linspace(0, cumulative_lengths[-1], segment_count + 1), cumulative_lengths, fractions)


def _create_anchor_camera(camera: Camera) -> Camera:
    intrinsics = camera.intrinsics
    x_padding, y_padding = (
        math.ceil(ANCHOR_PADDING_FRACTION * side) for side in (intrinsics.width, intrinsics.height)
    )
    return camera.with_intrinsics(intrinsics.pad(x_padding, y_padding))
