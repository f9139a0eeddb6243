"""Classification with the posterior marginalized over the object's location and scale."""

from __future__ import annotations

from collections.abc import Generator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import torch

from core.models.resnet18 import ResNet18
from core.progress import ProgressEvent
from core.recognition.region_proposals import (
    crop_and_resize,
    generate_concentric_boxes,
    generate_five_crop_boxes,
    generate_object_proposals,
)

if TYPE_CHECKING:
    from jaxtyping import Float, UInt8

INPUT_SIDE_PIXELS = 224
PROPOSAL_COUNT = 20
RETAINED_PROPOSAL_COUNT = 8  # out of the proposals and their horizontal flips
RENYI_ORDER = 0.35
_MIN_ENTROPY = 1e-3
_BOXES_PER_BATCH = 4


@dataclass(frozen=True, eq=False)
class RegionPosteriors:
    """Posteriors by region type. Each region's row is followed by that of its horizontal flip."""

    crops: Float[np.ndarray, "crop label"]
    concentric: Float[np.ndarray, "scale label"]
    proposals: Float[np.ndarray, "proposal label"]

    def compute_marginal(self, weight_by_inverse_entropy: bool = True) -> Float[np.ndarray, " label"]:
        """Average the crops, the concentric regions and the proposals of lowest entropy."""
        retained = np.argsort(compute_renyi_entropy(self.proposals), kind="stable")[:RETAINED_PROPOSAL_COUNT]
        posteriors = np.concatenate([self.crops, self.concentric, self.proposals[retained]])
        weights = 1 / np.maximum(compute_renyi_entropy(posteriors), _MIN_ENTROPY)
        return np.average(posteriors, axis=0, weights=weights if weight_by_inverse_entropy else None)


def compute_renyi_entropy(posteriors: Float[np.ndarray, "*batch label"]) -> Float[np.ndarray, "*batch"]:
    return np.log((posteriors**RENYI_ORDER).sum(axis=-1)) / (1 - RENYI_ORDER)


def classify_boxes(
    network: ResNet18,
    color: UInt8[np.ndarray, "height width 3"],
    boxes: Float[np.ndarray, "box 4"],
    include_flips: bool = True,
) -> Float[np.ndarray, "region label"]:
    images = torch.cat(
        [network.convert_image(crop_and_resize(color, box, INPUT_SIDE_PIXELS)) for box in boxes]
    )
    if include_flips:
        images = torch.stack([images, images.flip(3)], dim=1).flatten(0, 1)
    return network.classify_images(images).cpu().numpy()


def classify_sampled_regions(
    network: ResNet18, color: UInt8[np.ndarray, "height width 3"], box: Float[np.ndarray, 4]
) -> Generator[ProgressEvent, None, RegionPosteriors]:
    crops, concentric = generate_five_crop_boxes(box), generate_concentric_boxes(box)
    boxes = np.concatenate([crops, concentric, generate_object_proposals(color, box, PROPOSAL_COUNT)])
    batches = []
    for start in range(0, len(boxes), _BOXES_PER_BATCH):
        yield ProgressEvent(start / len(boxes), message="Classifying")
        batches.append(classify_boxes(network, color, boxes[start : start + _BOXES_PER_BATCH]))
    return RegionPosteriors(*np.split(np.concatenate(batches), 2 * np.cumsum([len(crops), len(concentric)])))
