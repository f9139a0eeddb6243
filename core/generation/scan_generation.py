"""Planning, completion and export of one scan's views."""

from __future__ import annotations

from collections.abc import Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from core.export.exporter import ExportOptions, ViewMetadata, export_views
from core.export.output_directory import ExportExistsError, check_output_directory
from core.geometry.camera import Camera
from core.io.digests import compute_file_digest, compute_scene_fingerprint
from core.io.manifest import read_manifest
from core.io.view_store import ViewStore
from core.planning.camera_editing import get_default_view_intrinsics
from core.planning.view_planning import NoViewError, ViewPlan, ViewPlanningSettings, plan_views
from core.progress import ProgressEvent, map_progress
from core.project.quantization import quantize_view
from core.reconstruction.point_cloud_lod import reconstruct_point_cloud
from core.reconstruction.room_frame import RoomFrame
from core.structures.point_cloud import PointCloud
from core.structures.scene import Scene
from core.synthesis.chunking import find_nearest_cameras
from core.synthesis.config import CompletionSettings
from core.synthesis.loader import create_engine
from core.synthesis.types import CompletionRequest, ViewRequest

# Completion can overrule measured pixels, so later rounds replace the views that fall below the minimum.
MAX_ROUND_COUNT = 4
MAX_GUIDE_COUNT = 16
PREVIEW_PIXEL_COUNT = 320 * 240
# The fraction of a scan's duration at which each stage ends.
RECONSTRUCTION_END, PLANNING_END, COMPLETION_END = 0.1, 0.35, 0.95


@dataclass(frozen=True)
class ScanSummary:
    view_count: int
    shortfall_message: str  # empty if all requested views were generated
    was_reused: bool  # An earlier run had finished this scan with the same settings.


def generate_scan_views(
    scene: Scene,
    directory: Path,
    planning: ViewPlanningSettings,
    settings: CompletionSettings,
    options: ExportOptions,
) -> Generator[ProgressEvent[str], None, ScanSummary]:
    """Export planned views of `scene`, unless `directory` already holds them. Event values are warnings."""
    parameters = _describe_parameters(scene, planning, settings, options)
    manifest = read_manifest(directory)
    if manifest and (record := manifest.get("generation")):
        is_intact = all((directory / name).exists() for name in manifest["files"])
        if is_intact and record["parameters"] == parameters:
            return ScanSummary(len(manifest["views"]), record["shortfall"], was_reused=True)
    try:
        check_output_directory(directory, scene, options.overwrite)
    except ExportExistsError:
        raise ExportExistsError(
            f"{directory} contains an export of another scan or with other settings, or has lost files"
        ) from None

    cloud, room = yield from _reconstruct_room(scene)
    with closing(ViewStore(directory.parent)) as store:
        plan, reference_ids = yield from _complete_planned_views(
            scene, cloud, room, planning, settings, store
        )
        views = (
            (store.read_view(key), ViewMetadata(f"camera {index}", settings, reference_ids[key]))
            for index, key in enumerate(sorted(reference_ids))
        )
        options = replace(
            options,
            room_frame=room,
            generation={"parameters": parameters, "shortfall": plan.shortfall_message},
        )
        events = export_views(views, len(reference_ids), directory, scene, options)
        yield from map_progress(events, COMPLETION_END, 1, keep_values=True)
    return ScanSummary(len(reference_ids), plan.shortfall_message, was_reused=False)


def _reconstruct_room(scene: Scene) -> Generator[ProgressEvent[str], None, tuple[PointCloud, RoomFrame]]:
    lod = yield from map_progress(reconstruct_point_cloud(scene), 0, RECONSTRUCTION_END)
    return lod.sparse, RoomFrame.from_point_cloud(lod.sparse, lod.up)


