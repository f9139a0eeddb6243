"""Loading a scan with validation: the entry point for every scan that a user names."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from core.datasets.calibration_overrides import CalibrationOverrides
from core.datasets.loader import load_scene
from core.datasets.validation.errors import InconsistentScanError, format_changed_options
from core.errors import SkipReason
from core.structures.frame_ids import format_id_ranges
from core.structures.scene import Scene

_MAX_CORRECTION_COUNT = 3
_OUTLIER_MESSAGE = "its pose contradicts the other frames"


def load_validated_scene(
    path: Path,
    overrides: CalibrationOverrides | None = None,
    recovered_poses: Mapping[int, np.ndarray] | None = None,
) -> Scene:
    """Like `load_scene`, but correct misinterpreted parameters and skip pose outliers, with warnings.

    The result is deterministic. Raises InconsistentScanError if the user has to decide.
    """
    overrides = overrides or CalibrationOverrides()
    if overrides.skip_validation:
        return load_scene(path, overrides, recovered_poses)
    try:
        return _load_and_correct(path, overrides, recovered_poses)
    except InconsistentScanError as error:
        if overrides.pose_convention is None:
            raise
        raise _diagnose_given_convention(path, overrides) or error from None


def _load_and_correct(
    path: Path, given: CalibrationOverrides, recovered_poses: Mapping[int, np.ndarray] | None
) -> Scene:
    from core.datasets.validation.validator import validate_scene  # Imports OpenCV, which delays start-up.

    overrides, findings = given, []
    for _ in range(_MAX_CORRECTION_COUNT + 1):
        scene = load_scene(path, overrides)
        try:
            result = validate_scene(scene, overrides)
        except InconsistentScanError as error:
            # Express the choices relative to what the user gave, not to the corrections made since.
            alternatives = [choice.overrides for choice in error.choices[:-1]]
            raise InconsistentScanError(f"{scene.name}: {error}", given, alternatives) from None
        if result.correction is None:
            break
        overrides = result.correction.overrides
        findings.append(result.correction.describe())
    else:
        raise InconsistentScanError(
            f"{scene.name}: the corrections to its calibration do not converge", given
        )

    if recovered_poses:  # They are in the corrected world, so they had no part in validation.
        scene = load_scene(path, overrides, recovered_poses)
    warnings = list(scene.warnings)
    if findings:
        options = format_changed_options(given, overrides)
        warnings.append(f"Validation found that {', and '.join(findings)}; loaded as with {options}.")
    if result.outlier_ids:
        warnings.append(f"Frames left out for inconsistent poses: {format_id_ranges(result.outlier_ids)}.")
    for frame_id in result.outlier_ids:
        scene.skip_frame(frame_id, SkipReason.INCONSISTENT_POSE, _OUTLIER_MESSAGE)
    return replace(
        scene,
        warnings=warnings,
        depth_scale_source="validation"
        if overrides.depth_scale != given.depth_scale
        else scene.depth_scale_source,
        intrinsics_source="validation"
        if overrides.intrinsics != given.intrinsics
        else scene.intrinsics_source,
    )


def _diagnose_given_convention(path: Path, given: CalibrationOverrides) -> InconsistentScanError | None:
    """Conventions do not compose, so only the stored poses show which one should replace the given one."""
    try:
        scene = _load_and_correct(path, replace(given, pose_convention=None), None)
    except InconsistentScanError:
        return None
    if scene.pose_convention == given.pose_convention:
        return None
    return InconsistentScanError(
        f"{scene.name}: overlapping frames disagree under the pose convention {given.pose_convention}, "
        f"and agree under {scene.pose_convention}",
        given,
        [replace(given, pose_convention=scene.pose_convention)],
    )
