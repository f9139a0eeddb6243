"""One completion: reference selection for every view, then the pipeline on one chunk after another."""

from __future__ import annotations

import collections
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace

import torch

from core.errors import InputError
from core.geometry.camera import Camera
from core.geometry.validation import check_completion_size
from core.models.denoiser import Denoiser
from core.models.pretrained_weights import VGG16
from core.rendering.reference_view import GEOMETRY_PIXEL_COUNT
from core.runtime.memory import GPU_OUT_OF_MEMORY_MESSAGE
from core.synthesis.chunking import split_into_chunks
from core.synthesis.config import PaperObjectiveConfig, PipelineConfig
from core.synthesis.fixed_views import GuideView, create_guide_views, find_nearest_guides, merge_refilled_view
from core.synthesis.partial_rendering import RenderTarget, check_coverage, measure_coverage
from core.synthesis.pipeline import Chunk, ChunkView, complete_chunk
from core.synthesis.target_loading import TargetLoader
from core.synthesis.types import CompletionEvent, CompletionRequest, CompletionResult, Stage
from core.synthesis.view_resampling import downsample_view, upsample_view

# Larger views are completed at this size and upsampled. It is three times the resolution of a reference.
MAX_WORKING_PIXEL_COUNT = 3840 * 2160
RENDERED_GUIDE_COUNT = 3  # fixed views that are references of one camera
FUSED_GUIDE_COUNT = 16  # fixed views, and views of earlier chunks, that one chunk is fused with
MAX_RETAINED_VIEW_COUNT = 256  # views of earlier chunks, at 0.9 MB each
FALLBACK_BATCH_SIZES = (8, 1)  # tried in turn when the GPU runs out of memory
SELECTION_FRACTION = 0.05  # of a completion's duration
MIN_UNCHECKED_COVERAGE = 0.1  # Below this estimate, a camera is rendered in advance to check its coverage.


