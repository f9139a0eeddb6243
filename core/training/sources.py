"""Sources of training examples: posed scans, unposed RGB-D frames and procedural rooms."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import torch

from core.geometry.camera import Camera
from core.geometry.intrinsics import Intrinsics
from core.geometry.transforms import axis_angle_to_matrix, compose_pose, look_at
from core.image.resampling import resample_to_intrinsics
from core.procedural.room import ProceduralRoom
from core.procedural.room_generator import generate_room
from core.rendering.partial_view import render_partial_view
from core.rendering.reference_set import ReferenceSet
from core.rendering.reference_view import ReferenceView, prepare_reference
from core.structures.scene import RGBDFrame, Scene
from core.training.sensor_noise import add_grain, perturb_pose, simulate_scan

WIDTH, HEIGHT = 320, 240
SCAN_TARGET_COUNT = 12
ROOM_HANDHELD_FRAME_COUNT = 10
ROOM_FAR_FRAME_COUNT = 3
ROOM_EXAMPLE_COUNT = 4
ROOM_TARGET_COUNT = 6  # of each example
CROP_COUNT = 3  # targets cut from one unposed frame


@dataclass(frozen=True)
class Example:
    """References to render from, and frames to predict."""

    references: list[ReferenceView]
    targets: list[RGBDFrame]


def sample_scan(scene: Scene, rng: np.random.Generator) -> Iterator[Example]:
    """As in the paper: up to eight random references, and other frames of the scan as targets."""
    frame_ids = rng.permutation(list(scene.cameras)).tolist()
    count = min(int(rng.choice([4, 8])), len(frame_ids) // 2)
    references, targets = (
        [frame for frame_id in subset if (frame := scene.read_frame(frame_id, 640))]
        for subset in (frame_ids[:count], frame_ids[count : count + SCAN_TARGET_COUNT])
    )
    yield Example([prepare_reference(frame) for frame in references], targets)


def sample_unposed_frame(frame: RGBDFrame, rng: np.random.Generator) -> Iterator[Example]:
    """The references are reprojections of `frame` into nearby cameras; the targets are crops of it."""
    intrinsics = frame.depth_camera.intrinsics
    large = intrinsics.resize(2 * WIDTH, round(2 * WIDTH * intrinsics.height / intrinsics.width))
    color = cv2.resize(frame.color, (large.width, large.height), interpolation=cv2.INTER_LANCZOS4)
    enlarged = RGBDFrame(color, frame.color_camera.with_intrinsics(large), frame.depth, frame.depth_camera)
    source = ReferenceSet([prepare_reference(enlarged)], torch.device("cpu"))

    distance, error_level = float(np.median(frame.depth[frame.depth > 0])), rng.uniform(0, 0.8) ** 2
    references = []
    for _ in range(rng.choice([1, 1, 2, 2, 3])):
        position = distance * rng.normal(0, (0.22, 0.1, 0.18)) * rng.uniform(0.3, 1.3)
        pose = look_at(position, distance * rng.normal((0, 0, 1), (0.25, 0.18, 0)), up=(0, -1, 0))
        camera = Camera(large.scale(0.5), frame.depth_camera.world_from_camera @ _add_roll(pose, rng))
        view = render_partial_view(source, camera)
        rendered = RGBDFrame(
            (view.color.permute(1, 2, 0) * 255).round().clamp(0, 255).byte().numpy(),
            camera,
            (view.depth * view.measured_mask)[0].numpy(),
            camera,
            cv2.dilate((view.color_mask[0] == 0).byte().numpy(), np.ones((3, 3), np.uint8)) > 0,
        )
        references.append(prepare_reference(simulate_scan(rendered, error_level, rng)))
    yield Example(references, [_crop_frame(enlarged, rng) for _ in range(CROP_COUNT)])


def sample_procedural_room(images: Sequence[np.ndarray], rng: np.random.Generator) -> Iterator[Example]:
    """Crops of `images` decorate the room. A frame is a reference in some examples, a target in others."""
    room = generate_room(rng, images)
    focal_length = rng.uniform(240, 310) if rng.random() < 0.8 else rng.uniform(160, 380)
    intrinsics = Intrinsics.from_focal_length(WIDTH, HEIGHT, focal_length)
    spread, blur_sigma, grain_sigma = rng.uniform(0.5, 1.5), rng.uniform(0.2, 0.8), rng.uniform(0, 2)

    def render_frame(camera: Camera) -> RGBDFrame:
        color, depth = room.render(camera)
        color = add_grain(cv2.GaussianBlur(color, (0, 0), blur_sigma), grain_sigma, rng)
        return RGBDFrame(color, camera, depth, camera)

    cameras = [room.sample_camera(rng, intrinsics)]
    while len(cameras) < ROOM_HANDHELD_FRAME_COUNT:
        anchor = cameras[rng.integers(len(cameras))]
        is_independent = rng.random() < 0.2
        cameras.append(
            room.sample_camera(rng, intrinsics)
            if is_independent
            else _sample_nearby_camera(anchor, room, spread, rng)
        )
    frames = [render_frame(camera) for camera in cameras]
    error_level = rng.uniform(0, 1.6)
    references = [prepare_reference(simulate_scan(frame, error_level, rng)) for frame in frames]
    frames += [render_frame(_sample_far_camera(frame, room, rng)) for frame in frames[:ROOM_FAR_FRAME_COUNT]]

    for _ in range(ROOM_EXAMPLE_COUNT):
        chosen = rng.permutation(len(references))[: rng.choice([2, 3, 4, 4, 4, 5, 7, 8])].tolist()
        targets = []
        for index in rng.permutation(np.setdiff1d(range(len(frames)), chosen))[:ROOM_TARGET_COUNT]:
            frame, camera = frames[index], frames[index].depth_camera
            if np.median(frame.depth) > 0.5:
                # The target shares the nearest reference's pose error, so that most rendered pixels align.
                nearest = max(
                    chosen,
                    key=lambda other: (
                        cameras[other].forward @ camera.forward
                        - 0.3 * np.linalg.norm(cameras[other].position - camera.position)
                    ),
                )
                drift = references[nearest].camera.world_from_camera @ cameras[nearest].camera_from_world
                camera = perturb_pose(
                    Camera(intrinsics, drift @ camera.world_from_camera), 0.15 * error_level, rng
                )
                targets.append(RGBDFrame(frame.color, camera, frame.depth, camera))
        yield Example([references[index] for index in chosen], targets)


def _crop_frame(frame: RGBDFrame, rng: np.random.Generator) -> RGBDFrame:
    source = frame.color_camera.intrinsics
    width = round(min(source.width, source.height * WIDTH / HEIGHT) * rng.uniform(0.68, 1))
    height = min(round(width * HEIGHT / WIDTH), source.height)
    left, top = int(rng.integers(source.width - width + 1)), int(rng.integers(source.height - height + 1))
    intrinsics = Intrinsics(width, height, source.fx, source.fy, source.cx - left, source.cy - top)
    camera = frame.color_camera.with_intrinsics(intrinsics.resize(WIDTH, HEIGHT))
    color = cv2.resize(frame.color[top : top + height, left : left + width], (WIDTH, HEIGHT))
    return RGBDFrame(
        color,
        camera,
        resample_to_intrinsics(frame.depth, frame.depth_camera.intrinsics, camera.intrinsics),
        camera,
    )


def _add_roll(pose: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return pose @ compose_pose(axis_angle_to_matrix((0, 0, 1), rng.normal(0, 0.1)), (0, 0, 0))


def _sample_nearby_camera(
    camera: Camera, room: ProceduralRoom, spread: float, rng: np.random.Generator
) -> Camera:
    """Return a plausible handheld pose near `camera`."""
    spread *= rng.uniform(0.3, 1.2)
    positions = camera.position + spread * rng.normal(0, (0.6, 0.6, 0.2), (30, 3))
    position = next(filter(room.is_free_space, positions), camera.position)
    target = camera.position + rng.uniform(1.5, 3) * camera.forward + spread * rng.normal(0, (0.6, 0.6, 0.3))
    return Camera(camera.intrinsics, _add_roll(look_at(position, target), rng))


def _sample_far_camera(frame: RGBDFrame, room: ProceduralRoom, rng: np.random.Generator) -> Camera:
    """Return a camera at robot height or orbiting, aimed at the center of `frame`."""
    camera = frame.depth_camera
    distance = np.median(frame.depth[HEIGHT // 4 : -HEIGHT // 4, WIDTH // 4 : -WIDTH // 4])
    target = camera.position + distance * camera.forward + rng.normal(0, 0.25, 3)
    for position in camera.position + rng.normal(0, 1.1, (30, 3)):
        position[2] = rng.uniform(0.25, 0.8) if rng.random() < 0.5 else rng.uniform(0.8, 2.2)
        if room.is_free_space(position) and np.linalg.norm((position - target)[:2]) > 0.8:
            if rng.random() < 0.35:
                target[2] = position[2] + rng.normal(0, 0.15)
            return Camera(camera.intrinsics, look_at(position, target))
    return _sample_nearby_camera(camera, room, 1.5, rng)