def _complete_planned_views(
    scene: Scene,
    cloud: PointCloud,
    room: RoomFrame,
    planning: ViewPlanningSettings,
    settings: CompletionSettings,
    store: ViewStore,
) -> Generator[ProgressEvent[str], None, tuple[ViewPlan, dict[int, tuple[int, ...]]]]:
    """Write the qualifying views to `store`. Return their plan, and their reference IDs by store key."""
    engine = create_engine(scene)

    def measure_fraction(camera: Camera) -> float:
        preview_camera = camera.with_intrinsics(camera.intrinsics.limit_pixel_count(PREVIEW_PIXEL_COUNT))
        return engine.render_preview(preview_camera, settings).measured_fraction

    cameras: list[Camera] = []
    reference_ids: dict[int, tuple[int, ...]] = {}
    rejection_summary = ""
    for round_index in range(MAX_ROUND_COUNT):
        round_planning = replace(planning, count=planning.count - len(reference_ids))
        start, middle = (
            (COMPLETION_END, COMPLETION_END) if round_index else (RECONSTRUCTION_END, PLANNING_END)
        )
        try:
            plan = yield from map_progress(
                plan_views(scene, cloud, room, round_planning, cameras, measure_fraction), start, middle
            )
        except NoViewError:
            if not cameras:
                raise
            break
        rejection_summary = plan.rejection_summary
        guides = _load_guides(store, cameras, reference_ids, plan.cameras)
        request = CompletionRequest((*map(ViewRequest, plan.cameras), *guides), settings)
        with closing(engine.complete(request)) as events:
            for event in events:
                for result in event.results:
                    if (
                        result.is_final
                        and result.completed.measured_fraction >= planning.min_measured_fraction
                    ):
                        store.write_view(len(cameras) + result.index, quantize_view(result.completed))
                        reference_ids[len(cameras) + result.index] = result.reference_ids
                yield ProgressEvent(
                    middle + (COMPLETION_END - middle) * event.fraction, message=event.stage.value
                )
        cameras += plan.cameras
        if len(reference_ids) == planning.count or plan.shortfall_message:
            break

    if discarded_count := len(cameras) - len(reference_ids):
        rejection_summary += (
            f" Under {planning.min_measured_fraction:.0%} measured after completion: {discarded_count}."
        )
    if not reference_ids:
        raise NoViewError(f"No view qualifies. {rejection_summary}")
    return ViewPlan(
        tuple(cameras[key] for key in sorted(reference_ids)), rejection_summary, planning.count
    ), reference_ids


def _load_guides(
    store: ViewStore,
    cameras: Sequence[Camera],
    reference_ids: Mapping[int, tuple[int, ...]],
    targets: Sequence[Camera],
) -> list[ViewRequest]:
    """Return the stored views nearest to `targets` as fixed views, so that replacements agree with them."""
    keys = sorted(reference_ids)
    nearest_keys = [
        keys[index]
        for index in find_nearest_cameras([cameras[key] for key in keys], targets, MAX_GUIDE_COUNT)
    ]
    return [
        ViewRequest(cameras[key], fixed_view=store.read_view(key), fixed_reference_ids=reference_ids[key])
        for key in nearest_keys
    ]


def _describe_parameters(
    scene: Scene, planning: ViewPlanningSettings, settings: CompletionSettings, options: ExportOptions
) -> dict[str, Any]:
    """Return, as stored JSON, the inputs that determine the export. The device is not one of them."""
    intrinsics = planning.intrinsics or get_default_view_intrinsics(scene)
    return {
        "scene_fingerprint": compute_scene_fingerprint(scene),
        "count": planning.count,
        "height": planning.height,
        "pitch": planning.pitch,
        "intrinsics": [
            intrinsics.width,
            intrinsics.height,
            intrinsics.fx,
            intrinsics.fy,
            intrinsics.cx,
            intrinsics.cy,
        ],
        "seed": planning.seed,
        "min_measured": planning.min_measured_fraction,
        "min_spacing": planning.min_spacing,
        "preset": settings.preset,
        "references": settings.references
        if isinstance(settings.references, str)
        else list(settings.references),
        "excluded": sorted(settings.excluded),
        "weights_digest": settings.weights and compute_file_digest(settings.weights),
        "formats": sorted(set(options.formats)),
    }
