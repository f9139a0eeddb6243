"""Validate an export's output directory, and replace it atomically."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from core.errors import InputError
from core.io.atomic_write import create_temporary_path, remove_orphaned_temporary_paths
from core.io.manifest import MANIFEST_FILE_NAME, read_manifest
from core.io.parsing import add_error_context
from core.structures.scene import Scene

_FILE_BROWSER_METADATA_NAMES = (".DS_Store", "Thumbs.db")


class ExportExistsError(InputError):
    """The directory contains only a previous export, which `overwrite` would allow replacing."""


def check_output_directory(directory: Path, scene: Scene, overwrite: bool = False) -> None:
    """Raise InputError unless an export of `scene` can be written as `directory`."""
    with add_error_context(directory):
        resolved_directory = Path(os.path.realpath(directory))
        if scene.path is not None:
            _check_disjoint(resolved_directory, scene.path.resolve())
        ancestor = _find_existing_ancestor(resolved_directory)
        if not ancestor.is_dir() or not os.access(ancestor, os.W_OK | os.X_OK):
            raise InputError(f"{ancestor} is not a writable directory: choose another path")
        if resolved_directory.exists():
            _check_replaceable(resolved_directory, overwrite)


@contextmanager
def translate_write_errors(directory: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{directory}: nothing was exported: {error.strerror or error}") from error


class StagingDirectory:
    """A hidden `path` on the file system of `directory`. The caller creates and fills it, then commits."""

    def __init__(self, directory: Path, scene: Scene, overwrite: bool) -> None:
        check_output_directory(directory, scene, overwrite)
        self._directory, self._scene, self._overwrite = directory, scene, overwrite
        ancestor = _find_existing_ancestor(directory.resolve())
        remove_orphaned_temporary_paths(ancestor)
        self.path = create_temporary_path(ancestor)

    def commit(self) -> None:
        """Rename `path` to `directory`. A previous export is restored if that fails."""
        check_output_directory(self._directory, self._scene, self._overwrite)  # It may have changed since.
        target = self._directory.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        # Not hidden: a kill between the two renames leaves the previous export at this path.
        backup_path = target.with_name(f"{target.name[:100]}.replaced-{uuid4().hex[:8]}")
        try:
            if target.exists():
                target.rename(backup_path)
            self.path.rename(target)
        except BaseException:
            if backup_path.exists() and not target.exists():
                backup_path.rename(target)
            raise
        shutil.rmtree(backup_path, ignore_errors=True)

    def remove(self) -> None:
        """Delete `path` unless it was committed."""
        shutil.rmtree(self.path, ignore_errors=True)


def _check_disjoint(directory: Path, scene_path: Path) -> None:
    if scene_path.suffix.lower() == ".json":  # Its images are in sibling directories.
        scene_path = scene_path.parent
    # samefile also matches paths that differ only in case.
    if scene_path.exists() and any(
        path.exists() and path.samefile(scene_path) for path in (directory, *directory.parents)
    ):
        raise InputError(f"is inside the scan {scene_path}: export to another directory")
    if scene_path.is_relative_to(directory):
        raise InputError(f"contains the scan {scene_path}: export to another directory")


def _check_replaceable(directory: Path, overwrite: bool) -> None:
    if not directory.is_dir():
        raise InputError("is a file: name a new directory")
    if directory.is_mount() or directory.samefile(Path.cwd()):
        raise InputError(
            "is a mount point or the working directory, and cannot be replaced: name a subdirectory"
        )
    manifest = read_manifest(directory)
    exported_names = {MANIFEST_FILE_NAME, *manifest["files"]} if manifest else set()
    for path in directory.rglob("*"):
        name = path.relative_to(directory).as_posix()
        if name not in exported_names and path.name not in _FILE_BROWSER_METADATA_NAMES:
            raise InputError(
                f"contains {name}, which no export wrote, so it is never replaced: name a new directory"
            )
    if manifest and not overwrite:
        raise ExportExistsError("contains a previous export: name a new directory, or overwrite it")


def _find_existing_ancestor(path: Path) -> Path:
    return next(ancestor for ancestor in (path.parent, *path.parents) if ancestor.exists())
