"""Stream views into an export directory, which appears atomically when the export finishes."""

from __future__ import annotations

import shutil
from collections import deque
from collections.abc import Generator, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass
from os import cpu_count
from pathlib import Path
from typing import Self

import numpy as np

from core.errors import InputError
from core.export.floor_plane import estimate_room_frame
from core.export.formats import EXPORT_FORMATS, ExportFormat, check_formats
from core.export.manifest_writer import ViewMetadata, ViewSummary, write_manifest
from core.export.output_directory import StagingDirectory, translate_write_errors
from core.export.scannet import SUBDIRECTORY_NAMES, write_camera_files, write_view_files
from core.export.view_spool import ViewSpool, write_spool_file
from core.io.limits import MAX_DEPTH_METERS
from core.io.manifest import GenerationEntry
from core.progress import ProgressEvent
from core.reconstruction.room_frame import RoomFrame
from core.runtime.memory import is_out_of_memory
from core.runtime.subprocess_runner import run_job
from core.structures.rendered_view import RenderedView
from core.structures.scene import Scene

__all__ = ["ExportOptions", "Exporter", "ViewMetadata", "export_views"]

MAX_WRITER_THREAD_COUNT = 8
MAX_QUEUED_PIXEL_COUNT = 4_000_000  # bounds the memory of the views that wait to be written
PROGRESS_MESSAGE = "Exporting"


@dataclass(frozen=True)
class ExportOptions:
    formats: Sequence[str] = ()  # keys of EXPORT_FORMATS
    overwrite: bool = False  # allows replacing a previous export
    room_frame: RoomFrame | None = None  # gives the manifest's floor plane; estimated if None
    warnings: Sequence[str] = ()  # recorded in the manifest after the scene's own
    use_subprocess: bool = False  # for the formats that hold the GIL
    generation: GenerationEntry | None = None  # recorded in the manifest


class _FormatError(Exception):
    """An optional format failed, and its files were removed."""


