"""Localize each case's target frames from its references alone, and compare with SIFT + PnP.

python -m benchmarks.localization SCENE... [--random-frames N] [--other-rooms DIR] [--no-baseline]
"""

import json
import time
from argparse import ArgumentParser
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from benchmarks.recognition import load_single_thread_network
from benchmarks.sift_localizer import SiftLocalizer
from core.datasets.loader import load_scene
from core.geometry.camera import Camera
from core.localization.descriptor_cache import DescriptorCache, get_cache_directory
from core.localization.keyframe_database import KeyframeDatabase, build_keyframe_database
from core.localization.localizer import LocalizationError, localize_image
from core.localization.query_image import QueryImage, read_query_image
from core.progress import run_to_completion
from core.structures.scene import Scene

MAX_ERROR_METERS, MAX_ERROR_DEGREES = 0.1, 5.0
ZOOM_FACTORS = (1.07, 1.25)  # The methods are not told of these.
OTHER_ROOM_IMAGES_PER_SCENE = 25
OUTCOMES = ("correct", "refused", "wrong")


@dataclass(frozen=True)
class Trial:
    outcome: str
    cpu_seconds: float
    unexpected_in: str | None  # the scene's name, unless the outcome is the expected one


def localize_camera(database: KeyframeDatabase, query: QueryImage) -> Camera | None:
    try:
        return localize_image(database, query).camera
    except LocalizationError:
        return None


def classify_outcome(actual: Camera | None, expected: Camera | None) -> str:
    if actual is None or expected is None:
        return "wrong" if actual else "refused"
    error = expected.camera_from_world @ actual.world_from_camera
    error_degrees = np.degrees(np.linalg.norm(cv2.Rodrigues(error[:3, :3])[0]))
    is_correct = np.linalg.norm(error[:3, 3]) <= MAX_ERROR_METERS and error_degrees <= MAX_ERROR_DEGREES
    return "correct" if is_correct else "wrong"


def generate_queries(
    scene: Scene, case: dict, random_frame_count: int, other_room_paths: list[Path]
) -> Iterator[tuple[str, QueryImage, Camera | None]]:
    """Yield the condition, the query, and its true camera or None if it must be refused."""
    ids_by_condition = {case["kind"]: case["targets"]}
    if case["kind"] == "sparse":
        unused_ids = sorted(set(scene.frame_ids) - {*case["references"], *case["targets"]})
        ids_by_condition["sparse, random frames"] = (
            np.random.default_rng(0).permutation(unused_ids)[:random_frame_count].tolist()
        )
    elif case["kind"] == "dense":
        yield from (("other rooms", read_query_image(path, scene), None) for path in other_room_paths)
    for condition, frame_ids in ids_by_condition.items():
        for frame in filter(None, map(scene.read_frame, frame_ids)):
            intrinsics = frame.color_camera.intrinsics
            yield condition, QueryImage(frame.color, intrinsics), frame.color_camera
            if condition != "dense":
                continue
            yield "dense, mirrored", QueryImage(frame.color[:, ::-1].copy(), intrinsics), None
            for factor in ZOOM_FACTORS:
                transform = cv2.getRotationMatrix2D((intrinsics.cx, intrinsics.cy), 0, factor)
                zoomed = cv2.warpAffine(frame.color, transform, (intrinsics.width, intrinsics.height))
                yield f"dense, zoomed {factor}x", QueryImage(zoomed, intrinsics), frame.color_camera


def print_table(trials_by_row: dict[tuple[str, str], list[Trial]]) -> None:
    print(
        "| Images | Method | Correct | Refused | Wrong | Median ms | Mean ms | Failures |\n"
        + "|---" * 8
        + "|"
    )
    for (condition, method_name), trials in sorted(trials_by_row.items()):
        counts = [sum(trial.outcome == outcome for trial in trials) for outcome in OUTCOMES]
        milliseconds = [1000 * trial.cpu_seconds for trial in trials]
        failures = Counter(trial.unexpected_in for trial in trials if trial.unexpected_in)
        cells = (
            f"{condition} ({len(trials)})",
            method_name,
            *counts,
            round(np.median(milliseconds)),
            round(np.mean(milliseconds)),
            ", ".join(f"{scene_name} {count}" for scene_name, count in failures.items()),
        )
        print("", *cells, "", sep=" | ")


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("scenes", nargs="+", type=Path, help="directories that contain a cases.json")
    parser.add_argument("--random-frames", type=int, default=0, help="additional queries in each sparse case")
    parser.add_argument("--other-rooms", type=Path, help="a directory of JPEG images of other rooms")
    parser.add_argument("--no-baseline", action="store_true", help="skip SIFT + PnP")
    args = parser.parse_args()
    network, cache = load_single_thread_network(), DescriptorCache(get_cache_directory())
    image_paths = sorted(args.other_rooms.glob("*.jpg")) if args.other_rooms else []
    stride = max(1, len(image_paths) // OTHER_ROOM_IMAGES_PER_SCENE)
    trials_by_row = defaultdict(list)
    for scene_index, path in enumerate(args.scenes):
        scene, other_room_paths = (
            load_scene(path),
            image_paths[scene_index::stride][:OTHER_ROOM_IMAGES_PER_SCENE],
        )
        for case in json.loads((path / "cases.json").read_text()):
            references = replace(
                scene, cameras={frame_id: scene.cameras[frame_id] for frame_id in case["references"]}
            )
            database = run_to_completion(build_keyframe_database(references, network, cache))
            methods = {"PerspectiveNet": partial(localize_camera, database)}
            if not args.no_baseline:
                methods["SIFT + PnP"] = SiftLocalizer(references).localize_image
            for condition, query, expected in generate_queries(
                scene, case, args.random_frames, other_room_paths
            ):
                for method_name, localize in methods.items():
                    start_time = time.process_time()
                    outcome = classify_outcome(localize(query), expected)
                    is_expected = outcome == ("correct" if expected else "refused")
                    trial = Trial(
                        outcome, time.process_time() - start_time, None if is_expected else scene.name
                    )
                    trials_by_row[condition, method_name].append(trial)
    print_table(trials_by_row)


if __name__ == "__main__":
    main()
