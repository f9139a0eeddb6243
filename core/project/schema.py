"""The project file's JSON schema, specified in docs/project-file.md.

A record's field names, or their aliases, are stored keys: renaming one changes the file format.
"""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import (
    Field,
    StrictBool,
    field_validator,
    model_validator,
)

from core.datasets.calibration_overrides import CalibrationOverrides
from core.errors import InputError
from core.geometry.conventions import PoseConvention
from core.io.limits import MAX_CAMERA_COUNT, MAX_FRAME_COUNT
from core.io.schema_errors import translate_schema_errors
from core.project.model import (
    MAX_FPS,
    MAX_MASK_COUNT,
    MAX_PATH_SECONDS,
    MAX_RUN_COUNT,
    CameraPath,
    Project,
    VirtualCamera,
)
from core.project.results import CameraResult, CameraResults, KeptRun, Provenance
from core.project.schema_types import (
    CameraRecord,
    FrameIds,
    Index,
    MaskRecord,
    Matrix4,
    Number,
    Record,
    Text,
    Vector4,
    decode_path,
    decode_pose,
    encode_path,
)
from core.structures.rendered_view import RenderedView
from core.synthesis.config import PRESET_NAMES, CompletionSettings

FORMAT_NAME = "perspectivenet-project"
# Version 2 compresses result files. Its other changes are added keys, so one schema reads both versions.
FORMAT_VERSION = 2


class FrameMaskRecord(MaskRecord):
    frame: Index


class FramePoseRecord(Record):
    frame: Index
    world_from_camera: Matrix4


class SettingsRecord(Record):
    preset: Text
    references: Literal["coverage", "clustering"] | FrameIds = ()
    pinned: FrameIds = ()
    excluded: FrameIds = ()
    device: Text
    weights: Text | None = None

    @field_validator("preset")
    @classmethod
    def _validate_preset(cls, preset: str) -> str:
        if preset not in PRESET_NAMES:
            raise ValueError(f"should be one of {', '.join(PRESET_NAMES)}")
        return preset

    @classmethod
    def encode(cls, settings: CompletionSettings, directory: Path) -> Self:
        references = settings.references
        return cls(
            preset=settings.preset,
            references=references if isinstance(references, str) else tuple(map(int, references)),
            pinned=tuple(sorted(map(int, settings.pinned))),
            excluded=tuple(sorted(map(int, settings.excluded))),
            device=settings.device,
            weights=encode_path(settings.weights, directory),
        )

    def decode(self, directory: Path) -> CompletionSettings:
        return CompletionSettings(
            self.preset,
            self.references,
            frozenset(self.pinned),
            frozenset(self.excluded),
            self.device,
            decode_path(self.weights, directory),
        )


class CalibrationRecord(Record):
    intrinsics: Vector4 | None = None
    depth_scale: Number | None = None
    pose_convention: PoseConvention | None = None
    pose_offset: int | None = Field(None, strict=True, ge=-MAX_FRAME_COUNT, le=MAX_FRAME_COUNT)
    pose_scale: Number | None = None
    skip_validation: StrictBool = False

    @classmethod
    def encode(cls, overrides: CalibrationOverrides, **fields: Any) -> Self:
        return cls(
            intrinsics=overrides.intrinsics,
            depth_scale=overrides.depth_scale,
            pose_convention=overrides.pose_convention,
            pose_offset=overrides.pose_offset,
            pose_scale=overrides.pose_scale,
            skip_validation=overrides.skip_validation,
            **fields,
        )

    def decode(self) -> CalibrationOverrides:
        return CalibrationOverrides(
            self.intrinsics,
            self.depth_scale,
            self.pose_convention,
            self.pose_offset,
            self.pose_scale,
            self.skip_validation,
        )


class MaskDigestRecord(Record):
    frame: Index
    digest: Text


class ProvenanceRecord(Record):
    calibration: CalibrationRecord
    scene_fingerprint: Text
    references_digest: Text
    masks: tuple[MaskDigestRecord, ...] = Field((), max_length=MAX_MASK_COUNT, fail_fast=True)
    weights_digest: Text | None = None

    @classmethod
    def encode(cls, provenance: Provenance) -> Self:
        return cls(
            calibration=CalibrationRecord.encode(provenance.calibration_overrides),
            scene_fingerprint=provenance.scene_fingerprint,
            references_digest=provenance.references_digest,
            masks=tuple(
                MaskDigestRecord(frame=int(frame_id), digest=digest)
                for frame_id, digest in provenance.mask_digests.items()
            ),
            weights_digest=provenance.weights_digest,
        )

    def decode(self) -> Provenance:
        mask_digests = {mask.frame: mask.digest for mask in self.masks}
        return Provenance(
            self.calibration.decode(),
            self.scene_fingerprint,
            self.references_digest,
            mask_digests,
            self.weights_digest,
        )


