"""Creating an engine from code that must start without torch, whose import takes over a second."""

from __future__ import annotations

import functools
import threading
import warnings
from contextlib import suppress
from typing import TYPE_CHECKING

from core.runtime.torch_loader import (
    preload_torch_libraries,
    retain_freed_memory,
    suspend_garbage_collection,
    switch_threads_often,
)
from core.structures.scene import Scene
from core.synthesis.types import CompletionRequest

if TYPE_CHECKING:
    from core.synthesis.engine import Engine


def start_engine_import() -> None:
    """Import the engine in the background, while the caller reads its inputs. Call this at most once."""
    # torch hides this warning with `catch_warnings`, which another thread can undo.
    warnings.filterwarnings("ignore", "Warning only once for all operators")
    _import_thread.start()


def create_engine(scene: Scene, first_request: CompletionRequest | None = None) -> Engine:
    """While a background import runs, prepare the references of `first_request`."""
    from core.synthesis.frame_source import FrameSource

    frames = FrameSource(scene)
    if _import_thread.is_alive():
        for _ in frames.prefetch_references(first_request) if first_request else ():
            if not _import_thread.is_alive():
                break
        _import_thread.join()
    return import_engine_class()(scene, frames)


@functools.cache
def import_engine_class() -> type[Engine]:
    with suspend_garbage_collection():
        from core.synthesis.engine import Engine

    retain_freed_memory()
    return Engine


def _import_in_background() -> None:
    with suppress(Exception), switch_threads_often():  # `create_engine` retries, and raises the error.
        preload_torch_libraries()
        import_engine_class()


_import_thread = threading.Thread(target=_import_in_background, name="engine import", daemon=True)
