"""The value types, cameras and masks that the project schema is built from. Field names are stored keys."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Annotated, Self

import numpy as np
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PlainValidator,
    model_validator,
)

from core.geometry.camera import Camera
from core.geometry.intrinsics import Intrinsics
from core.geometry.validation import check_intrinsics, check_pose
from core.project.model import (
    MAX_MASK_SIDE,
)

MAX_TEXT_LENGTH = 4096
# NUL, and lone surrogates other than those that encode the bytes of a non-UTF-8 file name.
_INVALID_CHARACTER_PATTERN = re.compile(r"[\0\ud800-\udc7f\udd00-\udfff]")


def _validate_text(value: object) -> str:
    if not isinstance(value, str) or len(value) > MAX_TEXT_LENGTH or _INVALID_CHARACTER_PATTERN.search(value):
        raise ValueError(f"should be text of at most {MAX_TEXT_LENGTH} valid characters")
    return value


Text = Annotated[str, PlainValidator(_validate_text)]
Index = Annotated[int, Field(strict=True, ge=0, lt=2**63)]
Number = Annotated[float, Field(strict=True, ge=-1e9, le=1e9)]
FrameIds = Annotated[tuple[Index, ...], Field(max_length=1_000_000, fail_fast=True)]
MaskSide = Annotated[int, Field(strict=True, ge=1, le=MAX_MASK_SIDE)]
Vector4 = tuple[Number, Number, Number, Number]
Matrix4 = tuple[Vector4, Vector4, Vector4, Vector4]


def encode_path(path: Path | None, directory: Path) -> str | None:
    """Return `path` relative to `directory`, or absolute if it is on another Windows drive."""
    if path is None:
        return None
    try:
        return Path(os.path.relpath(path.resolve(), directory)).as_posix()
    except ValueError:
        return path.resolve().as_posix()


def decode_path(text: str | None, directory: Path) -> Path | None:
    return None if text is None else Path(os.path.normpath(directory / text))


def decode_pose(matrix: Matrix4) -> np.ndarray:
    pose = np.array(matrix)
    check_pose(pose)
    return pose


class Record(BaseModel):
    """Base class: unknown keys are ignored, and null is equivalent to an absent key."""

    model_config = ConfigDict(frozen=True, serialize_by_alias=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _drop_null_values(cls, data: object) -> object:
        if isinstance(data, dict):
            return {key: value for key, value in data.items() if value is not None}
        return data


class CameraRecord(Record):
    width: Index
    height: Index
    fx: Number
    fy: Number
    cx: Number
    cy: Number
    world_from_camera: Matrix4

    @classmethod
    def encode(cls, camera: Camera) -> Self:
        intrinsics = camera.intrinsics
        return cls(
            width=int(intrinsics.width),
            height=int(intrinsics.height),
            fx=float(intrinsics.fx),
            fy=float(intrinsics.fy),
            cx=float(intrinsics.cx),
            cy=float(intrinsics.cy),
            world_from_camera=camera.world_from_camera.tolist(),
        )

    def decode(self) -> Camera:
        intrinsics = Intrinsics(self.width, self.height, self.fx, self.fy, self.cx, self.cy)
        check_intrinsics(intrinsics)
        return Camera(intrinsics, decode_pose(self.world_from_camera))


class MaskRecord(Record):
    """A run-length encoded mask: alternating counts of false and true pixels, in row-major order."""

    width: MaskSide
    height: MaskSide
    runs: str = Field(strict=True, max_length=8 * MAX_MASK_SIDE**2)

    @classmethod
    def encode(cls, mask: np.ndarray, **fields: int) -> Self:
        run_starts = np.flatnonzero(np.diff(mask.ravel(), prepend=False))
        run_lengths = np.diff(run_starts, prepend=0, append=mask.size)
        return cls(width=mask.shape[1], height=mask.shape[0], runs=" ".join(map(str, run_lengths)), **fields)

    @model_validator(mode="after")
    def _validate_runs(self) -> Self:
        tokens, pixel_count = self.runs.split(), self.width * self.height
        are_integers = all(token.isdecimal() and len(token) < 10 for token in tokens)
        if not are_integers or sum(map(int, tokens)) != pixel_count:
            raise ValueError(f"should have runs that are integers with a sum of {pixel_count}")
        return self

    def decode(self) -> np.ndarray:
        run_lengths = [int(token) for token in self.runs.split()]
        return np.repeat(np.arange(len(run_lengths)) % 2 == 1, run_lengths).reshape(self.height, self.width)
