"""Selection of the patches of a rectified plane that show its material rather than an object on it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from core.runtime.compilation import native_function
from core.surfaces.plane_maps import compute_color_features
from core.surfaces.rectification import RectifiedPlane

WINDOW_BLOCKS = 7  # A window holds a quilting patch at any offset within its first block.
COMPARISON_COUNT = 64
MIN_EXEMPLAR_COUNT = 8
MIN_COLOR_DENSITY = 0.12
MAX_CHROMINANCE_VARIANCE = 0.12
# Limits on the ratio of a window's statistic to its typical value among windows of similar color.
MAX_ENERGY_RATIO, MAX_PEAK_RATIO = 2.0, 2.5
TYPICAL_QUANTILE = 0.4
# Limits on the mean squared detail. Strong contrast on furniture is usually clutter.
MAX_BOUNDARY_ENERGY, MAX_FURNITURE_ENERGY = 0.45**2, 0.1**2
# Sparsity is the log ratio of the arithmetic to the geometric mean of the block energies. A sparse window
# shows an isolated line or spot, which is repeated only if it recurs over a large region, as tile joints do.
MAX_SPARSITY = 0.45
MIN_PATTERN_FRACTION, MIN_PATTERN_WINDOW_COUNT = 0.85, 400
NOISE_ENERGY = 0.004**2
# Channel indices of the window statistics; the three color features come first.
ENERGY_CHANNEL, PEAK_CHANNEL, SPARSITY_CHANNEL, CHROMINANCE_VARIANCE_CHANNEL, FOOTPRINT_CHANNEL = range(3, 8)


@dataclass(frozen=True, eq=False)
class Exemplars:
    """Per-block arrays, which describe the window whose top left block has that index."""

    costs: np.ndarray  # the penalty for copying from the window, or -1 if it is not an exemplar
    color_features: np.ndarray  # (rows, columns, 3)
    max_block_energy: float  # the highest in any exemplar


def select_exemplars(plane: RectifiedPlane, is_boundary: bool) -> Exemplars | None:
    """Return the windows of `plane` that may be repeated, or None if there are too few."""
    statistics = np.zeros((*plane.energies.shape, FOOTPRINT_CHANNEL + 1), np.float32)
    features = compute_color_features(plane.colors)
    log_energies = np.log(plane.energies + np.float32(NOISE_ENERGY))
    _compute_window_statistics(
        plane.reference_indices, features, plane.energies, log_energies, plane.footprints, statistics
    )
    rows, columns = np.nonzero(statistics[..., FOOTPRINT_CHANNEL])
    if len(rows) < MIN_EXEMPLAR_COUNT:
        return None
    windows = statistics[rows, columns]
    samples = windows[:: len(windows) // COMPARISON_COUNT + 1]
    colors, sample_colors = windows[:, :3], samples[:, :3]
    squared_distances = (colors**2).sum(1) + (sample_colors**2).sum(1)[:, None] - 2 * sample_colors @ colors.T
    similarities = 1 / (1 + squared_distances**2)
    is_exemplar = similarities.mean(0) > MIN_COLOR_DENSITY
    is_exemplar &= windows[:, CHROMINANCE_VARIANCE_CHANNEL] < MAX_CHROMINANCE_VARIANCE
    is_exemplar &= windows[:, ENERGY_CHANNEL] < (MAX_BOUNDARY_ENERGY if is_boundary else MAX_FURNITURE_ENERGY)
    pattern_fraction = (samples[:, SPARSITY_CHANNEL] > MAX_SPARSITY / 2) @ similarities / similarities.sum(0)
    is_pattern = (pattern_fraction > MIN_PATTERN_FRACTION) & (
        similarities.mean(0) * len(windows) > MIN_PATTERN_WINDOW_COUNT
    )
    is_exemplar &= is_pattern | (windows[:, SPARSITY_CHANNEL] < MAX_SPARSITY)
    # Distant windows are blurred, and would make the sharp ones look like outliers.
    similarities *= np.minimum(windows[:, FOOTPRINT_CHANNEL] / samples[:, FOOTPRINT_CHANNEL, None], 1) ** 4
    for channel, max_ratio in ((ENERGY_CHANNEL, MAX_ENERGY_RATIO), (PEAK_CHANNEL, MAX_PEAK_RATIO)):
        is_much_lower = samples[:, channel, None] * max_ratio + 1e-5 < windows[:, channel]
        is_exemplar &= (similarities * is_much_lower).sum(0) < TYPICAL_QUANTILE * similarities.sum(0)
    if np.count_nonzero(is_exemplar) < MIN_EXEMPLAR_COUNT:
        return None
    blur_costs = 0.4 * np.log(np.maximum(windows[:, FOOTPRINT_CHANNEL] / 1.5, 1))
    sparsity_costs = 2 * np.maximum(windows[:, SPARSITY_CHANNEL] - MAX_SPARSITY / 3, 0) * ~is_pattern
    costs = np.full(plane.energies.shape, -1, np.float32)
    costs[rows, columns] = np.where(is_exemplar, blur_costs + sparsity_costs, -1)
    return Exemplars(costs, statistics[..., :3].copy(), float(windows[is_exemplar, PEAK_CHANNEL].max()))


@native_function
def _compute_window_statistics(
    indices: np.ndarray,
    features: np.ndarray,
    energies: np.ndarray,
    log_energies: np.ndarray,
    footprints: np.ndarray,
    statistics: np.ndarray,
) -> None:
    """Write `statistics` for the windows whose blocks all come from one reference."""
    block_count = WINDOW_BLOCKS**2
    for top in range(indices.shape[0] - WINDOW_BLOCKS + 1):
        for left in range(indices.shape[1] - WINDOW_BLOCKS + 1):
            if indices[top, left] < 0:
                continue
            luminance = red = blue = squares = energy = log_energy = peak = 0.0
            matching_count = 0
            for y in range(np.uint32(top), np.uint32(top + WINDOW_BLOCKS)):
                for x in range(np.uint32(left), np.uint32(left + WINDOW_BLOCKS)):
                    matching_count += indices[y, x] == indices[top, left]
                    luminance += features[y, x, 0]
                    red, blue = red + features[y, x, 1], blue + features[y, x, 2]
                    squares += features[y, x, 1] * features[y, x, 1] + features[y, x, 2] * features[y, x, 2]
                    energy, peak = energy + energies[y, x], max(peak, energies[y, x])
                    log_energy += log_energies[y, x]
            if matching_count < block_count:
                continue
            red, blue = red / block_count, blue / block_count
            statistics[top, left, 0] = luminance / block_count
            statistics[top, left, 1], statistics[top, left, 2] = red, blue
            statistics[top, left, ENERGY_CHANNEL] = energy / block_count
            statistics[top, left, PEAK_CHANNEL] = peak
            statistics[top, left, SPARSITY_CHANNEL] = (
                np.log(energy / block_count + NOISE_ENERGY) - log_energy / block_count
            )
            statistics[top, left, CHROMINANCE_VARIANCE_CHANNEL] = (
                squares / block_count - red * red - blue * blue
            )
            statistics[top, left, FOOTPRINT_CHANNEL] = footprints[
                top + WINDOW_BLOCKS // 2, left + WINDOW_BLOCKS // 2
            ]
