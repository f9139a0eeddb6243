"""Compare a result's recorded inputs with the project. Does no I/O, so it can run on the GUI thread."""

from enum import Enum

from core.project.model import Project, VirtualCamera, exclude_frames, is_same_camera
from core.project.results import CameraResult, CameraResults, StaleReason


class ResultStatus(Enum):
    NEW = "not completed"
    STALE = "stale"
    CURRENT = "done"


def get_result_status(project: Project, camera: VirtualCamera, results: CameraResults) -> ResultStatus:
    if camera.id not in results:
        return ResultStatus.NEW
    return (
        ResultStatus.STALE if get_stale_reason(project, camera, results[camera.id]) else ResultStatus.CURRENT
    )


def get_current_result(
    project: Project, camera: VirtualCamera, results: CameraResults
) -> CameraResult | None:
    is_current = get_result_status(project, camera, results) is ResultStatus.CURRENT
    return results[camera.id] if is_current else None


def get_stale_reason(project: Project, camera: VirtualCamera, result: CameraResult) -> StaleReason | None:
    """Return None if `result` is current. A locked result stays current if only settings change."""
    if reason := get_invalidation_reason(project, camera, result):
        return reason
    return None if camera.locked else get_settings_change(project, result)


def get_invalidation_reason(
    project: Project, camera: VirtualCamera, result: CameraResult
) -> StaleReason | None:
    """Return a change that makes the content of `result` wrong, or that removed content which it shows."""
    provenance = result.provenance
    if not is_same_camera(camera.camera, result.completed.camera):
        return StaleReason.CAMERA
    if provenance and provenance.calibration_overrides != project.calibration_overrides:
        return StaleReason.CALIBRATION
    if result.external_change in (StaleReason.REFERENCE_CONTENT, StaleReason.MASKS):
        return result.external_change
    if not (camera.held_out_frame_ids | project.settings.excluded).isdisjoint(result.reference_ids):
        return StaleReason.EXCLUDED_REFERENCE
    if project.get_mask_digests(result.reference_ids) != (provenance.mask_digests if provenance else {}):
        return StaleReason.MASKS
    return None


def get_settings_change(project: Project, result: CameraResult) -> StaleReason | None:
    """Return a change after which `result` is still valid, but a new completion would differ from it."""
    expected = project.effective_settings
    # Frames that another camera holds out constrain only that camera's result.
    actual = exclude_frames(result.settings, project.held_out_frame_ids)
    if actual.preset != expected.preset:
        return StaleReason.PRESET
    if actual.weights != expected.weights:
        return StaleReason.WEIGHTS
    if (actual.references, actual.pinned, actual.excluded) != (
        expected.references,
        expected.pinned,
        expected.excluded,
    ):
        return StaleReason.REFERENCE_SELECTION
    return result.external_change
