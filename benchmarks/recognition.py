"""Top-1 and top-5 error of a single pass, ten crops and the marginalized classifier.

python -m benchmarks.recognition DIR [--every N]

The images in DIR are named <ImageNet class index>_*.jpg.
"""

from argparse import ArgumentParser
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import torch

from core.io.images import read_color
from core.models.resnet18 import ResNet18
from core.progress import run_to_completion
from core.recognition.classifier import classify_boxes, classify_sampled_regions
from core.recognition.region_proposals import (
    crop_and_resize,
    expand_box,
    generate_concentric_boxes,
    get_image_bounds,
)
from core.recognition.scene_matcher import download_resnet18

BACKGROUND_SIDE_PIXELS = 480
INSET_SCALE = 0.45
CONTEXT_FRACTIONS = (0, 0.1, 0.25, 0.5, 1)


def load_single_thread_network() -> ResNet18:
    """With one thread, times do not depend on the number of cores."""
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    return ResNet18(run_to_completion(download_resnet18("check the connection")), torch.device("cpu"))


def create_inset_image(color: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Paste a downscaled `color` near a corner of a blurred copy. Return that image and the inset's box."""
    side, bounds = BACKGROUND_SIDE_PIXELS, get_image_bounds(color)
    image = cv2.GaussianBlur(cv2.resize(crop_and_resize(color, bounds, 12), (side, side)), (0, 0), 12)
    size = np.rint(bounds[2:] * INSET_SCALE * side / max(color.shape)).astype(int)
    normalized_offset = rng.integers(2, size=2) * 0.8 + rng.uniform(0, 0.2, 2)
    left, top = np.rint(normalized_offset * (side - size)).astype(int)
    right, bottom = left + size[0], top + size[1]
    image[top:bottom, left:right] = cv2.resize(color, size.tolist(), interpolation=cv2.INTER_AREA)
    return image, np.array([left, top, right, bottom], float)


def generate_posteriors(
    network: ResNet18, color: np.ndarray, seed: int
) -> Iterator[tuple[str, str, np.ndarray]]:
    """Yield the condition, the method and its posterior."""
    inset_image, inset_box = create_inset_image(color, np.random.default_rng(seed))
    for condition, image in (("original", color), ("inset", inset_image)):
        posteriors = run_to_completion(classify_sampled_regions(network, image, get_image_bounds(image)))
        yield condition, "whole image", posteriors.concentric[-2]
        yield condition, "10 crops", posteriors.crops.mean(0)
        yield (
            condition,
            "marginalized, uniform weights",
            posteriors.compute_marginal(weight_by_inverse_entropy=False),
        )
        yield condition, "marginalized, inverse entropy", posteriors.compute_marginal()
    for condition, image, box in (
        ("box at the center", color, generate_concentric_boxes(get_image_bounds(color))[0]),
        ("box around the inset", inset_image, inset_box),
    ):
        boxes = np.array(
            [expand_box(box, get_image_bounds(image), fraction) for fraction in CONTEXT_FRACTIONS]
        )
        posteriors = classify_boxes(network, image, boxes, include_flips=False)
        for fraction, posterior in zip(CONTEXT_FRACTIONS, posteriors, strict=True):
            yield condition, f"single pass, context {fraction}", posterior


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--every", type=int, default=1, help="use only every Nth image")
    args = parser.parse_args()
    network, ranks_by_row = load_single_thread_network(), defaultdict(list)
    for seed, path in enumerate(sorted(args.directory.glob("*.jpg"))[:: args.every]):
        true_class = int(path.name.split("_")[0])
        for condition, method, posterior in generate_posteriors(network, read_color(path), seed):
            ranks_by_row[condition, method].append((posterior > posterior[true_class]).sum())
    print("| Image | Method | Top-1 error % | Top-5 error % |\n|---|---|---|---|")
    for row_labels, ranks in ranks_by_row.items():
        errors = (f"{100 * np.mean(np.array(ranks) >= top_k):.1f}" for top_k in (1, 5))
        print("", *row_labels, *errors, "", sep=" | ")


if __name__ == "__main__":
    main()
