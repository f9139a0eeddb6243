"""Mean average precision of region matching, for SIFT and for CNN descriptors with and without pooling.

python -m benchmarks.region_matching DIR [--regions N]

Each sequence in DIR has img1.jpg to img6.jpg, and the homographies H1to2p to H1to6p.
"""

from argparse import ArgumentParser
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from benchmarks.recognition import load_single_thread_network
from core.features.descriptors import compute_region_descriptors, find_nearest_neighbors
from core.io.images import read_color
from core.models.resnet18 import ResNet18

REGION_RADIUS = 3.0  # in keypoint sizes: half the side of the square that the SIFT descriptor covers
MIN_KEYPOINT_SIZE = 4.0
MIN_IOU = 0.5


def describe_regions(network: ResNet18, path: Path, count: int) -> tuple[np.ndarray, dict[str, Tensor]]:
    """Return the regions of the `count` strongest SIFT keypoints, and each method's descriptors of them."""
    color, sift = read_color(path), cv2.SIFT.create()
    gray = cv2.cvtColor(color, cv2.COLOR_RGB2GRAY)
    keypoints = [keypoint for keypoint in sift.detect(gray) if keypoint.size >= MIN_KEYPOINT_SIZE]
    keypoints.sort(key=lambda keypoint: -keypoint.response)
    keypoints, sift_descriptors = sift.compute(gray, keypoints[:count])
    x, y, sizes, degrees = np.array(
        [(*keypoint.pt, keypoint.size, keypoint.angle) for keypoint in keypoints]
    ).T
    cosines, sines = (REGION_RADIUS * sizes * function(np.radians(degrees)) for function in (np.cos, np.sin))
    regions = np.array([[cosines, -sines, x], [sines, cosines, y]]).transpose(2, 0, 1)
    return regions, {
        "SIFT": F.normalize(torch.tensor(sift_descriptors), dim=1),
        "One size": compute_region_descriptors(network, color, regions, [1.0]),
        "Largest size": compute_region_descriptors(network, color, regions, [1.5]),
        "Pooled": compute_region_descriptors(network, color, regions),
    }


def find_true_matches(
    source_regions: np.ndarray, target_regions: np.ndarray, homography: np.ndarray
) -> np.ndarray:
    """Return a (source, target) mask of the regions whose inscribed discs overlap by `MIN_IOU`."""
    steps = np.linspace(-1, 1, 12)
    disc = np.array([(x, y, 1) for x in steps for y in steps if x * x + y * y <= 1])
    square = np.array([(-1, -1, 1), (1, -1, 1), (1, 1, 1), (-1, 1, 1)])
    warped_discs, warped_squares = (
        cv2.perspectiveTransform(shape @ source_regions.transpose(0, 2, 1), homography)
        for shape in (disc, square)
    )
    source_areas = np.array([cv2.contourArea(corners.astype(np.float32)) / 4 for corners in warped_squares])[
        :, None
    ]
    target_areas, target_centers = np.linalg.det(target_regions[:, :, :2]), target_regions[:, :, 2]
    is_inside = np.array(
        [((points[:, None] - target_centers) ** 2).sum(2) <= target_areas for points in warped_discs]
    )
    intersections = np.minimum(is_inside.mean(1) * source_areas, target_areas)
    return intersections / (source_areas + target_areas - intersections) >= MIN_IOU


def compute_average_precision(
    source_descriptors: Tensor, target_descriptors: Tensor, true_matches: np.ndarray
) -> float:
    """Rank the nearest neighbors by similarity."""
    indices, similarities, _ = find_nearest_neighbors(source_descriptors, target_descriptors)
    is_correct = true_matches[np.arange(len(indices)), indices][np.argsort(-similarities)]
    precisions = is_correct.cumsum() / np.arange(1, len(is_correct) + 1)
    return float(precisions[is_correct].sum() / max(1, true_matches.any(axis=1).sum()))


def evaluate_sequence(network: ResNet18, directory: Path, region_count: int) -> dict[str, float]:
    """Return each method's mean average precision, in percent."""
    source_regions, source_descriptors = describe_regions(network, directory / "img1.jpg", region_count)
    precisions = defaultdict(list)
    for image_index in range(2, 7):
        regions, descriptors = describe_regions(network, directory / f"img{image_index}.jpg", region_count)
        true_matches = find_true_matches(
            source_regions, regions, np.loadtxt(directory / f"H1to{image_index}p")
        )
        for method in descriptors:
            precisions[method].append(
                compute_average_precision(source_descriptors[method], descriptors[method], true_matches)
            )
    return {method: 100 * float(np.mean(values)) for method, values in precisions.items()}


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--regions", type=int, default=200, help="in each image")
    args = parser.parse_args()
    network = load_single_thread_network()
    directories = sorted(path.parent for path in args.directory.glob("*/img1.jpg"))
    results = [evaluate_sequence(network, directory, args.regions) for directory in directories]
    print("", "mAP %", *(directory.name for directory in directories), "Mean", "", sep=" | ")
    print("|---" * (len(directories) + 2) + "|")
    for method in results[0]:
        scores = [result[method] for result in results]
        print("", method, *(f"{score:.1f}" for score in (*scores, np.mean(scores))), "", sep=" | ")


if __name__ == "__main__":
    main()
