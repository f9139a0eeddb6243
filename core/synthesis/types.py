"""The engine's requests, events and results. They hold NumPy arrays, so callers need not import torch."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import Enum
from types import MappingProxyType

import numpy as np

from core.geometry.camera import Camera
from core.structures.rendered_view import RenderedView
from core.synthesis.config import CompletionSettings

# Frame ID -> boolean mask, of any size, of the pixels to leave out. Masks are cached by identity.
type IgnoreMasks = Mapping[int, np.ndarray]

NO_MASKS: IgnoreMasks = MappingProxyType({})


@dataclass(frozen=True, eq=False)
class ViewRequest:
    camera: Camera
    name: str = ""  # for messages; by default "camera <index>"
    # A locked or up-to-date result. Only its pixels under `refill_mask` are completed again.
    fixed_view: RenderedView | None = None
    fixed_reference_ids: tuple[int, ...] = ()  # the frames that contributed to `fixed_view`
    refill_mask: np.ndarray | None = None  # boolean, of any size
    guides_others: bool = True  # whether the completed views must be consistent with `fixed_view`

    @property
    def needs_completion(self) -> bool:
        return self.fixed_view is None or self.refill_mask is not None


@dataclass(frozen=True, eq=False)
class CompletionRequest:
    views: tuple[ViewRequest, ...]
    settings: CompletionSettings = CompletionSettings()  # noqa: RUF009 (frozen)
    ignore_masks: IgnoreMasks = NO_MASKS
    previews: bool = False  # whether events also carry intermediate results

    def __post_init__(self) -> None:
        # A copy, so that the caller's later edits cannot reach a running completion.
        object.__setattr__(self, "ignore_masks", MappingProxyType(dict(self.ignore_masks)))

    @classmethod
    def from_cameras(
        cls,
        cameras: Iterable[Camera],
        settings: CompletionSettings,
        ignore_masks: IgnoreMasks = NO_MASKS,
        previews: bool = False,
    ) -> CompletionRequest:
        return cls(tuple(map(ViewRequest, cameras)), settings, ignore_masks, previews)


@dataclass(frozen=True, eq=False)
class CompletionResult:
    """One view. Without previews, `partial` and `denoised` are `completed` itself."""

    index: int  # into CompletionRequest.views
    completed: RenderedView
    partial: RenderedView
    denoised: RenderedView  # before latent optimization and fusion
    reference_ids: tuple[int, ...]  # every frame that contributed, directly or through another view
    is_final: bool


class Stage(Enum):
    """The values are progress labels."""

    DOWNLOADING = "Downloading VGG16"
    SELECTING = "Selecting references"
    RENDERING = "Rendering partial views"
    DENOISING = "Inpainting"
    OPTIMIZING = "Optimizing latents"
    FUSING = "Fusing views"
    COMPOSITING = "Compositing"
    DONE = "Done"


@dataclass(frozen=True, eq=False)
class CompletionEvent:
    """Each view's final result arrives once, in any order. Earlier results are complete images too."""

    stage: Stage
    fraction: float  # of the expected duration
    results: tuple[CompletionResult, ...] = ()
    loss: float | None = None
    warning_message: str = ""


def collect_views(events: Iterable[CompletionEvent]) -> list[RenderedView]:
    """Consume `events`, and return the final views in the order of their request."""
    views = {
        result.index: result.completed for event in events for result in event.results if result.is_final
    }
    return [views[index] for index in sorted(views)]