class ResultRecord(Record):
    file: str = Field(strict=True, pattern=r"^[0-9a-f]{32}\.safetensors$")
    camera: CameraRecord
    settings: SettingsRecord
    references: FrameIds = ()
    finished: StrictBool = False
    provenance: ProvenanceRecord | None = None

    @classmethod
    def encode(cls, result: CameraResult, directory: Path) -> Self:
        return cls(
            file=get_result_file_name(result),
            camera=CameraRecord.encode(result.completed.camera),
            settings=SettingsRecord.encode(result.settings, directory),
            references=tuple(map(int, result.reference_ids)),
            finished=result.finished,
            provenance=ProvenanceRecord.encode(result.provenance) if result.provenance else None,
        )

    def decode(self, views: tuple[RenderedView, RenderedView, RenderedView], directory: Path) -> CameraResult:
        provenance = self.provenance.decode() if self.provenance else None
        result_id = Path(self.file).stem
        return CameraResult(
            *views, self.settings.decode(directory), self.references, self.finished, result_id, provenance
        )


class RunResultRecord(Record):
    camera_id: Index
    result: Any = None  # as in VirtualCameraRecord


class RunRecord(Record):
    name: Text
    results: tuple[RunResultRecord, ...] = Field((), max_length=MAX_CAMERA_COUNT, fail_fast=True)

    @classmethod
    def encode(cls, run: KeptRun, directory: Path) -> Self:
        results = (
            RunResultRecord(camera_id=camera_id, result=ResultRecord.encode(result, directory))
            for camera_id, result in run.results.items()
        )
        return cls(name=run.name, results=tuple(results))


class VirtualCameraRecord(Record):
    id: Index
    name: Text
    camera: CameraRecord
    frame: Index | None = None
    held_out: FrameIds = ()
    locked: StrictBool = False
    refill: MaskRecord | None = None
    # A ResultRecord. It is validated separately, so that an invalid one does not reject the project.
    result: Any = Field(None, exclude_if=lambda result: result is None)

    @classmethod
    def encode(cls, virtual_camera: VirtualCamera, result: CameraResult | None, directory: Path) -> Self:
        refill_mask = virtual_camera.refill_mask
        return cls(
            id=virtual_camera.id,
            name=virtual_camera.name,
            camera=CameraRecord.encode(virtual_camera.camera),
            frame=None if virtual_camera.source_frame_id is None else int(virtual_camera.source_frame_id),
            held_out=tuple(sorted(map(int, virtual_camera.held_out_frame_ids))),
            locked=virtual_camera.locked,
            refill=None if refill_mask is None else MaskRecord.encode(refill_mask),
            result=ResultRecord.encode(result, directory) if result else None,
        )

    def decode(self) -> VirtualCamera:
        refill_mask = None if self.refill is None else self.refill.decode()
        return VirtualCamera(
            self.id,
            self.name,
            self.camera.decode(),
            self.frame,
            frozenset(self.held_out),
            self.locked,
            refill_mask,
        )


class CameraPathRecord(Record):
    name: Text
    keyframes: tuple[Index, ...] = Field(min_length=1, max_length=MAX_CAMERA_COUNT, fail_fast=True)
    seconds: float = Field(strict=True, ge=0.1, le=MAX_PATH_SECONDS)
    fps: int = Field(strict=True, ge=1, le=MAX_FPS)
    closed: StrictBool = False

    @classmethod
    def encode(cls, path: CameraPath) -> Self:
        return cls(
            name=path.name,
            keyframes=path.keyframe_ids,
            seconds=path.duration_seconds,
            fps=path.fps,
            closed=path.closed,
        )

    def decode(self) -> CameraPath:
        return CameraPath(self.name, self.keyframes, self.seconds, self.fps, self.closed)


