"""Schema and reader of `manifest.json`, which identifies an export and lists its contents.

The schema uses TypedDicts so that writing an export does not import pydantic. Their keys are stored keys.
Keys added after release 0.2.0 are NotRequired.
"""

from pathlib import Path
from typing import Any, NotRequired, TypedDict

from core.errors import InputError
from core.io.parsing import add_error_context, read_json

MANIFEST_FILE_NAME = "manifest.json"
MANIFEST_FORMAT = "perspectivenet-export"
MANIFEST_VERSION = 1


class SettingsEntry(TypedDict):
    preset: str
    references: str | list[int]
    pinned: list[int]
    excluded: list[int]
    device: str
    weights: str | None


class ViewEntry(TypedDict):
    name: NotRequired[Any]  # a str; pydantic's rejects the surrogates of non-UTF-8 file names
    camera_index: NotRequired[int]
    source_frame: NotRequired[int | None]
    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    measured: float
    mean_confidence: NotRequired[float]
    references: NotRequired[list[int]]
    finished: NotRequired[bool]
    settings: NotRequired[SettingsEntry]


class GenerationEntry(TypedDict):
    parameters: dict[str, Any]  # compared as a whole when `generate` resumes
    shortfall: str


class Manifest(TypedDict):
    format: str
    version: int
    conventions: dict[str, str]
    scene: Any  # a str, as ViewEntry's name is
    scene_fingerprint: NotRequired[str]
    layout: NotRequired[str]
    depth_scale: NotRequired[float]
    intrinsics_from: NotRequired[Any]
    depth_scale_from: NotRequired[Any]
    poses_from: NotRequired[Any]
    pose_convention: NotRequired[str]
    pose_offset: NotRequired[int]
    pose_scale: NotRequired[float]
    up: list[float] | None
    floor_plane: NotRequired[list[float] | None]
    notes: NotRequired[list[Any]]
    settings: SettingsEntry
    references: list[int]
    generation: NotRequired[GenerationEntry]
    views: list[ViewEntry]
    files: list[str]


def read_manifest(directory: Path) -> Manifest | None:
    """Return None unless `directory` is an export. Raise InputError if its manifest violates the schema."""
    path = directory / MANIFEST_FILE_NAME
    try:
        content = read_json(path) if path.is_file() else None
    except InputError:
        return None
    if not isinstance(content, dict) or content.get("format") != MANIFEST_FORMAT:
        return None

    from pydantic import TypeAdapter

    from core.io.schema_errors import translate_schema_errors

    with add_error_context(path), translate_schema_errors():
        if content.get("version") != MANIFEST_VERSION:
            raise InputError(
                f"unsupported version {content.get('version')!r:.20}: update PerspectiveNet to open it"
            )
        return TypeAdapter(Manifest).validate_python(content)
