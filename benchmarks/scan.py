"""Opening a long scan as the window does, compared with ScanNet's exporter and Open3D."""

import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.isolation import call_in_new_process, get_peak_gigabytes
from benchmarks.long_scan import DEPTH_SIZE, decode_frames, synthesize_records, write_sens
from benchmarks.rows import Row, measure_first_call
from core.datasets.loader import load_scene
from core.datasets.validation.loader import load_validated_scene
from core.reconstruction.point_cloud_lod import reconstruct_point_cloud

SHORT_FRAME_COUNT, LONG_FRAME_COUNT = 500, 5000
BASELINE_STRIDE = 10
COVERAGE_RADIUS_METERS = 0.05


@dataclass(frozen=True)
class LoadingMeasurement:
    first_points_seconds: float
    total_seconds: float
    peak_gigabytes: float
    positions: np.ndarray
    voxel_size: float


def measure_rows(scene_path: Path, device: str) -> Iterator[Row]:
    source, length_ratio = load_scene(scene_path), LONG_FRAME_COUNT // SHORT_FRAME_COUNT
    with TemporaryDirectory() as directory:
        records = synthesize_records(source, SHORT_FRAME_COUNT)
        short_measurement = call_in_new_process(
            measure_loading, write_sens(Path(directory, "short.sens"), source, records, 1)
        )
        path = write_sens(Path(directory, "long.sens"), source, records, length_ratio)
        long_measurement = call_in_new_process(measure_loading, path)

        decoding_seconds = measure_first_call(lambda: deque(decode_frames(path), maxlen=0))
        label = f"{LONG_FRAME_COUNT:,} frames, {path.stat().st_size / 1e9:.1f} GB: first points"
        yield Row(
            label,
            long_measurement.first_points_seconds,
            "s",
            "decoding every frame",
            decoding_seconds,
            min_speedup=100,
        )

        open3d_seconds, uncovered_fraction = call_in_new_process(measure_open3d_cloud, path, long_measurement)
    yield Row(
        "Whole cloud",
        long_measurement.total_seconds,
        "s",
        "Open3D, every 10th frame",
        open3d_seconds,
        min_speedup=2,
    )
    label = f"Open3D's points with no reconstructed point in {100 * COVERAGE_RADIUS_METERS:.0f} cm"
    yield Row(label, 100 * uncovered_fraction, "%", max_value=1)
    yield Row("Peak memory", long_measurement.peak_gigabytes, "GB", max_value=2)
    growth_factors = {
        "first points": long_measurement.first_points_seconds / short_measurement.first_points_seconds,
        "whole cloud": long_measurement.total_seconds / short_measurement.total_seconds,
        "memory": long_measurement.peak_gigabytes / short_measurement.peak_gigabytes,
    }
    for name, factor in growth_factors.items():
        yield Row(f"Growth from {SHORT_FRAME_COUNT} frames: {name}", factor, "x", max_value=length_ratio)


def measure_loading(path: Path) -> LoadingMeasurement:
    start_time, elapsed_seconds = time.perf_counter(), []
    for event in reconstruct_point_cloud(load_validated_scene(path)):
        if event.value:
            elapsed_seconds.append(time.perf_counter() - start_time)
            cloud = event.value.fine
    return LoadingMeasurement(
        elapsed_seconds[0], elapsed_seconds[-1], get_peak_gigabytes(), cloud.positions, cloud.spacing
    )


def measure_open3d_cloud(path: Path, measurement: LoadingMeasurement) -> tuple[float, float]:
    """Return Open3D's seconds at the same voxel size, and the fraction of its points that are not covered."""
    import cv2
    import open3d

    geometry, matrix = open3d.geometry, load_scene(path).default_intrinsics.resize(*DEPTH_SIZE).matrix
    intrinsics = open3d.camera.PinholeCameraIntrinsic(*DEPTH_SIZE, matrix)
    start_time, cloud = time.perf_counter(), geometry.PointCloud()
    for pose, color, depth in decode_frames(path, BASELINE_STRIDE):
        images = geometry.Image(cv2.resize(color, DEPTH_SIZE)), geometry.Image(depth)
        frame = geometry.RGBDImage.create_from_color_and_depth(*images, 1000, 30, False)
        points = geometry.PointCloud.create_from_rgbd_image(frame, intrinsics, np.linalg.inv(pose))
        cloud += points.voxel_down_sample(measurement.voxel_size)
    cloud = cloud.voxel_down_sample(measurement.voxel_size)
    elapsed_seconds = time.perf_counter() - start_time

    measured_cloud = geometry.PointCloud(open3d.utility.Vector3dVector(measurement.positions.astype(float)))
    distances = np.asarray(cloud.uniform_down_sample(10).compute_point_cloud_distance(measured_cloud))
    return elapsed_seconds, float((distances > COVERAGE_RADIUS_METERS).mean())
