"""Tileable procedural textures. They are near white, and a material's color tints them."""

from collections.abc import Callable
from functools import cache

import numpy as np

from core.procedural.textures import Texture

Pattern = Callable[[np.random.Generator, int], np.ndarray]


def generate_noise(
    rng: np.random.Generator, resolution: int, frequency_x: float, frequency_y: float | None = None
) -> np.ndarray:
    """Generate tileable low-pass noise with unit variance. The cutoffs are in cycles per tile."""
    x, y = (
        np.fft.rfftfreq(resolution, 1 / resolution) / frequency_x,
        np.fft.fftfreq(resolution, 1 / resolution) / (frequency_y or frequency_x),
    )
    spectrum = (
        np.fft.rfft2(rng.standard_normal((resolution, resolution), np.float32))
        / (1 + x**2 + y[:, None] ** 2) ** 1.5
    )
    spectrum[0, 0] = 0
    field = np.fft.irfft2(spectrum)
    return field / field.std()


def create_uv_grid(resolution: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the u (rightward) and v (downward) coordinates of the texel centers, from 0 to 1."""
    x, y = np.meshgrid(*[(np.arange(resolution, dtype=np.float32) + 0.5) / resolution] * 2)
    return x, y


def _compute_joint_mask(position: np.ndarray, half_width: float) -> np.ndarray:
    """Return 1 where `position` is an integer, falling linearly to 0 at a distance of `half_width`."""
    return (1 - np.abs(position - np.round(position)) / half_width).clip(0, 1)


def generate_paint(rng: np.random.Generator, resolution: int) -> np.ndarray:
    return 0.96 + 0.005 * generate_noise(rng, resolution, 3) + 0.004 * generate_noise(rng, resolution, 80)


def generate_wood(rng: np.random.Generator, resolution: int) -> np.ndarray:
    return (
        0.88
        + 0.035 * generate_noise(rng, resolution, 1.5, 16)
        + 0.022 * generate_noise(rng, resolution, 5, 110)
    )


def generate_planks(rng: np.random.Generator, resolution: int) -> np.ndarray:
    x, y = create_uv_grid(resolution)
    row_count = int(rng.integers(12, 19))
    row = (y * row_count).astype(int)
    row_coordinate = 2 * (x + rng.random(row_count)[row])
    plank_index = 2 * row + row_coordinate.astype(int) % 2
    grain = 0.028 * generate_noise(rng, resolution, 3, 50) + 0.018 * generate_noise(rng, resolution, 10, 200)
    shifted_columns = (x * resolution + rng.integers(resolution, size=2 * row_count)[plank_index]).astype(
        int
    ) % resolution
    albedo = rng.normal(0.87, 0.035, 2 * row_count)[plank_index] + np.take_along_axis(
        grain, shifted_columns, 1
    )
    albedo *= 1 - 0.3 * np.maximum(
        _compute_joint_mask(y * row_count, 1.1 * row_count / resolution),
        _compute_joint_mask(row_coordinate, 2.2 / resolution),
    )
    return albedo[..., None] ** np.array([0.9, 1.05, 1.25])  # Dark grain is redder.


def generate_tiles(rng: np.random.Generator, resolution: int) -> np.ndarray:
    x, y = create_uv_grid(resolution)
    count = int(rng.choice([4, 6, 8]))
    column, row = (x * count).astype(int), (y * count).astype(int)
    albedo = rng.normal(0.88, rng.uniform(0.005, 0.04), (count, count))[row, column]
    albedo -= (row + column) % 2 * rng.choice([0, 0, 0, 0, 0.1, 0.4])
    grout = np.maximum(
        _compute_joint_mask(x * count, 1.5 * count / resolution),
        _compute_joint_mask(y * count, 1.5 * count / resolution),
    )
    return albedo + 0.015 * generate_noise(rng, resolution, 20) + rng.uniform(-0.45, 0.1) * grout


def generate_bricks(rng: np.random.Generator, resolution: int) -> np.ndarray:
    x, y = create_uv_grid(resolution)
    row = (y * 12).astype(int)
    row_coordinate = x * 4 + row % 2 / 2
    albedo = rng.normal(0.85, rng.uniform(0.01, 0.07), (12, 4))[row, row_coordinate.astype(int) % 4]
    mortar = np.maximum(_compute_joint_mask(y * 12, 0.12), _compute_joint_mask(row_coordinate, 0.04))
    return albedo + 0.02 * generate_noise(rng, resolution, 50) + rng.uniform(-0.25, 0.2) * mortar


def generate_carpet(rng: np.random.Generator, resolution: int) -> np.ndarray:
    return (
        0.85
        + rng.uniform(0.02, 0.08) * generate_noise(rng, resolution, 90)
        + 0.015 * generate_noise(rng, resolution, 6)
    )


def generate_fabric(rng: np.random.Generator, resolution: int) -> np.ndarray:
    weave = generate_noise(rng, resolution, 14, 120) + generate_noise(rng, resolution, 120, 14)
    return 0.9 + 0.02 * weave + 0.008 * generate_noise(rng, resolution, 4)


def generate_stripes(rng: np.random.Generator, resolution: int) -> np.ndarray:
    x, y = create_uv_grid(resolution)
    count, width = rng.integers(3, 12), rng.uniform(0.1, 0.3)
    bands = (4 * _compute_joint_mask(x * count, width)).clip(0, 1) + rng.integers(2) * (
        4 * _compute_joint_mask(y * count, width)
    ).clip(0, 1)
    return generate_fabric(rng, resolution)[..., None] * (1 - bands[..., None] * rng.uniform(0.15, 0.35, 3))


def generate_ornament(rng: np.random.Generator, resolution: int) -> np.ndarray:
    """Generate a mirrored motif, as on wallpaper, rugs and bedding."""
    motif = generate_noise(rng, resolution // 2, rng.uniform(2, 7))
    motif = np.tile(motif + motif[::-1] + motif[:, ::-1] + motif[::-1, ::-1], (2, 2))
    tints = [(2 * (sign * motif - 1)).clip(0, 1)[..., None] * rng.uniform(0.15, 0.45, 3) for sign in (1, -1)]
    return 0.93 - tints[0] - tints[1]


def generate_stone(rng: np.random.Generator, resolution: int) -> np.ndarray:
    return (
        0.84
        + 0.04 * generate_noise(rng, resolution, 5)
        + rng.uniform(0.01, 0.08) * generate_noise(rng, resolution, 50)
    )


def generate_book_spine(rng: np.random.Generator, resolution: int) -> np.ndarray:
    """Generate bands and a line of pseudo-text, as on a book or a package."""
    x, y = create_uv_grid(resolution)
    bands = np.abs(np.abs(y - 0.5) - rng.uniform(0.3, 0.42)) < rng.uniform(0.01, 0.04)
    letters = (
        (np.abs(x - 0.5) < 0.16) & (np.abs(y - 0.45) < 0.18) & (generate_noise(rng, resolution, 3, 30) > -0.4)
    )
    return 0.8 + rng.choice([-0.35, 0.2]) * (bands | letters)


@cache
def get_texture(pattern: Pattern, variant: int = 0, resolution: int = 256) -> Texture:
    """Return `pattern` seeded with `variant`. Cached: one texture costs as much as a room's geometry."""
    return Texture(pattern(np.random.default_rng(variant), resolution))
