"""One gain for each reference and channel, solved from the surfaces that the references share."""

from collections.abc import Sequence

import numpy as np

from core.rendering.reference_view import ReferenceView, get_pinhole
from core.rendering.reprojection import (
    IMAGE_MAP,
    IMAGE_SIZE,
    INDEX,
    Vector,
    build_reprojection_table,
    project_to_reference,
    unproject_pixel,
)
from core.runtime.kernels import Array, Task, device_function, inner_range, kernel, outer_range

SAMPLE_STRIDE = 7  # rows and columns between the compared pixels of a reference
PRIOR_SAMPLE_COUNT = 10  # Weight of the unit-gain prior, in shared samples.
DEPTH_TOLERANCE = 0.03
CLIPPED_LEVEL = 250


def solve_exposure_gains(references: Sequence[ReferenceView]) -> np.ndarray:
    """Return the float32 factors (reference, 3) that bring all `references` to one exposure."""
    reference_count = len(references)
    samples = [_sample_surface(reference) for reference in references]
    # sums[i, j]: the count, color in j and color in i of the samples of j that are visible in i.
    sums = np.zeros((reference_count, reference_count, 7))
    for source_index, (source, points) in enumerate(zip(references, samples, strict=True)):
        table = build_reprojection_table(references, source.camera)
        pinhole = get_pinhole(source.camera.intrinsics)
        colors = np.empty((reference_count, len(points), 3), np.float32)
        for row, index in enumerate(table[:, INDEX].astype(int)):
            reference = references[index]
            _sample_colors.launch(
                (1, len(points)),
                points,
                pinhole,
                table,
                row,
                reference.occluder_depth,
                reference.image,
                colors[index],
            )
        shared_mask = ((colors[..., 0] >= 0) & (colors[source_index, :, 0] >= 0)).astype(np.float32)
        sums[:, source_index, 0] = shared_mask.sum(1)
        sums[:, source_index, 1:4] = shared_mask @ colors[source_index]
        sums[:, source_index, 4:] = (shared_mask[:, None] @ colors)[:, 0]

    counts = sums[..., 0]
    log_ratios = np.log((sums[..., 4:] + 25) / (sums[..., 1:4] + 25)) * counts[..., None]
    edge_weights = counts + counts.T
    laplacian = np.diag(edge_weights.sum(1) + PRIOR_SAMPLE_COUNT) - edge_weights
    return np.exp(np.linalg.solve(laplacian, log_ratios.sum(0) - log_ratios.sum(1))).astype(np.float32)


def _sample_surface(reference: ReferenceView) -> np.ndarray:
    """Return the column, row and depth of valid pixels on a sparse grid."""
    depth = reference.occluder_depth[::SAMPLE_STRIDE, ::SAMPLE_STRIDE]
    rows, columns = np.nonzero(depth > 0)
    return np.stack(
        [columns * SAMPLE_STRIDE, rows * SAMPLE_STRIDE, depth[rows, columns]], 1, dtype=np.float32
    )


@device_function
def map_to_image(table: Array, row: int, x: float, y: float) -> tuple[float, float]:
    """Convert surface pixel coordinates to those of the reference's image, clamped to its pixel centers."""
    image_x = table[row, IMAGE_MAP] * x + table[row, IMAGE_MAP + 1]
    image_y = table[row, IMAGE_MAP + 2] * y + table[row, IMAGE_MAP + 3]
    return min(max(image_x, 0.0), table[row, IMAGE_SIZE] - 1.0), min(
        max(image_y, 0.0), table[row, IMAGE_SIZE + 1] - 1.0
    )


@kernel
def _sample_colors(
    task: Task,
    points: Array,
    pinhole: tuple[float, float, float, float],
    table: Array,
    row: int,
    occluder_depth: Array,
    image: Array,
    colors: Array,
) -> None:
    """Write each point's color in one reference, or -1 where it is occluded, unusable or clipped."""
    for _ in outer_range(task, 1):
        for index in inner_range(len(points)):
            point: Vector = unproject_pixel(pinhole, points[index, 0], points[index, 1], points[index, 2])
            x, y, depth = project_to_reference(table, row, point)
            colors[index, 0] = colors[index, 1] = colors[index, 2] = -1
            if (
                depth > 0
                and abs(occluder_depth[int(y + 0.5), int(x + 0.5)] - depth) < DEPTH_TOLERANCE * depth
            ):
                x, y = map_to_image(table, row, x, y)
                pixel = image[int(y + 0.5), int(x + 0.5)]
                if pixel[3] > 0 and max(pixel[0], pixel[1], pixel[2]) < CLIPPED_LEVEL:
                    for channel in range(3):
                        colors[index, channel] = pixel[channel]
