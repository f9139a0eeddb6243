"""Scoring methods on one scan: views are rendered at half size and compared at full size."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import torch

from core.evaluation.calibration import collect_confidence_samples, compute_calibration_error
from core.evaluation.cases import EvaluationCase, select_case
from core.evaluation.methods import Method, render_partial_views
from core.evaluation.metrics import (
    GroundTruth,
    LpipsFunction,
    Metrics,
    compute_low_confidence_error_fraction,
    compute_lpips_map,
    compute_mean,
    compute_metrics,
    resample_ground_truth,
)
from core.evaluation.multiview_consistency import compute_inconsistency_rate
from core.geometry.camera import Camera
from core.image.filters import resize_image
from core.image.resampling import resize_nearest
from core.structures.rendered_view import RenderedView
from core.structures.scene import RGBDFrame, Scene
from core.synthesis.config import CompletionSettings

MAX_COMPARISON_PIXEL_COUNT = 640 * 480
BORDER_PIXELS = 10  # excluded from the comparison: calibration leaves this border invalid in many scans
REGIONS = ("all", "seen", "invented")  # keys of scores.json: every pixel, the partial view's, and its holes
GROUND_TRUTH_LABEL, PARTIAL_LABEL = "ground truth", "partial"

type ScoreTable = dict[str, dict[str, Metrics]]  # method label -> region -> metric


@dataclass(frozen=True)
class SceneEvaluation:
    scene_name: str
    case: EvaluationCase
    scores: ScoreTable = field(default_factory=dict)  # empty if the case has no targets
    # By label: the ground truth, the partial views, then each method.
    views: dict[str, list[RenderedView]] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Target:
    ground_truth: GroundTruth  # at the comparison size
    half_size_ground_truth: GroundTruth
    partial: RenderedView  # Its mask defines the regions, so that all methods are scored on the same holes.


def evaluate_scene(
    scene: Scene,
    protocol_name: str,
    methods: Sequence[Method],
    settings: CompletionSettings,
    lpips: LpipsFunction | None,
) -> SceneEvaluation:
    case = select_case(scene, protocol_name)
    if not case.target_ids:
        return SceneEvaluation(scene.name, case)
    reference_scene, targets = prepare_case(scene, case, settings)
    cameras = [target.partial.camera for target in targets]
    scores: ScoreTable = {}
    views: dict[str, list[RenderedView]] = {
        GROUND_TRUTH_LABEL: [target.half_size_ground_truth for target in targets],
        PARTIAL_LABEL: [target.partial for target in targets],
    }
    for method in methods:
        start_time = time.perf_counter()
        views[method.label] = method.complete_views(reference_scene, cameras)
        seconds = time.perf_counter() - start_time
        scores[method.label] = _score_views(views[method.label], targets, lpips, method.predicts_confidence)
        scores[method.label]["all"]["seconds"] = seconds
    return SceneEvaluation(scene.name, case, scores, views)


def prepare_case(
    scene: Scene, case: EvaluationCase, settings: CompletionSettings
) -> tuple[Scene, list[Target]]:
    """Return the scene reduced to its references, which is all that a method may read, and the targets."""
    reference_scene = replace(
        scene, cameras={frame_id: scene.cameras[frame_id] for frame_id in case.reference_ids}
    )
    frames = [scene.decode_frame(frame_id, None) for frame_id in case.target_ids]
    ground_truths = list(map(_create_ground_truth, frames))
    cameras = [truth.camera.with_intrinsics(truth.camera.intrinsics.scale(0.5)) for truth in ground_truths]
    partial_views = render_partial_views(reference_scene, cameras, settings)
    return reference_scene, list(
        map(Target, ground_truths, map(resample_ground_truth, frames, cameras), partial_views)
    )


def upsample_view(view: RenderedView, camera: Camera) -> RenderedView:
    size = camera.intrinsics.height, camera.intrinsics.width
    channels = torch.tensor(np.dstack([view.color, view.depth, view.confidence])).permute(2, 0, 1)
    *color, depth, confidence = resize_image(channels, size).numpy()
    measured_mask = resize_nearest(view.measured_mask, size)
    return RenderedView(camera, np.dstack(color).round().astype(np.uint8), depth, measured_mask, confidence)


def average_metrics(rows: Sequence[Metrics]) -> Metrics:
    """Return each metric's mean over the `rows` in which it is finite."""
    return {
        name: compute_mean(np.array([row[name] for row in rows if math.isfinite(row[name])]))
        for name in rows[0]
    }


def average_scene_metrics(evaluations: Sequence[SceneEvaluation]) -> ScoreTable:
    tables = [evaluation.scores for evaluation in evaluations if evaluation.scores]
    return {
        label: {region: average_metrics([table[label][region] for table in tables]) for region in REGIONS}
        for label in tables[0]
    }


def _create_ground_truth(frame: RGBDFrame) -> GroundTruth:
    intrinsics = frame.color_camera.intrinsics.limit_pixel_count(MAX_COMPARISON_PIXEL_COUNT)
    interior_mask = np.zeros((intrinsics.height, intrinsics.width), bool)
    interior_mask[BORDER_PIXELS:-BORDER_PIXELS, BORDER_PIXELS:-BORDER_PIXELS] = True
    return resample_ground_truth(frame, frame.color_camera.with_intrinsics(intrinsics)).restrict_to(
        interior_mask
    )


def _score_views(
    views: Sequence[RenderedView],
    targets: Sequence[Target],
    lpips: LpipsFunction | None,
    predicts_confidence: bool,
) -> dict[str, Metrics]:
    rows: dict[str, list[Metrics]] = {region: [] for region in REGIONS}
    confidence_samples, relabeled_views = [], []
    for view, target in zip(views, targets, strict=True):
        upsampled = upsample_view(view, target.ground_truth.camera)
        lpips_map = compute_lpips_map(lpips, view, target.half_size_ground_truth) if lpips else None
        measured_mask = target.partial.measured_mask
        for region, mask in zip(
            REGIONS, (np.ones_like(measured_mask), measured_mask, ~measured_mask), strict=True
        ):
            ground_truth = target.ground_truth.restrict_to(resize_nearest(mask, upsampled.depth.shape))
            rows[region].append(compute_metrics(upsampled, ground_truth))
            if lpips_map is not None:
                rows[region][-1]["lpips"] = compute_mean(lpips_map[mask])
        rows["all"][-1]["doubted"] = compute_low_confidence_error_fraction(upsampled, target.ground_truth)
        confidence_samples.append(collect_confidence_samples(upsampled, target.ground_truth))
        relabeled_views.append(replace(view, measured_mask=measured_mask))

    scores = {region: average_metrics(rows[region]) for region in REGIONS}
    confidence, is_correct = map(np.concatenate, zip(*confidence_samples, strict=True))
    scores["all"]["ece"] = (
        compute_calibration_error(confidence, is_correct) if predicts_confidence else math.nan
    )
    scores["all"]["clash"] = compute_inconsistency_rate(relabeled_views)
    return scores
