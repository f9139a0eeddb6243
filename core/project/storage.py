"""Save and load a project: a JSON file, and a directory of result files beside it.

The schema is imported on first use, as pydantic would add 0.1 s to every command.
"""

import re
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path
from typing import Any

from core.errors import InputError
from core.io.atomic_write import open_atomic_writer, remove_orphaned_temporary_paths
from core.io.parsing import add_error_context, read_bytes
from core.project.model import Project
from core.project.result_storage import encode_result, read_result_views
from core.project.results import CameraResult, CameraResults, KeptRun

PROJECT_SUFFIX = ".pnet"
RESULTS_DIRECTORY_SUFFIX = ".results"
RESULT_FILE_PATTERN = re.compile(r"[0-9a-f]{32}\.safetensors")
CODEC_THREAD_COUNT = 4


class ProjectChangedError(InputError):
    """The project file was modified by another process since it was loaded or saved."""


@dataclass(frozen=True)
class ProjectFileState:
    """The files that one load read, or one save wrote."""

    path: Path
    sha256: str  # of the file at `path`
    result_paths: frozenset[Path]


@dataclass(frozen=True)
class LoadedProject:
    project: Project
    results: CameraResults
    warnings: tuple[str, ...] = ()  # one for each result that failed to load
    file_state: ProjectFileState | None = None


def is_project_path(path: Path) -> bool:
    return path.suffix.lower() == PROJECT_SUFFIX


def save_project(
    path: Path,
    project: Project,
    results: CameraResults,
    previous_state: ProjectFileState | None = None,
    overwrite: bool = False,
) -> ProjectFileState:
    """Save atomically: after any interruption, `path` is the previous project or this one, with its results.

    Only result files in `previous_state` are ever deleted. Raises ProjectChangedError if `path` no longer
    matches `previous_state`, unless `overwrite` is set.
    """
    from core.project.schema import get_result_file_name, serialize_project

    path = path.resolve()
    directory = path.with_suffix(RESULTS_DIRECTORY_SUFFIX)
    if previous_state and previous_state.path != path:
        previous_state = None
    previous_paths = previous_state.result_paths if previous_state else frozenset()
    saved_results = [results[camera.id] for camera in project.cameras if camera.id in results]
    saved_results += [result for run in project.runs for result in run.results.values()]
    results_by_path = {directory / get_result_file_name(result): result for result in saved_results}

    def write_result(result_path: Path) -> None:
        if result_path not in previous_paths or not result_path.exists():  # Result files are immutable.
            directory.mkdir(exist_ok=True)
            _write_file(result_path, encode_result(results_by_path[result_path]))

    with add_error_context(path):
        if previous_state and not overwrite:
            _check_unchanged(previous_state)
        content = serialize_project(project, results, directory)
        with ThreadPoolExecutor(CODEC_THREAD_COUNT) as pool:
            list(pool.map(write_result, results_by_path))
        _write_file(path, content)
    with suppress(OSError):  # The project is saved; a failed cleanup only wastes disk space.
        remove_orphaned_temporary_paths(path.parent)
        remove_orphaned_temporary_paths(directory)
        _delete_unused_results(directory, previous_paths - results_by_path.keys())
        directory.rmdir()
    return ProjectFileState(path, sha256(content).hexdigest(), frozenset(results_by_path))


def load_project(path: Path) -> LoadedProject:
    """Read the project without opening its scan. Pass the results to verify_results once the scan is open."""
    from core.project.schema import parse_project, parse_result

    path = path.resolve()
    with add_error_context(path):
        content = read_bytes(path)
        record = parse_project(content)
        project = record.decode(path.parent)

    def load_result(stored_value: Any) -> tuple[CameraResult, Path]:
        result_record = parse_result(stored_value)
        result_path = _find_result_file(result_record.file, record.results_directory, path)
        views = read_result_views(result_path, result_record.camera.decode())
        return result_record.decode(views, path.parent), result_path

    warnings, result_paths = [], set()

    def load_results(stored_values: Mapping[int, Any], label_suffix: str = "") -> CameraResults:
        with ThreadPoolExecutor(CODEC_THREAD_COUNT) as pool:
            futures = {
                camera: pool.submit(load_result, stored_values[camera.id])
                for camera in project.cameras
                if stored_values.get(camera.id) is not None
            }
        results = {}
        for camera, future in futures.items():
            try:
                results[camera.id], result_path = future.result()
                result_paths.add(result_path)
            except InputError as error:
                warnings.append(
                    f"The result of {camera.name}{label_suffix} failed to load ({error}): complete it again."
                )
        return results

    results = load_results({camera.id: camera.result for camera in record.cameras})
    runs = tuple(
        KeptRun(
            run.name,
            load_results({entry.camera_id: entry.result for entry in run.results}, f" in {run.name}"),
        )
        for run in record.runs
    )
    file_state = ProjectFileState(path, sha256(content).hexdigest(), frozenset(result_paths))
    return LoadedProject(replace(project, runs=runs), results, tuple(warnings), file_state)


def _check_unchanged(state: ProjectFileState) -> None:
    if state.path.exists() and sha256(state.path.read_bytes()).hexdigest() != state.sha256:
        raise ProjectChangedError("the file changed on disk after it was opened or last saved")


def _delete_unused_results(directory: Path, result_paths: frozenset[Path]) -> None:
    """Delete those of `result_paths` in `directory` that no adjacent project file depends on."""
    unused_names = {path.name for path in result_paths if path.parent == directory}
    if not unused_names:
        return
    # A project file that was copied without its results directory still reads the original's.
    for project_path in filter(is_project_path, directory.parent.iterdir()):
        if project_path.is_file():
            default_directory = project_path.with_suffix(RESULTS_DIRECTORY_SUFFIX)
            names = RESULT_FILE_PATTERN.findall(project_path.read_text("utf-8", errors="replace"))
            unused_names -= {name for name in names if not (default_directory / name).exists()}
    for name in unused_names:
        (directory / name).unlink(missing_ok=True)


def _find_result_file(file_name: str, directory_name: object, project_path: Path) -> Path:
    """Prefer the directory named after `project_path` to the stored `directory_name`: both get renamed."""
    default_path = project_path.with_suffix(RESULTS_DIRECTORY_SUFFIX) / file_name
    if default_path.is_file() or not isinstance(directory_name, str):
        return default_path
    if Path(directory_name).name != directory_name or directory_name == "..":
        raise InputError("results_folder should be the name of a directory beside the project file")
    return project_path.parent / directory_name / file_name


def _write_file(path: Path, content: bytes) -> None:
    with open_atomic_writer(path) as file:
        file.write(content)
