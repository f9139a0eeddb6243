"""Completion results, and the record of the inputs that produced them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from uuid import uuid4

from core.datasets.calibration_overrides import CalibrationOverrides
from core.structures.rendered_view import RenderedView
from core.synthesis.config import CompletionSettings


class StaleReason(StrEnum):
    """The input that changed after a result was computed. Values are labels for display."""

    CAMERA = "camera changed"
    CALIBRATION = "calibration changed"
    REFERENCE_CONTENT = "scan changed"
    EXCLUDED_REFERENCE = "reference excluded"
    MASKS = "reference mask changed"
    SCENE_FRAMES = "scan frames changed"
    PRESET = "preset changed"
    WEIGHTS = "weights changed"
    REFERENCE_SELECTION = "references changed"


@dataclass(frozen=True)
class Provenance:
    """The inputs of a result other than its camera and settings."""

    calibration_overrides: CalibrationOverrides
    scene_fingerprint: str  # covers the poses and intrinsics of all frames
    references_digest: str  # covers the poses, intrinsics and pixels of the reference frames
    mask_digests: Mapping[int, str]  # by frame ID, for the reference frames that had a mask
    weights_digest: str | None  # None if unknown


@dataclass(frozen=True, eq=False)
class CameraResult:
    partial: RenderedView
    denoised: RenderedView
    completed: RenderedView
    settings: CompletionSettings
    reference_ids: tuple[int, ...]
    finished: bool = True  # False for an intermediate result of a running or canceled completion
    id: str = field(default_factory=lambda: uuid4().hex)  # names the file that stores the views
    provenance: Provenance | None = None  # None for a format 1 result that is not verified yet
    # Set by verify_results when the scan or weights files differ from `provenance`. Not stored.
    external_change: StaleReason | None = None


CameraResults = Mapping[int, CameraResult]  # by camera ID


@dataclass(frozen=True, eq=False)
class KeptRun:
    """A named snapshot of results, for comparison with runs that use other settings."""

    name: str
    results: CameraResults
