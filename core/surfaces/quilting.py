"""Image quilting with a PatchMatch search: one source position for each patch of a regular grid.

All positions here are in texels of mip level 1, at which the patches are compared.
"""

from __future__ import annotations

import numpy as np

from core.runtime.compilation import device_function, native_function
from core.surfaces.exemplar_selection import Exemplars
from core.surfaces.rectification import BLOCK_SIZE

PATCH_SIZE, PATCH_STRIDE = 24, 16
HALF_BLOCK_SIZE = BLOCK_SIZE // 2
DIRECTIONAL_CANDIDATE_COUNT, RANDOM_CANDIDATE_COUNT, REFINEMENT_CANDIDATE_COUNT = 6, 6, 8
COLOR_WEIGHT = 0.25
GOOD_MATCH_COST = 0.15  # ends the search
REUSE_WEIGHT = 0.3  # the penalty for a source that a patch within REUSE_RADIUS also has
REUSE_RADIUS = 2
# Patches are compared at their first SAMPLE_COUNT filled texels in this low-discrepancy (R2) sequence.
SAMPLE_COUNT = 64
_SAMPLE_POSITIONS = (np.arange(192)[:, None] * [0.7548777, 0.5698403] % 1 * PATCH_SIZE).astype(np.int64)


def quilt_patches(
    detail: np.ndarray,
    context_mask: np.ndarray,
    exemplars: Exemplars,
    target_features: np.ndarray,
    margin: int,
) -> np.ndarray:
    """Return the top left source texel (x, y) of each patch, as int32 (rows, columns, 2).

    Patch (`margin`, `margin`) starts at the first texel of `detail`. Patches continue the blocks in
    `context_mask`, and prefer exemplars whose color is like `target_features` (rows, columns, 3).
    """
    row_count, column_count = target_features.shape[:2]
    overlap, start = PATCH_SIZE - PATCH_STRIDE, margin * PATCH_STRIDE
    output = np.zeros((row_count * PATCH_STRIDE + overlap, column_count * PATCH_STRIDE + overlap), np.float32)
    filled_mask = np.zeros(output.shape, np.bool_)
    region = np.s_[start : start + detail.shape[0], start : start + detail.shape[1]]
    filled_mask[region] = context_mask.repeat(HALF_BLOCK_SIZE, 1).repeat(HALF_BLOCK_SIZE, 0)
    output[region] = detail

    exemplar_positions = np.stack(np.nonzero(exemplars.costs >= 0)[::-1], 1) * HALF_BLOCK_SIZE
    sources = np.full((row_count, column_count, 2), -1, np.int32)
    order = _order_patches(sources.shape[:2], (exemplar_positions + start) / PATCH_STRIDE)
    random_indices = np.random.default_rng(0).integers(
        len(exemplar_positions), size=(len(order), DIRECTIONAL_CANDIDATE_COUNT + RANDOM_CANDIDATE_COUNT)
    )
    scratch = (
        np.empty(SAMPLE_COUNT + 1, np.int32),
        np.empty(SAMPLE_COUNT + 1, np.float32),
        np.empty((9, 2), np.int64),
    )
    _search_sources(
        detail,
        detail.ravel(),
        exemplars.costs,
        exemplars.color_features,
        exemplar_positions,
        _estimate_stripe_direction(detail, exemplar_positions),
        target_features,
        order,
        random_indices,
        _SAMPLE_POSITIONS,
        start,
        output,
        filled_mask,
        sources,
        scratch,
    )
    return sources