class Completion:
    """The state of one request. It shares only caches with other completions and with previews."""

    def __init__(
        self,
        request: CompletionRequest,
        config: PipelineConfig,
        loader: TargetLoader,
        denoiser: Denoiser,
        device: torch.device,
    ) -> None:
        self._request, self._config = request, config
        self._loader, self._denoiser, self._device = loader, denoiser, device
        self._cameras = {
            index: _limit_resolution(view.camera)
            for index, view in enumerate(request.views)
            if view.needs_completion
        }
        self._guides = create_guide_views(request.views)

    def run(self) -> Iterator[CompletionEvent]:
        request, chunks = self._request, self._split_into_chunks()
        if chunks and isinstance(self._config.objective, PaperObjectiveConfig):
            with closing(VGG16.download("use the standard preset")) as fractions:
                yield from (CompletionEvent(Stage.DOWNLOADING, fraction) for fraction in fractions)

        frame_ids: dict[int, tuple[int, ...]] = {}
        for index in (index for indices in chunks for index in indices):
            yield CompletionEvent(Stage.SELECTING, SELECTION_FRACTION * len(frame_ids) / len(self._cameras))
            frame_ids[index] = self._loader.frames.select_frames(
                self._cameras[index], request.settings, request.ignore_masks
            )
            if len(chunks) > 1:
                self._check_coverage_early(index, frame_ids[index])

        earlier_views: collections.deque[GuideView] = collections.deque(maxlen=MAX_RETAINED_VIEW_COUNT)
        completed_count, fraction = 0, SELECTION_FRACTION
        for indices in chunks:
            chunk = self._create_chunk(indices, frame_ids, earlier_views)
            for event in self._complete_chunk(chunk, frame_ids):
                if self._config.fusion and indices is not chunks[-1]:
                    earlier_views.extend(
                        GuideView(
                            downsample_view(result.completed, GEOMETRY_PIXEL_COUNT), result.reference_ids
                        )
                        for result in event.results
                        if result.is_final
                    )
                view_fraction = (completed_count + event.fraction * len(indices)) / len(self._cameras)
                fraction = max(fraction, SELECTION_FRACTION + (1 - SELECTION_FRACTION) * view_fraction)
                yield replace(
                    event, fraction=fraction, results=tuple(map(self._finish_result, event.results))
                )
            completed_count += len(indices)
        yield CompletionEvent(Stage.DONE, 1.0)

    def _split_into_chunks(self) -> list[list[int]]:
        indices, cameras = list(self._cameras), list(self._cameras.values())
        if not indices:
            return []
        if self._config.max_chunk_size is None:
            check_completion_size(cameras)
            return [indices]
        chunks = split_into_chunks(cameras, self._config.max_chunk_size)
        return [[indices[position] for position in chunk] for chunk in chunks]

    def _check_coverage_early(self, index: int, frame_ids: Sequence[int]) -> None:
        """Reject a camera without reference coverage before any chunk is completed."""
        coverage = self._loader.frames.selector.estimate_coverage(
            self._cameras[index], frame_ids, self._request.ignore_masks
        )
        if coverage < MIN_UNCHECKED_COVERAGE:
            check_coverage(self._get_view_name(index), measure_coverage(self._load_target(index, frame_ids)))

    def _create_chunk(
        self,
        indices: Sequence[int],
        frame_ids: Mapping[int, tuple[int, ...]],
        earlier_views: Sequence[GuideView],
    ) -> Chunk:
        cameras = [self._cameras[index] for index in indices]
        fused_guides = []
        if self._config.fusion:
            fused_guides = find_nearest_guides([*self._guides, *earlier_views], cameras, FUSED_GUIDE_COUNT)
        source_ids = [
            {*frame_ids[index], *self._request.views[index].fixed_reference_ids}.union(
                *(guide.reference_ids for guide in self._find_rendered_guides(self._cameras[index]))
            )
            for index in indices
        ]
        reference_ids = [tuple(sorted(ids)) for ids in source_ids]
        if self._config.objective or self._config.fusion:  # These stages carry content between the views.
            joint_ids = set().union(*source_ids, *(guide.reference_ids for guide in fused_guides))
            reference_ids = [tuple(sorted(joint_ids))] * len(indices)
        views = map(ChunkView, indices, map(self._get_view_name, indices), cameras, reference_ids)
        return Chunk(tuple(views), tuple(guide.view for guide in fused_guides), self._request.previews)

    def _complete_chunk(
        self, chunk: Chunk, frame_ids: Mapping[int, tuple[int, ...]]
    ) -> Iterator[CompletionEvent]:
        """Run the pipeline, again with smaller batches each time that the GPU runs out of memory."""
        finished_indices: set[int] = set()
        for batch_size in (None, *FALLBACK_BATCH_SIZES):
            if batch_size:
                self._loader.clear()
                message = f"the GPU is out of memory: retrying with a batch size of {batch_size}"
                yield CompletionEvent(Stage.RENDERING, 0, warning_message=message)
            targets = (self._load_target(view.index, frame_ids[view.index]) for view in chunk.views)
            try:
                for event in complete_chunk(chunk, targets, self._denoiser, self._config, batch_size):
                    results = tuple(
                        result for result in event.results if result.index not in finished_indices
                    )
                    finished_indices.update(result.index for result in results if result.is_final)
                    yield replace(event, results=results)
            except torch.OutOfMemoryError:
                continue
            return
        raise InputError(GPU_OUT_OF_MEMORY_MESSAGE)

    def _load_target(self, index: int, frame_ids: Sequence[int]) -> RenderTarget:
        camera = self._cameras[index]
        guide_views = [guide.view for guide in self._find_rendered_guides(camera)]
        return self._loader.load_target(
            camera, frame_ids, self._request.ignore_masks, self._device, guide_views
        )

    def _find_rendered_guides(self, camera: Camera) -> list[GuideView]:
        return find_nearest_guides(self._guides, [camera], RENDERED_GUIDE_COUNT)

    def _get_view_name(self, index: int) -> str:
        return self._request.views[index].name or f"camera {index}"

    def _finish_result(self, result: CompletionResult) -> CompletionResult:
        """Bring the result to its camera's size, and restore its fixed pixels."""
        request = self._request.views[result.index]
        views = {
            view: upsample_view(view, request.camera)
            for view in {result.completed, result.partial, result.denoised}
        }
        merged_views = {
            view: merge_refilled_view(request, views[view]) for view in {result.completed, result.denoised}
        }
        views |= merged_views
        return replace(
            result,
            completed=views[result.completed],
            partial=views[result.partial],
            denoised=views[result.denoised],
        )


def _limit_resolution(camera: Camera) -> Camera:
    if camera.intrinsics.width * camera.intrinsics.height <= MAX_WORKING_PIXEL_COUNT:
        return camera
    return camera.with_intrinsics(camera.intrinsics.limit_pixel_count(MAX_WORKING_PIXEL_COUNT))
