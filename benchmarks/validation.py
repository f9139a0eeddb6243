"""The cost of scan validation, and its error rates on valid scans and on injected faults.

python -m benchmarks.validation SCENE... [--trials N]
"""

from argparse import ArgumentParser
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.rows import Row, measure_seconds
from core.datasets.calibration_overrides import CalibrationOverrides
from core.datasets.loader import load_scene
from core.datasets.validation.errors import InconsistentScanError
from core.datasets.validation.loader import load_validated_scene
from core.datasets.validation.validator import validate_scene
from core.geometry.camera import Camera
from core.geometry.conventions import PoseConvention
from core.geometry.transforms import axis_angle_to_matrix, compose_pose, normalize_vector
from core.structures.scene import Scene, SkipRegistry

MAX_ADDED_SECONDS = 0.3
SUBSET_SIZES = (4, 4, 4, 4, 2, 3, 6, 12, 25, 40)
RUN_LENGTHS = (1, 2, 3, 8)
POSE_ERRORS = {"67 cm": (0.67, 0), "25 cm": (0.25, 0), "15 degrees": (0, 15), "90 degrees": (0, 90)}
_SCALE_POSITIONS = np.array([[1, 1, 1, 1.3]] * 3 + [[1, 1, 1, 1]])
GLOBAL_FAULTS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "Identity poses": lambda poses: np.broadcast_to(np.eye(4), poses.shape),
    "OpenGL axes": PoseConvention.OPENGL.convert_pose,
    "Robot axes": lambda poses: poses @ PoseConvention.ROBOT.convert_pose(np.eye(4)).T,
    "Inverted poses": np.linalg.inv,
    "Scale error of 30%": lambda poses: poses * _SCALE_POSITIONS,
    "Poses off by one frame": lambda poses: np.roll(poses, 1, axis=0),
}


def measure_rows(scene_path: Path, device: str) -> Iterator[Row]:
    loading_seconds = measure_seconds(lambda: load_scene(scene_path), 5)
    total_seconds = measure_seconds(lambda: load_validated_scene(scene_path), 5)
    yield Row("Time added by validation", total_seconds - loading_seconds, max_value=MAX_ADDED_SECONDS)


def run_validation(scene: Scene, frame_ids: list[int], poses: np.ndarray | None = None) -> set[int] | None:
    """Return the IDs of the frames left out, or None if the scan as a whole is corrected or refused."""
    cameras = {frame_id: scene.cameras[frame_id] for frame_id in frame_ids}
    if poses is not None:
        cameras = {
            key: Camera(cameras[key].intrinsics, pose) for key, pose in zip(cameras, poses, strict=True)
        }
    try:
        result = validate_scene(
            replace(scene, cameras=cameras, skip_registry=SkipRegistry()), CalibrationOverrides()
        )
    except InconsistentScanError:
        return None
    return None if result.correction else set(result.outlier_ids)


def sample_subset(frame_ids: list[int], size: int, rng: np.random.Generator) -> list[int]:
    """Draw from the whole scan, or from a window of it with a probability of 1/3."""
    size = min(size, len(frame_ids))
    if rng.random() < 1 / 3:
        frame_ids = frame_ids[rng.integers(len(frame_ids) - size + 1) :][: 3 * size]
    return sorted(rng.choice(frame_ids, size, replace=False).tolist())


def run_trials(scene: Scene, trial_count: int) -> Iterator[tuple[str, str]]:
    """Yield each trial's condition and outcome."""
    rng, frame_ids = np.random.default_rng(0), scene.frame_ids
    for index in range(trial_count):
        subset = sample_subset(frame_ids, SUBSET_SIZES[index % len(SUBSET_SIZES)], rng)
        yield "Valid subsets", "accepted" if run_validation(scene, subset) == set() else "false alarm"
    poses = np.array([scene.cameras[frame_id].world_from_camera for frame_id in frame_ids])
    for name, inject_fault in GLOBAL_FAULTS.items():
        yield name, "detected" if run_validation(scene, frame_ids, inject_fault(poses)) is None else "missed"
    for name, (meters, degrees) in POSE_ERRORS.items():
        for length in (length for length in RUN_LENGTHS * 2 if 4 * length <= len(frame_ids)):
            start, direction = rng.integers(len(frame_ids) - length + 1), normalize_vector(rng.normal(size=3))
            run, faulty_poses = slice(start, start + length), poses.copy()
            faulty_poses[run] @= compose_pose(
                axis_angle_to_matrix(direction, np.radians(degrees)), meters * direction
            )
            actual, expected = run_validation(scene, frame_ids, faulty_poses), set(frame_ids[run])
            outcome = (
                "valid frames lost"
                if actual is None or actual - expected
                else "exact"
                if actual == expected
                else "missed"
            )
            yield f"A run off by {name}", outcome


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("scenes", nargs="+", type=Path, help="scans with valid poses")
    parser.add_argument("--trials", type=int, default=300, help="random subsets of each scan")
    args = parser.parse_args()
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for path in args.scenes:
        scene = load_scene(path)
        for condition, outcome in run_trials(
            replace(scene, decode_frame=cache(scene.decode_frame)), args.trials
        ):
            counts[condition][outcome] += 1
    print("| Condition | Outcomes |\n|---|---|")
    for condition, outcomes in counts.items():
        summary = ", ".join(f"{count} {outcome}" for outcome, count in outcomes.most_common())
        print(f"| {condition} | {summary} |")


if __name__ == "__main__":
    main()