def _order_patches(shape: tuple[int, ...], seed_positions: np.ndarray) -> np.ndarray:
    """Return flat patch indices, sorted by their distance from the nearest of `seed_positions` (x, y)."""
    seeds = seed_positions[:: len(seed_positions) // 32 + 1].astype(np.float32)
    x_distances = (np.arange(shape[1], dtype=np.float32) - seeds[:, :1]) ** 2
    y_distances = (np.arange(shape[0], dtype=np.float32) - seeds[:, 1:]) ** 2
    return np.argsort((y_distances[:, :, None] + x_distances[:, None]).min(0), axis=None, kind="stable")


def _estimate_stripe_direction(detail: np.ndarray, exemplar_positions: np.ndarray) -> np.ndarray:
    """Return the unit vector (x, y) along which the exemplars vary least, from their structure tensor."""
    columns, rows = exemplar_positions[:: len(exemplar_positions) // 32 + 1].T
    patches = np.lib.stride_tricks.sliding_window_view(detail, (PATCH_SIZE, PATCH_SIZE))[rows, columns]
    diagonal_differences, antidiagonal_differences = (
        patches[:, 1:, 1:] - patches[:, :-1, :-1],
        patches[:, :-1, 1:] - patches[:, 1:, :-1],
    )
    x_gradients, y_gradients = (
        diagonal_differences + antidiagonal_differences,
        diagonal_differences - antidiagonal_differences,
    )
    angle = np.arctan2(2 * (x_gradients * y_gradients).sum(), (x_gradients**2 - y_gradients**2).sum()) / 2
    return np.array([-np.sin(angle), np.cos(angle)], np.float64)


@device_function
def _compute_mismatch(
    flat_detail: np.ndarray, source_index: int, offsets: np.ndarray, targets: np.ndarray, sample_count: int
) -> float:
    """Return 0 for equal and 1 for uncorrelated samples; unlike SSD, this does not favor flat sources."""
    product = energy = np.float32(0)
    for index in range(sample_count):
        value, target = flat_detail[np.uint32(source_index + offsets[index])], targets[index]
        product += value * target
        energy += value * value + target * target
    return 1 - 2 * product / (energy + 1e-6)  # type: ignore[return-value]


@native_function
def _search_sources(
    detail: np.ndarray,
    flat_detail: np.ndarray,
    costs: np.ndarray,
    color_features: np.ndarray,
    exemplar_positions: np.ndarray,
    stripe_direction: np.ndarray,
    target_features: np.ndarray,
    order: np.ndarray,
    random_indices: np.ndarray,
    sample_positions: np.ndarray,
    start: int,
    output: np.ndarray,
    filled_mask: np.ndarray,
    sources: np.ndarray,
    scratch: tuple[np.ndarray, np.ndarray, np.ndarray],
) -> None:
    row_count, column_count = sources.shape[:2]
    offsets, targets, propagated = scratch
    for rank in range(len(order)):
        row, column = order[rank] // column_count, order[rank] % column_count
        top, left = row * PATCH_STRIDE, column * PATCH_STRIDE
        sample_count = 0
        for index in range(len(sample_positions)):
            x, y = sample_positions[index, 0], sample_positions[index, 1]
            output_y, output_x = np.uint32(top + y), np.uint32(left + x)
            offsets[sample_count], targets[sample_count] = y * detail.shape[1] + x, output[output_y, output_x]
            sample_count += filled_mask[output_y, output_x]
            if sample_count == SAMPLE_COUNT:
                break

        # The patch's own position, and the continuation of each finished neighbor's source.
        propagated[0, 0], propagated[0, 1] = left - start, top - start
        propagated_count = 1
        for y in range(max(row - 1, 0), min(row + 2, row_count)):
            for x in range(max(column - 1, 0), min(column + 2, column_count)):
                if sources[y, x, 0] >= 0:
                    propagated[propagated_count, 0] = sources[y, x, 0] + (column - x) * PATCH_STRIDE
                    propagated[propagated_count, 1] = sources[y, x, 1] + (row - y) * PATCH_STRIDE
                    propagated_count += 1

        best_cost, best_x, best_y = 1e9, 0, 0
        random_count = DIRECTIONAL_CANDIDATE_COUNT + RANDOM_CANDIDATE_COUNT
        for candidate in range(-propagated_count, random_count + REFINEMENT_CANDIDATE_COUNT):
            if best_cost < GOOD_MATCH_COST:
                break
            if candidate < 0:
                source_x, source_y = propagated[-1 - candidate, 0], propagated[-1 - candidate, 1]
            elif candidate < DIRECTIONAL_CANDIDATE_COUNT:
                # Sliding a propagated source along the stripes keeps them in phase.
                base_x, base_y = (
                    propagated[candidate % propagated_count, 0],
                    propagated[candidate % propagated_count, 1],
                )
                index = random_indices[rank, candidate]
                shift = (exemplar_positions[index, 0] - base_x) * stripe_direction[0]
                shift += (exemplar_positions[index, 1] - base_y) * stripe_direction[1]
                source_x = int(base_x + shift * stripe_direction[0] + 0.5)
                source_y = int(base_y + shift * stripe_direction[1] + 0.5)
            elif candidate < random_count:
                index = random_indices[rank, candidate]
                source_x = exemplar_positions[index, 0] + (rank & 3)
                source_y = exemplar_positions[index, 1] + (candidate & 3)
            else:
                step = (2 if candidate - random_count < 4 else 1) * (1 - 2 * (candidate & 1))
                source_x, source_y = (best_x + step, best_y) if candidate & 2 else (best_x, best_y + step)
            block_x, block_y = source_x // HALF_BLOCK_SIZE, source_y // HALF_BLOCK_SIZE
            if (
                not (0 <= block_x < costs.shape[1] and 0 <= block_y < costs.shape[0])
                or costs[block_y, block_x] < 0
            ):
                continue
            color_distance = 0.0
            for channel in range(3):
                color_distance += (
                    color_features[block_y, block_x, channel] - target_features[row, column, channel]
                ) ** 2
            cost = costs[block_y, block_x] + COLOR_WEIGHT * color_distance
            if cost >= best_cost:
                continue
            cost += _compute_mismatch(
                flat_detail, source_y * detail.shape[1] + source_x, offsets, targets, sample_count
            )
            if cost >= best_cost:
                continue
            for y in range(max(row - REUSE_RADIUS, 0), min(row + REUSE_RADIUS + 1, row_count)):
                for x in range(max(column - REUSE_RADIUS, 0), min(column + REUSE_RADIUS + 1, column_count)):
                    distance = max(abs(sources[y, x, 0] - source_x), abs(sources[y, x, 1] - source_y))
                    if sources[y, x, 0] >= 0 and distance < PATCH_STRIDE // 2:
                        cost += REUSE_WEIGHT
            if cost < best_cost:
                best_cost, best_x, best_y = cost, source_x, source_y

        sources[row, column, 0], sources[row, column, 1] = best_x, best_y
        for y in range(PATCH_SIZE):
            for x in range(PATCH_SIZE):
                output_y, output_x = np.uint32(top + y), np.uint32(left + x)
                if not filled_mask[output_y, output_x]:
                    output[output_y, output_x] = detail[np.uint32(best_y + y), np.uint32(best_x + x)]
                    filled_mask[output_y, output_x] = True
