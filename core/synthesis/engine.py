"""The entry point to view synthesis, for the window and the command line alike."""

from __future__ import annotations

import functools
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import torch

from core.errors import InputError
from core.geometry.camera import Camera
from core.models.denoiser import Denoiser
from core.models.serialization import load_denoiser
from core.rendering.preview import render_preview
from core.runtime.device import describe_selected_device, select_device
from core.runtime.memory import (
    GPU_OUT_OF_MEMORY_MESSAGE,
    OUT_OF_MEMORY_MESSAGE,
    is_gpu_out_of_memory,
    is_out_of_memory,
)
from core.structures.rendered_view import RenderedView
from core.structures.scene import Scene
from core.synthesis.completion import Completion
from core.synthesis.config import CompletionSettings, PipelineConfig, get_preset
from core.synthesis.frame_source import FrameSource
from core.synthesis.target_loading import TargetLoader
from core.synthesis.types import NO_MASKS, CompletionEvent, CompletionRequest, IgnoreMasks
from resources import DEFAULT_WEIGHTS_PATH


class Engine:
    """Holds the caches of one scene, and no other state. Calls may interleave, on one thread at a time."""

    def __init__(self, scene: Scene, frames: FrameSource | None = None) -> None:
        self._loader = TargetLoader(frames or FrameSource(scene))

    def describe_device(self, settings: CompletionSettings) -> str:
        return describe_selected_device(settings.device)

    def select_references(
        self, cameras: Sequence[Camera], settings: CompletionSettings, ignore_masks: IgnoreMasks = NO_MASKS
    ) -> tuple[int, ...]:
        """Return the IDs of the frames that any of `cameras` is rendered from."""
        selections = (self._loader.frames.select_frames(camera, settings, ignore_masks) for camera in cameras)
        return tuple(sorted(set().union(*selections)))

    def render_preview(
        self,
        camera: Camera,
        settings: CompletionSettings,
        ignore_masks: IgnoreMasks = NO_MASKS,
        coarse: bool = False,
    ) -> RenderedView:
        """Return the camera's partial view. `coarse` renders its depth at half resolution, for dragging."""
        with self._translate_memory_errors():
            frame_ids = self._loader.frames.select_frames(camera, settings, ignore_masks)
            target = self._loader.load_target(camera, frame_ids, ignore_masks, select_device(settings.device))
            return render_preview(target.reference_set, camera, coarse)

    def complete(
        self, request: CompletionRequest, config: PipelineConfig | None = None
    ) -> Generator[CompletionEvent, None, None]:
        """Yield progress and results. Closing the generator cancels. `config` overrides the preset."""
        if not request.views:
            raise InputError("there are no cameras to complete: add one first")
        config = config or get_preset(request.settings.preset)
        with self._translate_memory_errors():
            device = select_device(request.settings.device)
            denoiser = _get_denoiser(request.settings, device)
            yield from Completion(request, config, self._loader, denoiser, device).run()

    @contextmanager
    def _translate_memory_errors(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if isinstance(error, InputError) or not is_out_of_memory(error):
                raise
            self._loader.clear()
            message = GPU_OUT_OF_MEMORY_MESSAGE if is_gpu_out_of_memory(error) else OUT_OF_MEMORY_MESSAGE
            raise InputError(message) from None


def _get_denoiser(settings: CompletionSettings, device: torch.device) -> Denoiser:
    path = settings.weights or DEFAULT_WEIGHTS_PATH
    return _load_cached_denoiser(path, device, path.stat().st_mtime_ns if path.is_file() else 0)


@functools.lru_cache(maxsize=1)
def _load_cached_denoiser(path: Path, device: torch.device, modification_time: int) -> Denoiser:
    """`modification_time` is part of the cache key, because training overwrites its weights file."""
    return load_denoiser(path, device)