class Exporter:
    """A context manager: call add_view for each index, then exhaust finish(). An early exit aborts."""

    def __init__(self, directory: Path, scene: Scene, view_count: int, options: ExportOptions) -> None:
        check_formats(options.formats)
        if view_count == 0:
            raise InputError("there are no views to export: complete some first")
        self._directory, self._scene, self._view_count, self._options = directory, scene, view_count, options
        self._summaries: dict[int, ViewSummary] = {}
        self._warnings = list(options.warnings)
        self._out_of_range_indices: list[int] = []
        self._queued_writes: deque[tuple[Future[None], int]] = deque()  # with the view's pixel count

    def __enter__(self) -> Self:
        with ExitStack() as stack, translate_write_errors(self._directory):
            self._staging = StagingDirectory(self._directory, self._scene, self._options.overwrite)
            stack.callback(self._staging.remove)
            self._spool_directory = self._staging.path / "spool"
            for name in (*SUBDIRECTORY_NAMES, self._spool_directory.name):
                (self._staging.path / name).mkdir(parents=True)
            self._pool = ThreadPoolExecutor(min(MAX_WRITER_THREAD_COUNT, cpu_count() or 1))
            stack.callback(self._pool.shutdown, cancel_futures=True)
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *exception_info: object) -> None:
        self._cleanup.close()

    def add_view(self, index: int, view: RenderedView, metadata: ViewMetadata) -> None:
        """Write `view` in the background. Blocks while the write queue is full."""
        if not all(
            np.isfinite(array).all() for array in (view.depth, view.confidence, view.camera.world_from_camera)
        ):
            raise InputError(f"view {index} contains non-finite values: complete it again")
        if view.depth.max() > MAX_DEPTH_METERS:
            self._out_of_range_indices.append(index)
        self._summaries[index] = ViewSummary(
            view.camera, view.measured_fraction, float(view.confidence.mean()), metadata
        )
        self._queued_writes.append((self._pool.submit(self._write_view, index, view), view.depth.size))
        self._wait_for_writes(MAX_QUEUED_PIXEL_COUNT)

    def add_warning(self, message: str) -> None:
        """Record `message` in the manifest."""
        self._warnings.append(message)

    def finish(self, start_fraction: float = 0.0) -> Generator[ProgressEvent[str]]:
        """Write the optional formats and the manifest, and commit. Event values are warnings.

        If an optional format fails, the export is committed without it, and then InputError is raised.
        """
        summaries = [self._summaries[index] for index in range(self._view_count)]
        cameras = [summary.camera for summary in summaries]
        yield ProgressEvent(start_fraction, self._report_out_of_range_depth(), PROGRESS_MESSAGE)
        room_frame = self._options.room_frame or estimate_room_frame(self._scene)
        self._wait_for_writes(0)
        format_names = [name for name in EXPORT_FORMATS if name in self._options.formats]
        failures = []
        with translate_write_errors(self._directory):
            write_camera_files(self._staging.path, cameras)
            for format_index, name in enumerate(format_names):
                try:
                    with closing(
                        self._write_format(EXPORT_FORMATS[name], ViewSpool(self._spool_directory, cameras))
                    ) as fractions:
                        for fraction in fractions:
                            formats_fraction = 0.99 * (format_index + fraction) / len(format_names)
                            yield ProgressEvent(
                                start_fraction + (1 - start_fraction) * formats_fraction,
                                message=PROGRESS_MESSAGE,
                            )
                except _FormatError as error:
                    failures.append(f"the {name} format failed: {error}")
            shutil.rmtree(self._spool_directory)
            write_manifest(
                self._staging.path,
                summaries,
                self._scene,
                room_frame,
                [*self._warnings, *failures],
                None if failures else self._options.generation,
            )
            self._staging.commit()
        if failures:
            raise InputError(f"the views were exported to {self._directory}, but {'; '.join(failures)}")
        yield ProgressEvent(1.0, message=PROGRESS_MESSAGE)

    def _write_view(self, index: int, view: RenderedView) -> None:
        write_view_files(self._staging.path, index, view)
        if self._options.formats:
            write_spool_file(self._spool_directory, index, view)

    def _wait_for_writes(self, max_queued_pixel_count: int) -> None:
        """Collect finished writes, and block until the queue is within `max_queued_pixel_count`."""
        queue = self._queued_writes
        with translate_write_errors(self._directory):
            while queue and (queue[0][0].done() or sum(count for _, count in queue) > max_queued_pixel_count):
                future, _ = queue.popleft()
                future.result()

    def _write_format(self, export_format: ExportFormat, views: ViewSpool) -> Generator[float]:
        directory = self._staging.path
        existing_paths = set(directory.iterdir())
        try:
            use_subprocess = export_format.holds_gil and self._options.use_subprocess
            yield from run_job(export_format.write, views, directory, use_subprocess=use_subprocess)
        except Exception as error:
            if not isinstance(error, InputError) and not is_out_of_memory(error):
                raise
            for path in set(directory.iterdir()) - existing_paths:
                shutil.rmtree(path) if path.is_dir() else path.unlink()
            raise _FormatError(error if isinstance(error, InputError) else "out of memory") from error

    def _report_out_of_range_depth(self) -> str | None:
        if not self._out_of_range_indices:
            return None
        message = (
            f"Depth beyond {MAX_DEPTH_METERS} m does not fit a 16-bit PNG, and is written as 0 "
            f"(unknown) in {len(self._out_of_range_indices)} of the views, "
            f"first in view {min(self._out_of_range_indices)}. The float-depth format stores it."
        )
        self.add_warning(message)
        return message


def export_views(
    views: Iterable[tuple[RenderedView, ViewMetadata]],
    view_count: int,
    directory: Path,
    scene: Scene,
    options: ExportOptions,
) -> Generator[ProgressEvent[str]]:
    """Export `views`, consuming them one at a time. Event values are warnings; closing early aborts."""
    views_weight = 0.5 if options.formats else 0.98
    with Exporter(directory, scene, view_count, options) as exporter:
        yield ProgressEvent(0.0, message=PROGRESS_MESSAGE)
        for index, (view, metadata) in enumerate(views):
            exporter.add_view(index, view, metadata)
            yield ProgressEvent(views_weight * (index + 1) / view_count, message=PROGRESS_MESSAGE)
        yield from exporter.finish(views_weight)
