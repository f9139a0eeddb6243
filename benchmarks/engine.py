"""The warm engine beside Open3D and OpenCV. On a GPU, also beside its own limits."""

import collections
import functools
import importlib.util
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from benchmarks.cases import create_paper_case, restrict_scene
from benchmarks.operation_counts import count_operations
from benchmarks.rows import Row, measure_seconds
from core.datasets.loader import load_scene
from core.geometry.camera import Camera
from core.runtime.device import select_device
from core.structures.scene import Scene
from core.synthesis.config import CompletionSettings
from core.synthesis.engine import Engine
from core.synthesis.loader import create_engine
from core.synthesis.types import CompletionRequest, Stage, ViewRequest, collect_views


def measure_rows(scene_path: Path, device: str) -> Iterator[Row]:
    scene = load_scene(scene_path)
    engine, (reference_ids, cameras) = create_engine(scene), create_paper_case(scene)
    settings = CompletionSettings(references=reference_ids, device=device)
    request = CompletionRequest.from_cameras(cameras, settings)

    def measure_preset(preset: str, repeat_count: int = 5) -> float:
        preset_request = replace(request, settings=replace(settings, preset=preset))
        return measure_seconds(lambda: collect_views(engine.complete(preset_request)), repeat_count)

    dragging_ms, resting_ms = (
        measure_milliseconds_per_view(
            functools.partial(engine.render_preview, settings=settings, coarse=coarse), cameras
        )
        for coarse in (True, False)
    )
    draft_seconds, standard_seconds = measure_preset("draft"), measure_preset("standard")
    torch_device = select_device(device)
    if torch_device.type == "cuda":
        yield Row("Partial view at rest, on the GPU", resting_ms, "ms", max_value=2)
        yield Row("`standard`, 8 views, warm, on the GPU", standard_seconds, max_value=0.15)
        yield Row("`paper`, 8 views, warm, on the GPU", measure_preset("paper", 1), max_value=2)

    if importlib.util.find_spec("open3d"):  # Most GPU servers lack it.
        projection_ms, points_seconds, fusion_seconds = measure_open3d(
            restrict_scene(scene, reference_ids), cameras
        )
        yield Row(
            "Partial view while dragging, 320x240", dragging_ms, "ms", "Open3D projection", projection_ms, 2
        )
        yield Row("Partial view at rest, 320x240", resting_ms, "ms", "Open3D projection", projection_ms, 2)
        yield Row(
            "`draft`, 8 views, warm", draft_seconds, "s", "Open3D points, inpainted", points_seconds, 1.5
        )
        yield Row(
            "`standard`, 8 views, warm",
            standard_seconds,
            "s",
            "Open3D fusion, inpainted",
            fusion_seconds,
            1.5,
        )

    for stage, stage_seconds in measure_stages(engine, request).items():
        yield Row(f"  {stage.value}", 1000 * stage_seconds, "ms")
    moved_seconds = measure_moved_camera(engine, request)
    yield Row(
        "Completing again after moving 1 of 8 cameras",
        moved_seconds,
        "s",
        "Completing all 8",
        standard_seconds,
        4,
    )

    for label, work in (
        ("A partial view", lambda: engine.render_preview(cameras[0], settings)),
        ("`standard`, 8 views", lambda: collect_views(engine.complete(request))),
    ):
        counts = count_operations(work, torch_device)
        yield Row(f"{label}: kernel launches", counts.launch_count, "")
        yield Row(f"{label}: synchronizations", counts.synchronization_count, "")


def measure_milliseconds_per_view(render: Callable[[Camera], object], cameras: Sequence[Camera]) -> float:
    return 1000 * measure_seconds(lambda: list(map(render, cameras)), 7) / len(cameras)


def measure_open3d(scene: Scene, cameras: Sequence[Camera]) -> tuple[float, float, float]:
    """Return milliseconds per projection, then seconds for the points method and for the fusion method."""
    from core.evaluation import open3d_methods

    scene = replace(scene, decode_frame=functools.cache(scene.decode_frame))  # Warm, like the engine.
    cloud = open3d_methods.create_point_cloud(list(map(scene.read_frame, scene.frame_ids)))
    return (
        measure_milliseconds_per_view(functools.partial(open3d_methods.project_point_cloud, cloud), cameras),
        measure_seconds(lambda: open3d_methods.complete_by_projection(scene, cameras), 5),
        measure_seconds(lambda: open3d_methods.complete_by_fusion(scene, cameras), 1),
    )


def measure_stages(engine: Engine, request: CompletionRequest, repeat_count: int = 5) -> dict[Stage, float]:
    """Return each stage's mean duration: the time before each of its events."""
    durations: dict[Stage, float] = collections.defaultdict(float)
    for _ in range(repeat_count):
        start_time = time.perf_counter()
        for event in engine.complete(request):
            durations[event.stage] += (time.perf_counter() - start_time) / repeat_count
            start_time = time.perf_counter()
    del durations[Stage.DONE]
    return durations


def measure_moved_camera(engine: Engine, request: CompletionRequest) -> float:
    """Return the median time to complete one camera, moved by 10 cm, with the other views fixed."""
    durations = []
    for index, view_request in enumerate(request.views):
        # New views each time, so that the engine has prepared none of them as a reference.
        views = [
            ViewRequest(view.camera, fixed_view=view) for view in collect_views(engine.complete(request))
        ]
        pose = view_request.camera.world_from_camera.copy()
        pose[:3, 3] += 0.1 * pose[:3, 0]
        views[index] = ViewRequest(Camera(view_request.camera.intrinsics, pose))
        start_time = time.perf_counter()
        collect_views(engine.complete(replace(request, views=tuple(views))))
        durations.append(time.perf_counter() - start_time)
    return statistics.median(durations)
