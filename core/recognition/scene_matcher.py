"""Localization, pose recovery and recognition as cancelable jobs, for the window and the command line."""

from __future__ import annotations

from collections.abc import Collection, Generator
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from core.errors import InputError
from core.features.preprocessing import WORKING_WIDTH, resize_to_pixel_count
from core.localization.descriptor_cache import DescriptorCache, get_cache_directory
from core.localization.keyframe_database import KeyframeDatabase, build_keyframe_database
from core.localization.localizer import LocalizationError, localize_image
from core.localization.pose_verification import LocalizationResult
from core.localization.query_image import QueryImage
from core.models.pretrained_weights import RESNET18
from core.models.resnet18 import REQUIRED_FILES, ResNet18
from core.progress import ProgressEvent
from core.recognition.classifier import classify_sampled_regions
from core.recognition.object_search import ObjectObservation, extract_object_points, find_object_observations
from core.recognition.region_proposals import expand_box, get_image_bounds
from core.runtime.device import select_device
from core.structures.scene import RGBDFrame, Scene

if TYPE_CHECKING:
    from jaxtyping import Float, UInt8

TOP_LABEL_COUNT = 5
CONTEXT_FRACTION = 0.1  # A box is expanded by this fraction of its distance to the image bounds.
THUMBNAIL_PIXEL_COUNT = 160 * 120

type MatchingJob[Result] = Generator[ProgressEvent, None, Result]


@dataclass(frozen=True, eq=False)
class RecognitionResult:
    labels: list[tuple[str, float]]  # with their probabilities, in descending order
    points: Float[np.ndarray, "n 3"]  # on the object's surface; empty if the box has no depth
    observations: list[ObjectObservation]


@dataclass(frozen=True, eq=False)
class RecoveredFrame:
    frame_id: int
    world_from_camera: Float[np.ndarray, "4 4"]
    inlier_count: int
    inlier_ratio: float
    thumbnail: UInt8[np.ndarray, "height width 3"]


class SceneMatcher:
    """Loads the network and the keyframe database on first use. Not thread-safe.

    `recovery_hint` tells the user how to select a `network_directory` if the download fails.
    """

    def __init__(self, scene: Scene, network_directory: Path | None, device: str, recovery_hint: str) -> None:
        self._scene, self._network_directory, self._device = scene, network_directory, device
        self._recovery_hint = f"put {REQUIRED_FILES} in a directory and {recovery_hint}"
        self._network: ResNet18 | None = None
        self._database: KeyframeDatabase | None = None

    def localize_image(
        self, query: QueryImage, excluded_ids: Collection[int] = ()
    ) -> MatchingJob[LocalizationResult]:
        database = yield from self.load_database()
        yield ProgressEvent(1.0, message="Localizing")
        try:
            return localize_image(database, query, excluded_ids)
        except LocalizationError as error:
            raise InputError(f"{query.name} cannot be localized in {self._scene.name}: {error}") from error

    def recover_poses(
        self, lost_frames: Scene, excluded_ids: Collection[int] = ()
    ) -> MatchingJob[list[RecoveredFrame]]:
        """Return the frames of `lost_frames` that can be localized. Their stored poses are ignored."""
        database = yield from self.load_database()
        frame_ids, recovered_frames = lost_frames.frame_ids, []
        for index, frame_id in enumerate(frame_ids):
            yield ProgressEvent(index / len(frame_ids), message="Localizing lost frames")
            if (frame := lost_frames.read_frame(frame_id, WORKING_WIDTH)) is None:
                continue
            query = QueryImage(frame.color, frame.color_camera.intrinsics, has_known_intrinsics=True)
            with suppress(LocalizationError):
                result = localize_image(database, query, excluded_ids)
                thumbnail, _ = resize_to_pixel_count(query.color, query.intrinsics, THUMBNAIL_PIXEL_COUNT)
                pose, inlier_count = result.camera.world_from_camera, len(result.inliers)
                recovered_frames.append(
                    RecoveredFrame(frame_id, pose, inlier_count, result.inlier_ratio, thumbnail)
                )
        return recovered_frames

    def recognize_region(
        self, frame: RGBDFrame, normalized_box: Float[np.ndarray, 4], frame_id: int | None = None
    ) -> MatchingJob[RecognitionResult]:
        """Classify the contents of `normalized_box`, and find them in the frames other than `frame_id`."""
        network = yield from self.load_network()
        bounds = get_image_bounds(frame.color)
        box = expand_box(normalized_box * np.tile(bounds[2:], 2), bounds, CONTEXT_FRACTION)
        posterior = (yield from classify_sampled_regions(network, frame.color, box)).compute_marginal()
        top_indices = np.argsort(-posterior)[:TOP_LABEL_COUNT]
        labels = [(network.labels[index], float(posterior[index])) for index in top_indices]
        points = extract_object_points(frame, normalized_box)
        observations = yield from find_object_observations(self._scene, network, frame, points, frame_id)
        return RecognitionResult(labels, points, observations)

    def load_network(self) -> MatchingJob[ResNet18]:
        if self._network is None:
            device = select_device(self._device)
            directory = self._network_directory or (yield from download_resnet18(self._recovery_hint))
            self._network = ResNet18(directory, device)
        return self._network

    def load_database(self) -> MatchingJob[KeyframeDatabase]:
        if self._database is None:
            network = yield from self.load_network()
            cache = DescriptorCache(get_cache_directory())
            self._database = yield from build_keyframe_database(self._scene, network, cache)
        return self._database


def download_resnet18(recovery_hint: str) -> MatchingJob[Path]:
    """Download the checkpoint unless it is cached, and return its directory."""
    with closing(RESNET18.download(recovery_hint)) as fractions:
        for fraction in fractions:
            yield ProgressEvent(fraction, message=f"Downloading {RESNET18.name}")
    weights_path = RESNET18.get_path()
    assert weights_path is not None
    return weights_path.parent
