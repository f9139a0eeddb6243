"""The sequence of stages that completes one chunk of views."""

from __future__ import annotations

import time
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter

from core.geometry.camera import Camera
from core.models.denoiser import Denoiser
from core.models.denoiser_io import Prediction
from core.models.refiner import Refiner, RefinerInput
from core.structures.rendered_view import RenderedView
from core.synthesis.batching import iterate_batches
from core.synthesis.color_refinement import refine_color
from core.synthesis.compositing import ViewCompositor
from core.synthesis.config import PipelineConfig
from core.synthesis.fusion_view import FusionResult
from core.synthesis.latent_optimization import encode_views, optimize_latents
from core.synthesis.multiview_fusion import fuse_views
from core.synthesis.objectives.factory import create_objective
from core.synthesis.partial_rendering import (
    RenderTarget,
    check_coverage,
    compute_denoiser_size,
    render_targets,
)
from core.synthesis.types import CompletionEvent, CompletionResult, Stage

STAGE_ORDER = (Stage.RENDERING, Stage.DENOISING, Stage.OPTIMIZING, Stage.FUSING, Stage.COMPOSITING)
MAX_PREVIEW_TIME_FRACTION = 0.2  # of latent optimization


@dataclass(frozen=True, eq=False)
class ChunkView:
    index: int  # into CompletionRequest.views
    name: str
    camera: Camera
    reference_ids: tuple[int, ...]  # every frame that contributes


@dataclass(frozen=True, eq=False)
class Chunk:
    """Views that are completed jointly."""

    views: tuple[ChunkView, ...]
    fixed_views: tuple[RenderedView, ...]  # completed earlier; `views` are fused with them
    previews: bool


def complete_chunk(
    chunk: Chunk,
    targets: Iterable[RenderTarget],
    denoiser: Denoiser,
    config: PipelineConfig,
    batch_size: int | None = None,
) -> Iterator[CompletionEvent]:
    """`targets` has one item for each of `chunk.views`. The events' fractions are those of this chunk."""
    view_count = len(chunk.views)
    refiner = denoiser.refiner if config.refine_color else None

    def create_event(stage: Stage, stage_fraction: float, **fields: object) -> CompletionEvent:
        weights, stage_index = config.stage_weights, STAGE_ORDER.index(stage)
        fraction = (sum(weights[:stage_index]) + stage_fraction * weights[stage_index]) / sum(weights)
        return CompletionEvent(stage, fraction, **fields)  # type: ignore[arg-type]

    denoiser_size = compute_denoiser_size([view.camera for view in chunk.views])
    device = next(denoiser.parameters()).device
    target_batches = iterate_batches(targets, attrgetter("camera"), device, batch_size)
    batch = yield from _map_yields(
        render_targets(target_batches, denoiser_size, config.objective, config.refine_color),
        lambda rendered_count: create_event(Stage.RENDERING, rendered_count / view_count),
    )
    for view, coverage in zip(chunk.views, batch.coverages, strict=True):
        if warning_message := check_coverage(view.name, coverage):
            yield create_event(Stage.RENDERING, 1, warning_message=warning_message)

    latents = encode_views(denoiser, batch.denoiser_input, config.optimizer.finest_level, batch_size)
    prediction = latents.predict()
    builder = _ResultBuilder(chunk, batch.compositors, refiner)
    is_preview = chunk.previews and (config.objective or config.fusion)
    yield create_event(Stage.DENOISING, 1, results=builder.create_previews(prediction) if is_preview else ())

    if config.objective:
        objective = create_objective(config.objective, latents, batch.compositors, batch.reference_data)
        residuals: Sequence = ()
        for step_number, step in enumerate(optimize_latents(latents, objective, config.optimizer), 1):
            residuals = step.residuals
            results = builder.create_previews(latents.predict(residuals)) if builder.is_preview_due() else ()
            # Reading the loss synchronizes a GPU, so there it is read only with a preview.
            loss = float(step.loss) if results or step.loss.is_cpu else None
            yield create_event(
                Stage.OPTIMIZING, step_number / config.optimizer.step_count, results=results, loss=loss
            )
        prediction = latents.predict(residuals)

    fusion_results: Sequence[FusionResult | None] = [None] * view_count
    if config.fusion and view_count + len(chunk.fixed_views) > 1:
        fusion_views = [
            compositor.create_fusion_view(prediction.select_view(index))
            for index, compositor in enumerate(batch.compositors)
        ]
        fusion_results = yield from _map_yields(
            fuse_views(fusion_views, chunk.fixed_views, config.fusion),
            lambda fraction: create_event(Stage.FUSING, fraction),
        )

    for indices in iterate_batches(
        range(view_count), lambda index: chunk.views[index].camera, device, batch_size
    ):
        results = builder.create_final_results(indices, prediction, fusion_results)
        yield create_event(Stage.COMPOSITING, (indices[-1] + 1) / view_count, results=results)


class _ResultBuilder:
    """Composites predictions into results, and limits the time that previews take."""

    def __init__(
        self,
        chunk: Chunk,
        compositors: Sequence[ViewCompositor],
        refiner: Refiner | None,
    ) -> None:
        self._chunk, self._compositors, self._refiner = chunk, compositors, refiner
        self._early_views: dict[int, tuple[RenderedView, RenderedView]] = {}  # partial and denoised
        self._next_preview_time = 0.0

    def is_preview_due(self) -> bool:
        return self._chunk.previews and time.perf_counter() > self._next_preview_time

    def create_previews(self, prediction: Prediction) -> tuple[CompletionResult, ...]:
        start_time = time.perf_counter()
        results = tuple(
            self._create_result(
                index,
                compositor.finish_view(compositor.composite_prediction(prediction.select_view(index))),
                is_final=False,
            )
            for index, compositor in enumerate(self._compositors)
        )
        self._next_preview_time = start_time + (time.perf_counter() - start_time) / MAX_PREVIEW_TIME_FRACTION
        return results

    def create_final_results(
        self, indices: Sequence[int], prediction: Prediction, fusion_results: Sequence[FusionResult | None]
    ) -> tuple[CompletionResult, ...]:
        """The views at `indices` have one size."""
        views = [
            self._compositors[index].composite_prediction(
                prediction.select_view(index), fusion_results[index]
            )
            for index in indices
        ]
        colors = (
            refine_color(
                self._refiner, RefinerInput.concatenate([view.refiner_input for view in views])
            ).unbind()
            if self._refiner
            else [None] * len(views)
        )
        return tuple(
            self._create_result(index, self._compositors[index].finish_view(view, color), is_final=True)
            for index, view, color in zip(indices, views, colors, strict=True)
        )

    def _create_result(self, index: int, completed: RenderedView, is_final: bool) -> CompletionResult:
        # A view's first result is composited from the denoiser's own prediction.
        if self._chunk.previews and index not in self._early_views:
            self._early_views[index] = self._compositors[index].composite_partial_view(), completed
        partial, denoised = self._early_views.get(index, (completed, completed))
        view = self._chunk.views[index]
        return CompletionResult(view.index, completed, partial, denoised, view.reference_ids, is_final)


def _map_yields[Source, Target, Result](
    generator: Generator[Source, None, Result], convert: Callable[[Source], Target]
) -> Generator[Target, None, Result]:
    """Like `map`, but keeps the generator's return value."""
    while True:
        try:
            value = next(generator)
        except StopIteration as stop:
            return stop.value
        yield convert(value)