class SceneRecord(CalibrationRecord):
    path: Text | None = None
    up: tuple[Number, Number, Number] | None = None

    @field_validator("up")
    @classmethod
    def _validate_up(cls, up: tuple[float, float, float]) -> tuple[float, float, float]:
        if max(map(abs, up)) < 1e-3:
            raise ValueError("should be a nonzero vector")
        return up


class ProjectRecord(Record):
    format: Text = FORMAT_NAME
    version: int = Field(strict=True, ge=1)
    scene: SceneRecord
    settings: SettingsRecord
    cameras: tuple[VirtualCameraRecord, ...] = Field((), max_length=MAX_CAMERA_COUNT, fail_fast=True)
    paths: tuple[CameraPathRecord, ...] = Field((), max_length=MAX_CAMERA_COUNT, fail_fast=True)
    ignored: tuple[FrameMaskRecord, ...] = Field((), max_length=MAX_MASK_COUNT, fail_fast=True)
    recovered: tuple[FramePoseRecord, ...] = Field((), max_length=MAX_FRAME_COUNT, fail_fast=True)
    runs: tuple[RunRecord, ...] = Field((), max_length=MAX_RUN_COUNT, fail_fast=True)
    # Validated when it is used, as results are normally found without it.
    results_directory: Any = Field(None, alias="results_folder")

    @model_validator(mode="after")
    def _validate_cameras(self) -> Self:
        camera_ids = {camera.id for camera in self.cameras}
        if len(camera_ids) < len(self.cameras):
            raise ValueError("cameras should have unique ids")
        if sum(camera.refill is not None for camera in self.cameras) > MAX_MASK_COUNT:
            raise ValueError(f"cameras should have at most {MAX_MASK_COUNT} refill masks")
        for index, path in enumerate(self.paths):
            if not camera_ids.issuperset(path.keyframes):
                raise ValueError(f"paths[{index}].keyframes should be ids of the project's cameras")
        return self

    @classmethod
    def encode(cls, project: Project, results: CameraResults, results_directory: Path) -> Self:
        directory = results_directory.parent
        scene = SceneRecord.encode(
            project.calibration_overrides, path=encode_path(project.scene_path, directory), up=project.up
        )
        return cls.model_validate(
            {
                "version": FORMAT_VERSION,
                "scene": scene,
                "settings": SettingsRecord.encode(project.settings, directory),
                "cameras": [
                    VirtualCameraRecord.encode(camera, results.get(camera.id), directory)
                    for camera in project.cameras
                ],
                "paths": [CameraPathRecord.encode(path) for path in project.paths],
                "ignored": [
                    FrameMaskRecord.encode(mask, frame=int(frame_id))
                    for frame_id, mask in project.frame_masks.items()
                ],
                "recovered": [
                    FramePoseRecord(frame=int(frame_id), world_from_camera=pose.tolist())
                    for frame_id, pose in project.recovered_poses.items()
                ],
                "runs": [RunRecord.encode(run, directory) for run in project.runs],
                "results_folder": results_directory.name,
            }
        )

    def decode(self, directory: Path) -> Project:
        """Return the project without its runs, whose results are in other files."""
        return Project(
            decode_path(self.scene.path, directory),
            self.scene.decode(),
            self.scene.up,
            tuple(camera.decode() for camera in self.cameras),
            tuple(path.decode() for path in self.paths),
            self.settings.decode(directory),
            {mask.frame: mask.decode() for mask in self.ignored},
            {pose.frame: decode_pose(pose.world_from_camera) for pose in self.recovered},
        )


def get_result_file_name(result: CameraResult) -> str:
    return f"{result.id}.safetensors"


def serialize_project(project: Project, results: CameraResults, results_directory: Path) -> bytes:
    with translate_schema_errors():
        record = ProjectRecord.encode(project, results, results_directory)
    return json.dumps(record.model_dump(), indent=1, allow_nan=False).encode()


def parse_project(content: bytes) -> ProjectRecord:
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError(f"not valid JSON: {error}") from error
    if not isinstance(document, dict) or document.get("format") != FORMAT_NAME:
        raise InputError("not a PerspectiveNet project")
    if isinstance(document.get("version"), int) and document["version"] > FORMAT_VERSION:
        raise InputError("saved by a newer PerspectiveNet: update to open it")
    with translate_schema_errors():
        return ProjectRecord.model_validate(document)


def parse_result(stored_value: object) -> ResultRecord:
    with translate_schema_errors():
        return ResultRecord.model_validate(stored_value)
