"""Record the inputs of new results, and verify loaded results against the scan and weights files."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import resources
from core.io.digests import (
    compute_digest,
    compute_file_digest,
    compute_frame_digest,
    compute_scene_fingerprint,
)
from core.project.model import Project
from core.project.reprojection_check import detect_input_change
from core.project.results import CameraResult, CameraResults, KeptRun, Provenance, StaleReason
from core.structures.scene import Scene


class ProvenanceRecorder:
    """Computes Provenance values for one scene, reading each frame and weights file once."""

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._frame_digests: dict[int, str] = {}
        self._weights_digests: dict[Path, str | None] = {}

    def create_provenance(
        self, project: Project, reference_ids: Sequence[int], weights_path: Path | None
    ) -> Provenance:
        return Provenance(
            project.calibration_overrides,
            self._scene_fingerprint,
            compute_digest(self._get_frame_digest(frame_id).encode() for frame_id in sorted(reference_ids)),
            project.get_mask_digests(reference_ids),
            self._get_weights_digest(weights_path or resources.DEFAULT_WEIGHTS_PATH),
        )

    @cached_property
    def _scene_fingerprint(self) -> str:
        return compute_scene_fingerprint(self._scene)

    def _get_frame_digest(self, frame_id: int) -> str:
        if self._scene.path is None:  # Generated frames are not bit-exact across machines.
            return str(frame_id)
        if frame_id not in self._frame_digests:
            frame = self._scene.read_frame(frame_id) if frame_id in self._scene.cameras else None
            self._frame_digests[frame_id] = compute_frame_digest(frame) if frame else "missing"
        return self._frame_digests[frame_id]

    def _get_weights_digest(self, path: Path) -> str | None:
        if path not in self._weights_digests:
            self._weights_digests[path] = compute_file_digest(path) if path.is_file() else None
        return self._weights_digests[path]


def verify_results(project: Project, results: CameraResults, scene: Scene) -> tuple[Project, CameraResults]:
    """Set `external_change` on `results` and on the kept runs. Decodes their reference frames.

    Call it after each load of `scene`. Results without provenance get it if they match the scene.
    """
    recorder = ProvenanceRecorder(scene)
    verified_results: dict[str, CameraResult] = {}  # by result ID; runs share results

    def verify_all(unverified_results: CameraResults) -> CameraResults:
        for result in unverified_results.values():
            if result.id not in verified_results:
                verified_results[result.id] = _verify_result(project, result, scene, recorder)
        return {camera_id: verified_results[result.id] for camera_id, result in unverified_results.items()}

    runs = tuple(KeptRun(run.name, verify_all(run.results)) for run in project.runs)
    return replace(project, runs=runs) if runs else project, verify_all(results)


def _verify_result(
    project: Project, result: CameraResult, scene: Scene, recorder: ProvenanceRecorder
) -> CameraResult:
    recorded = result.provenance
    current = recorder.create_provenance(project, result.reference_ids, result.settings.weights)
    if recorded is None:
        change = detect_input_change(result, scene, project.frame_masks)
        return replace(
            result,
            provenance=None if change else replace(current, weights_digest=None),
            external_change=change,
        )
    if recorded.references_digest != current.references_digest:
        return replace(result, external_change=StaleReason.REFERENCE_CONTENT)

    change = None
    if recorded.scene_fingerprint != current.scene_fingerprint:
        change = StaleReason.SCENE_FRAMES
    elif recorded.weights_digest and current.weights_digest not in (None, recorded.weights_digest):
        change = StaleReason.WEIGHTS
    # The references decode identically, so any difference in the overrides has no effect on this result.
    provenance = replace(recorded, calibration_overrides=current.calibration_overrides)
    return replace(result, provenance=provenance, external_change=change)
