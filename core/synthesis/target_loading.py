"""From a camera and its references to a render target, with caches."""

from __future__ import annotations

import functools
from collections.abc import Hashable, Sequence

import torch

from core.geometry.camera import Camera
from core.rendering.reference_set import ReferenceSet
from core.rendering.reference_view import ReferenceView
from core.structures.rendered_view import RenderedView
from core.synthesis.fixed_views import convert_view_to_reference
from core.synthesis.frame_source import FrameSource
from core.synthesis.partial_rendering import RenderTarget
from core.synthesis.types import IgnoreMasks

MAX_CACHED_VIEW_COUNT = 12
MAX_CACHED_SET_COUNT = 3


class TargetLoader:
    def __init__(self, frames: FrameSource) -> None:
        self.frames = frames
        self._convert_view = functools.lru_cache(MAX_CACHED_VIEW_COUNT)(convert_view_to_reference)
        self._create_set = functools.lru_cache(MAX_CACHED_SET_COUNT)(ReferenceSet)

    def load_target(
        self,
        camera: Camera,
        frame_ids: Sequence[int],
        ignore_masks: IgnoreMasks,
        device: torch.device,
        completed_views: Sequence[RenderedView] = (),
    ) -> RenderTarget:
        """The target's references are the frames, followed by `completed_views`."""
        references: dict[Hashable, ReferenceView] = {}
        references.update(self.frames.cache.load_references(frame_ids, camera, ignore_masks).items())
        analysis = self.frames.analyze_references(tuple(references.values()))
        references.update((view, self._convert_view(view)) for view in completed_views)
        return RenderTarget(
            camera, references, self._create_set(tuple(references.values()), device, analysis)
        )

    def clear(self) -> None:
        """Free the memory of all prepared references."""
        self.frames.cache.clear()
        self.frames.analyze_references.cache_clear()
        self._convert_view.cache_clear()
        self._create_set.cache_clear()
