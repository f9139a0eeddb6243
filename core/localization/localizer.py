"""Localization of a query image, with checks against mirroring and against perceptual aliasing."""

from collections.abc import Collection
from dataclasses import replace

from core.errors import InputError
from core.features.preprocessing import resize_to_pixel_count
from core.geometry.camera import Camera
from core.geometry.intrinsics import Intrinsics
from core.geometry.pose_sampling import compute_pose_distances
from core.localization.flow_refinement import FlowMatcher
from core.localization.keyframe_database import KeyframeDatabase
from core.localization.pose_hypotheses import RotatedQuery
from core.localization.pose_verification import LocalizationResult, verify_hypothesis
from core.localization.query_image import QueryImage

# The descriptors tolerate a moderate roll, but not a camera on its side or upside down.
_KEYFRAME_COUNT_BY_QUARTER_TURNS = {0: 4, 1: 1, 3: 1, 2: 1}
_MIN_ALTERNATIVE_DISTANCE_METERS = 0.75  # in pose distance; a nearer pose is the same solution
# Solutions are compared by descriptor support. Flow aligns the edges of a symmetric object from any side.
_MIN_DOMINANCE_RATIO = 1.25


class LocalizationError(InputError):
    """The image has no pose in the scan, or more than one. The message is the reason."""


def localize_image(
    database: KeyframeDatabase, query: QueryImage, excluded_ids: Collection[int] = ()
) -> LocalizationResult:
    """Raise LocalizationError unless exactly one pose explains `query`."""
    color, intrinsics = resize_to_pixel_count(query.color, query.intrinsics)
    working_query = replace(query, color=color, intrinsics=intrinsics)
    for quarter_turns in _KEYFRAME_COUNT_BY_QUARTER_TURNS:
        if solutions := _find_solutions(database, working_query, quarter_turns, excluded_ids):
            break
    # A nearly symmetric object matches a mirrored image from its other side, but less well than the original.
    mirrored_turns = -quarter_turns % 4 if solutions else 0  # Mirroring reverses the direction of rotation.
    mirrored_solutions = _find_solutions(database, _mirror_query(working_query), mirrored_turns, excluded_ids)
    best_support = solutions[0].descriptor_support if solutions else 0
    if mirrored_solutions and mirrored_solutions[0].descriptor_support > best_support:
        raise LocalizationError("it is mirrored, so flip it horizontally first")
    if not solutions:
        raise LocalizationError("it shows another room, or too little of this one")
    if len(solutions) > 1 and best_support < _MIN_DOMINANCE_RATIO * solutions[1].descriptor_support:
        first_id, second_id = (solution.frame_ids[0] for solution in solutions[:2])
        raise LocalizationError(
            f"it is ambiguous, matching both near frame {first_id} and near frame {second_id}"
        )
    return _scale_to_query(solutions[0], query.intrinsics)


def _find_solutions(
    database: KeyframeDatabase, query: QueryImage, quarter_turns: int, excluded_ids: Collection[int]
) -> list[LocalizationResult]:
    """Return the first verified pose and at most one distant alternative, by descending support."""
    matcher, rotated_query = FlowMatcher(query.color), RotatedQuery(database, query, quarter_turns)

    def find_solution(
        ignored_ids: Collection[int], prior_camera: Camera | None = None
    ) -> LocalizationResult | None:
        for hypothesis in rotated_query.generate_hypotheses(
            _KEYFRAME_COUNT_BY_QUARTER_TURNS[quarter_turns], ignored_ids
        ):
            if prior_camera and _is_near(hypothesis.camera, prior_camera):
                continue
            result = verify_hypothesis(hypothesis, matcher, database, query.has_known_intrinsics)
            if result and not (prior_camera and _is_near(result.camera, prior_camera)):
                return result
        return None

    if (solution := find_solution(excluded_ids)) is None:
        return []
    nearby_ids = [
        keyframe.frame_id
        for keyframe in database.keyframes.values()
        if _is_near(keyframe.camera, solution.camera)
    ]
    alternative = find_solution({*excluded_ids, *solution.frame_ids, *nearby_ids}, solution.camera)
    return sorted(filter(None, (solution, alternative)), key=lambda result: -result.descriptor_support)


def _is_near(first: Camera, second: Camera) -> bool:
    distance = compute_pose_distances(first.world_from_camera, second.world_from_camera)
    return bool(distance < _MIN_ALTERNATIVE_DISTANCE_METERS)


def _mirror_query(query: QueryImage) -> QueryImage:
    """Given intrinsics describe the image as it is; assumed ones describe the unmirrored original."""
    intrinsics = query.intrinsics
    if query.has_known_intrinsics:
        intrinsics = replace(intrinsics, cx=intrinsics.width - 1 - intrinsics.cx)
    return replace(query, color=query.color[:, ::-1].copy(), intrinsics=intrinsics)


def _scale_to_query(result: LocalizationResult, intrinsics: Intrinsics) -> LocalizationResult:
    """Convert `result` from the working resolution to that of `intrinsics`."""
    working = result.camera.intrinsics
    scale = intrinsics.width / working.width, intrinsics.height / working.height
    inliers = replace(result.inliers, pixels=(result.inliers.pixels + 0.5) * scale - 0.5)
    if result.focal_length_was_optimized:
        intrinsics = working.resize(intrinsics.width, intrinsics.height)
    return replace(result, camera=result.camera.with_intrinsics(intrinsics), inliers=inliers)
