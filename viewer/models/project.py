"""The open project, its file and its undo history."""

import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtGui import QUndoCommand, QUndoStack

from core.geometry.camera import Camera
from core.project.model import CameraPath, Project, VirtualCamera, generate_unique_names
from viewer.models.observable import Model, Observable, defer_signals

UNDO_LIMIT = 1000


class ProjectModel(Model):
    """An edit replaces one immutable `Project` with another, so undo swaps them back."""

    restored = Signal()  # Undo or redo replaced `current`; emitted before `current.changed`.

    def __init__(self) -> None:
        super().__init__()
        self.current = Observable(Project())
        self.file_path = Observable[Path | None](None)
        self.saved = Observable[Project | None](self.current.value)  # None: never saved in this state
        self.undo_stack = QUndoStack(self, undoLimit=UNDO_LIMIT)
        self._camera_ids = count(1)

    @property
    def cameras(self) -> tuple[VirtualCamera, ...]:
        return self.current.value.cameras

    @property
    def is_modified(self) -> bool:
        return self.current.value is not self.saved.value

    def get_camera(self, camera_id: int | None) -> VirtualCamera | None:
        return self.current.value.get_camera(camera_id)

    def get_default_path(self, name_suffix: str) -> Path:
        """Return an output path beside the project or the scan, or in the home directory."""
        source_path = self.file_path.value or self.current.value.scene_path
        is_writable = source_path and os.access(source_path.parent, os.W_OK)
        directory = source_path.parent if source_path and is_writable else Path.home()
        return directory / f"{source_path.stem if source_path else 'demo-room'}{name_suffix}"

    def create_cameras(self, name_prefix: str, cameras: Iterable[Camera]) -> list[VirtualCamera]:
        """Name and number `cameras` without adding them. IDs are never reused: results are keyed by ID."""
        names = generate_unique_names(name_prefix, {camera.name for camera in self.cameras})
        return [VirtualCamera(next(self._camera_ids), next(names), camera) for camera in cameras]

    def edit(self, undo_text: str, project: Project, merge_key: object = None) -> None:
        """Push one undo step. Consecutive edits with the same `merge_key` share a step."""
        stack = self.undo_stack
        # QUndoCommand.mergeWith is avoided: PySide never frees a merged command or its project.
        previous = None if stack.canRedo() else stack.command(stack.index() - 1)
        if merge_key is not None and isinstance(previous, _EditCommand) and previous.merge_key is merge_key:
            previous.after = project
            self._assign(self.current, project)
        else:
            with defer_signals():
                command = _EditCommand(undo_text, self.current.value, project, merge_key, self._restore)
                self._assign(self.current, project)
                stack.push(command)

    def edit_cameras(
        self, undo_text: str, cameras: Iterable[VirtualCamera], merge_key: object = None
    ) -> None:
        """Replace the cameras with the same IDs, and append the others."""
        if changed := [camera for camera in cameras if camera is not self.get_camera(camera.id)]:
            self.edit(undo_text, self.current.value.with_cameras(changed), merge_key)

    def edit_settings(self, undo_text: str, **changes: Any) -> None:
        project = self.current.value
        if (settings := replace(project.settings, **changes)) != project.settings:
            self.edit(undo_text, replace(project, settings=settings))

    def edit_path(self, undo_text: str, path: CameraPath, **changes: Any) -> None:
        """Apply `changes` to `path`. A path without keyframes is deleted."""
        project = self.current.value
        if (edited_path := replace(path, **changes)) != path:
            paths = (edited_path if candidate is path else candidate for candidate in project.paths)
            self.edit(undo_text, replace(project, paths=tuple(path for path in paths if path.keyframe_ids)))

    def mark_saved(self, project: Project | None, file_path: Path | None) -> None:
        with defer_signals():
            self._assign(self.saved, project)
            self._assign(self.file_path, file_path)

    def reset(self, project: Project, file_path: Path | None, is_saved: bool) -> None:
        self._camera_ids = count(1 + max((camera.id for camera in project.cameras), default=0))
        with defer_signals():
            self._assign(self.current, project)
            self.mark_saved(project if is_saved else None, file_path)
            self.undo_stack.clear()

    def _restore(self, project: Project) -> None:
        if project is not self.current.value:
            with defer_signals():
                self._assign(self.current, project)
                self.restored.emit()


class _EditCommand(QUndoCommand):
    def __init__(
        self,
        text: str,
        before: Project,
        after: Project,
        merge_key: object,
        restore: Callable[[Project], None],
    ) -> None:
        super().__init__(text)
        self.after, self.merge_key = after, merge_key
        self._before, self._restore = before, restore

    def undo(self) -> None:
        self._restore(self._before)

    def redo(self) -> None:
        self._restore(self.after)
