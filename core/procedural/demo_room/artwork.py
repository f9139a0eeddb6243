"""The demo room's wall art, rug and garden textures, drawn from signed distance functions."""

import numpy as np

from core.procedural.mesh_builder import Vector3
from core.procedural.patterns import create_uv_grid, generate_fabric, generate_noise

CREAM, SAND, OCHRE = (0.96, 0.92, 0.84), (0.9, 0.78, 0.62), (0.87, 0.63, 0.25)
CLAY, RUST, BLUSH = (0.8, 0.46, 0.32), (0.64, 0.29, 0.2), (0.91, 0.69, 0.58)
SAGE, TEAL, INK = (0.58, 0.66, 0.56), (0.24, 0.44, 0.46), (0.16, 0.23, 0.3)


def _fill_shape(
    image: np.ndarray, signed_distance: np.ndarray, color: Vector3, edge_width: float = 1.2
) -> None:
    """Blend in `color` where `signed_distance` is negative, antialiased over `edge_width` texels."""
    coverage = (0.5 - signed_distance * len(image) / edge_width).clip(0, 1)
    image += coverage[..., None] * (np.array(color, np.float32) - image)


def _create_canvas(resolution: int, color: Vector3 = CREAM) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return np.full((resolution, resolution, 3), color, np.float32), *create_uv_grid(resolution)


def _add_matte(image: np.ndarray, aspect_ratio: float, margin: float) -> np.ndarray:
    x, y = create_uv_grid(len(image))
    _fill_shape(
        image,
        np.minimum(0.5 - np.abs(x - 0.5) - margin / aspect_ratio, 0.5 - np.abs(y - 0.5) - margin),
        (0.98, 0.97, 0.94),
    )
    return image


def draw_hills(rng: np.random.Generator, resolution: int) -> np.ndarray:
    """Drawn for an aspect ratio of 3:2."""
    image, x, y = _create_canvas(resolution)
    _fill_shape(image, 0.4 - y, BLUSH, edge_width=0.7 * resolution)
    _fill_shape(image, np.hypot(1.5 * (x - 0.66), y - 0.33) - 0.13, OCHRE)
    for layer_index, color in enumerate((CLAY, RUST, SAGE, TEAL, INK)):
        ridge = 0.06 * np.sin(6 * x + 2.3 * layer_index + 2.6) + 0.022 * np.sin(13 * x + rng.uniform(0, 6))
        _fill_shape(image, 0.46 + 0.095 * layer_index + ridge - y, color)
    return _add_matte(image, 1.5, 0.07)


def draw_arches(rng: np.random.Generator, resolution: int) -> np.ndarray:
    """Drawn for an aspect ratio of 3:4."""
    image, x, y = _create_canvas(resolution)
    radius = np.hypot(0.75 * (x - 0.5), np.minimum(y - 0.55, 0))
    for layer_index, color in enumerate((RUST, BLUSH, OCHRE, TEAL)):
        _fill_shape(image, np.maximum(np.abs(radius - 0.235 + 0.056 * layer_index) - 0.023, y - 0.84), color)
    _fill_shape(image, np.hypot(0.75 * (x - 0.5), y - 0.19) - 0.06, OCHRE)
    return _add_matte(image, 0.75, 0.05)


def draw_sprig(rng: np.random.Generator, resolution: int) -> np.ndarray:
    """Drawn for an aspect ratio of 3:4."""
    image, x, y = _create_canvas(resolution, SAND)
    stem_offset = 0.75 * (x - 0.5) - 0.2 * (y - 0.6) ** 2
    _fill_shape(image, np.maximum(np.abs(stem_offset) - 0.004, np.abs(y - 0.56) - 0.3), INK)
    for layer_index, height in enumerate(np.linspace(0.76, 0.28, 9)):
        outward, up, half_length = (-1) ** layer_index * stem_offset, height - y, 0.115 - 0.005 * layer_index
        tangent_offset, normal_offset = 0.7 * (outward + up) - half_length, 0.7 * (outward - up)
        _fill_shape(
            image,
            np.abs(normal_offset) - 0.3 * half_length * (1 - (tangent_offset / half_length) ** 2),
            TEAL if layer_index % 3 else INK,
        )
    return _add_matte(image, 0.75, 0.07)


def draw_quarter_circles(rng: np.random.Generator, resolution: int) -> np.ndarray:
    """Drawn for an aspect ratio of 1:1."""
    image, x, y = _create_canvas(resolution)
    colors = (RUST, OCHRE, INK, BLUSH, TEAL, CLAY, SAGE)
    for cell in range(16):
        u, v = x - 0.2 - cell % 4 * 0.2, y - 0.2 - cell // 4 * 0.2
        corner = rng.choice([-0.1, 0.1], 2)
        cell_distance = np.maximum(np.abs(u), np.abs(v)) - 0.1
        _fill_shape(
            image,
            np.maximum(cell_distance, np.hypot(u - corner[0], v - corner[1]) - 0.2),
            colors[3 * cell % 7],
        )
    return image


def draw_kilim(rng: np.random.Generator, resolution: int) -> np.ndarray:
    image, x, y = _create_canvas(resolution, (0.86, 0.8, 0.71))
    u, v = np.abs(x - 0.5), np.abs(y - 0.5)
    diamond = np.abs((x - 0.5) * 6 % 1 - 0.5) + np.abs((y - 0.5) * 4 % 1 - 0.5)
    _fill_shape(image, (np.abs(diamond - 0.5) - 0.022) / 7, (0.62, 0.56, 0.5))
    for size, color in ((0.2, CLAY), (0.12, CREAM), (0.06, INK)):
        _fill_shape(image, (diamond - size) / 7, color)
    _fill_shape(image, (0.92 - diamond) / 7, OCHRE)
    border_distance = np.minimum((0.5 - u) * 1.4, 0.5 - v)
    for width, color in ((0.105, CREAM), (0.095, INK), (0.088, CLAY), (0.028, CREAM), (0.014, RUST)):
        _fill_shape(image, border_distance - width, color)
    tangent_offset = np.where((0.5 - u) * 1.4 < 0.5 - v, 20 * y, 28 * x)
    _fill_shape(image, np.abs(tangent_offset % 1 - 0.5) / 20 + np.abs(border_distance - 0.058) - 0.017, CREAM)
    return image * (generate_fabric(rng, resolution)[..., None] + 0.08)


def draw_garden(rng: np.random.Generator, resolution: int) -> np.ndarray:
    image, _, y = _create_canvas(resolution, (0.62, 0.79, 0.97))
    _fill_shape(
        image,
        0.35 - y + 0.07 * generate_noise(rng, resolution, 2, 6),
        (0.84, 0.9, 0.95),
        edge_width=0.5 * resolution,
    )
    for horizon, green in ((0.6, (0.68, 0.78, 0.72)), (0.72, (0.56, 0.7, 0.5)), (0.86, (0.42, 0.58, 0.36))):
        _fill_shape(
            image,
            horizon
            - y
            + 0.035 * generate_noise(rng, resolution, 3)
            + 0.012 * generate_noise(rng, resolution, 25),
            green,
            edge_width=5,
        )
    return image * (
        1 + 0.04 * (y - 0.45).clip(0)[..., None] * 2 * generate_noise(rng, resolution, 25)[..., None]
    )
