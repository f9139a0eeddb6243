"""Conversion of the best hypothesis to calibration overrides, and whether they apply automatically."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import log
from typing import Any, Self

from core.datasets.calibration_overrides import CalibrationOverrides
from core.datasets.validation.hypotheses import Hypothesis, HypothesisSearch
from core.geometry.conventions import PoseConvention
from core.structures.scene import Scene

MIN_MEDIAN_DEPTH_METERS, MAX_MEDIAN_DEPTH_METERS = 0.15, 15.0
_TYPICAL_DEPTH_METERS = 2.0
_KNOWN_DEPTH_SCALES = (1.0, 100.0, 256.0, 1000.0, 4000.0, 5000.0, 6553.5, 10_000.0)
_KNOWN_POSE_SCALES = (1.0, 100.0, 1000.0)
_UNIT_TOLERANCE = 0.07  # in log scale; the bias of the estimate on real scans
_MIN_UNIT_SCORE_RATIO = 0.97


@dataclass(frozen=True)
class Correction:
    overrides: CalibrationOverrides
    findings: tuple[str, ...] = ()  # clauses that state what differs from the scan as loaded
    is_automatic: bool = True  # False for an estimate, or if the user or the scan's files state otherwise

    def extend(self, finding: str, is_automatic: bool, **changes: Any) -> Self:
        overrides = replace(self.overrides, **changes)
        return type(self)(overrides, (*self.findings, finding), self.is_automatic and is_automatic)

    def describe(self) -> str:
        return ", and ".join(self.findings)


def derive_corrections(
    hypothesis: Hypothesis, search: HypothesisSearch, scene: Scene, overrides: CalibrationOverrides
) -> list[Correction]:
    """Return one correction, or two if the error in scale could be in either the poses or the depth."""
    correction = Correction(overrides)
    if (convention := hypothesis.convention) is not PoseConvention.OPENCV:
        finding = f"the poses are {_describe_convention(convention)}"
        correction = correction.extend(finding, overrides.pose_convention is None, pose_convention=convention)
    if offset := hypothesis.pose_offset:
        finding = (
            f"each image belongs to the pose {abs(offset)} {'after' if offset > 0 else 'before'} its own"
        )
        correction = correction.extend(
            finding, overrides.pose_offset is None, pose_offset=scene.pose_offset + offset
        )
    if hypothesis.focal_scale != 1 or hypothesis.image_scale != 1:
        correction = _correct_intrinsics(correction, hypothesis, scene)
    if hypothesis.translation_scale == 1:
        return [correction]

    def compute_score(translation_scale: float) -> float:
        return search.compute_score(replace(hypothesis, translation_scale=translation_scale))

    return _correct_scale(correction, hypothesis.translation_scale, compute_score, search.median_depth, scene)


def is_plausible_depth(median_depth: float) -> bool:
    return MIN_MEDIAN_DEPTH_METERS < median_depth < MAX_MEDIAN_DEPTH_METERS


def suggest_depth_scales(scene: Scene, median_depth: float) -> list[float]:
    """Return the two known units that bring `median_depth` closest to that of a room."""
    stored_depth = median_depth * scene.depth_scale
    return sorted(_KNOWN_DEPTH_SCALES, key=lambda scale: _compute_depth_deviation(stored_depth / scale))[:2]


def _describe_convention(convention: PoseConvention) -> str:
    axes = {"opencv": "OpenCV", "opengl": "OpenGL"}.get(name := convention.removesuffix("-w2c"), name)
    return f"{'world-to-camera' if convention.endswith('-w2c') else 'camera-to-world'} with {axes} axes"


def _correct_intrinsics(correction: Correction, hypothesis: Hypothesis, scene: Scene) -> Correction:
    loaded = next(iter(scene.cameras.values())).intrinsics
    corrected = hypothesis.correct_intrinsics(loaded)
    parameters = tuple(round(value, 1) for value in (corrected.fx, corrected.fy, corrected.cx, corrected.cy))
    if hypothesis.focal_scale != 1:
        finding = f"the focal length is about {corrected.fx:.0f} pixels, not {loaded.fx:.0f}"
        return correction.extend(finding, False, intrinsics=parameters)
    finding = f"the intrinsics are for images {1 / hypothesis.image_scale:.2f} times as large"
    return correction.extend(finding, correction.overrides.intrinsics is None, intrinsics=parameters)


def _correct_scale(
    correction: Correction,
    translation_scale: float,
    compute_score: Callable[[float], float],
    median_depth: float,
    scene: Scene,
) -> list[Correction]:
    def fits_estimate(scale: float) -> bool:
        error = abs(log(scale / translation_scale))
        # With short baselines the optimum is broad, and a unit further from it fits equally well.
        is_tied = error < 0.3 and compute_score(scale) > _MIN_UNIT_SCORE_RATIO * compute_score(
            translation_scale
        )
        return error < _UNIT_TOLERANCE or is_tied

    depth_scale = _find_nearest(_KNOWN_DEPTH_SCALES, scene.depth_scale * translation_scale)
    pose_scale = _find_nearest(_KNOWN_POSE_SCALES, scene.pose_scale / translation_scale)
    corrected_depth = median_depth * scene.depth_scale / depth_scale
    # An arbitrary scale can match a unit by chance, but then it seldom makes the depth more typical.
    is_more_typical = _compute_depth_deviation(corrected_depth) < _compute_depth_deviation(median_depth) + 0.5
    if (
        is_more_typical
        and is_plausible_depth(corrected_depth)
        and fits_estimate(depth_scale / scene.depth_scale)
    ):
        finding = f"the depth has {depth_scale:g} units per meter, not {scene.depth_scale:g}"
        return [correction.extend(finding, scene.depth_scale_assumed, depth_scale=depth_scale)]
    if is_plausible_depth(median_depth) and fits_estimate(scene.pose_scale / pose_scale):
        finding = f"the positions have {pose_scale:g} units per meter, not {scene.pose_scale:g}"
        return [correction.extend(finding, correction.overrides.pose_scale is None, pose_scale=pose_scale)]
    ratio = _round_estimate(1 / translation_scale)
    finding = f"the poses are at {ratio:g} times the scale of the depth, so one of the two is not metric"
    return [
        correction.extend(finding, False, pose_scale=_round_estimate(scene.pose_scale / translation_scale)),
        correction.extend(finding, False, depth_scale=_round_estimate(scene.depth_scale * translation_scale)),
    ]


def _find_nearest(scales: tuple[float, ...], estimate: float) -> float:
    return min(scales, key=lambda scale: abs(log(scale / estimate)))


def _compute_depth_deviation(median_depth: float) -> float:
    return abs(log(median_depth / _TYPICAL_DEPTH_METERS))


def _round_estimate(value: float) -> float:
    """Round to two significant digits, or to three if two would add an error above 1%."""
    rounded = float(f"{value:.2g}")
    return rounded if abs(rounded / value - 1) < 0.01 else float(f"{value:.3g}")
