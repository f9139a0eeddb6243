"""The scan's frames as references: their selection and preparation, which need no torch."""

from __future__ import annotations

import functools
from collections.abc import Iterator

from core.geometry.camera import Camera
from core.references.selection import ReferenceSelector, SelectionConfig
from core.rendering.reference_analysis import ReferenceAnalysis
from core.rendering.reference_cache import ReferenceCache
from core.structures.scene import Scene
from core.synthesis.config import CompletionSettings, get_preset
from core.synthesis.types import CompletionRequest, IgnoreMasks

MAX_CACHED_ANALYSIS_COUNT = 8


class FrameSource:
    def __init__(self, scene: Scene) -> None:
        self.selector, self.cache = ReferenceSelector(scene), ReferenceCache(scene)
        self.analyze_references = functools.lru_cache(MAX_CACHED_ANALYSIS_COUNT)(ReferenceAnalysis)

    def select_frames(
        self, camera: Camera, settings: CompletionSettings, ignore_masks: IgnoreMasks
    ) -> tuple[int, ...]:
        config = SelectionConfig(settings.references, settings.pinned, settings.excluded)
        return self.selector.select_frames(camera, config, ignore_masks)

    def prefetch_references(self, request: CompletionRequest) -> Iterator[None]:
        """Fill the caches for `request`, in short steps, starting with what is certain to be needed."""
        analyses = []
        for view in request.views:
            if view.needs_completion:
                frame_ids = self.select_frames(view.camera, request.settings, request.ignore_masks)
                references = self.cache.load_references(frame_ids, view.camera, request.ignore_masks)
                yield
                if len(request.views) <= MAX_CACHED_ANALYSIS_COUNT:
                    analyses.append(self.analyze_references(tuple(references.values())))
        all_priors = []
        for analysis in analyses:
            all_priors.append(analysis.plane_priors)
            yield
        for priors in all_priors if get_preset(request.settings.preset).refine_color else ():
            for index in range(len(priors.maps)):
                priors.get_texture(index)
                yield
