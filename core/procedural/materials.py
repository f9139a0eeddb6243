"""Random materials with the color distribution of homes and offices."""

import colorsys
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from PIL import Image

from core.procedural import patterns
from core.procedural.mesh_builder import Material, Vector3
from core.procedural.patterns import Pattern
from core.procedural.textures import Texture

PATTERN_VARIANT_COUNT = 6
PRINT_RESOLUTION = 128


class MaterialPalette:
    """One room's materials. Woods and fabrics are shared between its furniture."""

    def __init__(self, rng: np.random.Generator, images: Sequence[np.ndarray]) -> None:
        self.rng = rng
        self._prints = [
            Texture(
                _sample_crop(rng, self.choose_option(images)) if len(images) else _generate_color_patches(rng)
            )
            for _ in range(6)
        ]
        self._woods = [
            self._sample_textured_material(self._sample_wood_color(), patterns.generate_wood, 0.6, 1.4)
            for _ in range(2)
        ]
        self._fabrics = [
            self._sample_textured_material(self.sample_color(), patterns.generate_fabric, 0.3, 0.8)
            for _ in range(2)
        ]
        self.white = Material(self._sample_hsv((0.08, 0.16), (0, 0.12), (0.78, 0.95)))
        self.dark = Material(self._sample_hsv((0, 1), (0, 0.15), (0.1, 0.25)))
        self.metal = Material(self._sample_hsv((0, 1), (0, 0.06), (0.45, 0.75)))
        self.trim = self.choose_option([self.white, self.white, self.sample_wood(), self.dark])

    def choose_option[Option](self, options: Sequence[Option]) -> Option:
        return options[int(self.rng.integers(len(options)))]

    def sample_bernoulli(self, probability: float) -> bool:
        return self.rng.random() < probability

    def sample_color(self) -> Vector3:
        """Sample a color, biased toward gray, brown and blue."""
        hue = self.choose_option([(0.03, 0.13), (0.03, 0.13), (0.55, 0.65), (0, 1)])
        return self._sample_hsv(hue, self.choose_option([(0, 0.15), (0.1, 0.4), (0.2, 0.75)]), (0.18, 0.85))

    def sample_wood(self) -> Material:
        return self.choose_option(self._woods)

    def sample_board(self) -> Material:
        return self.choose_option(
            [
                self.sample_wood(),
                self.sample_wood(),
                self.sample_wood(),
                self.white,
                self.dark,
                self.sample_plastic(),
            ]
        )

    def sample_frame(self) -> Material:
        return self.choose_option([self.sample_wood(), self.dark, self.metal])

    def sample_plastic(self) -> Material:
        return self.choose_option(
            [self.white, self.dark, Material(self.sample_color()), Material(self.sample_color())]
        )

    def sample_upholstery(self) -> Material:
        return self.choose_option(self._fabrics)

    def sample_cloth(self) -> Material:
        pattern = self.choose_option(
            [
                patterns.generate_fabric,
                patterns.generate_carpet,
                patterns.generate_stripes,
                patterns.generate_ornament,
            ]
        )
        return self._sample_textured_material(
            self.choose_option([self.sample_color(), self.sample_color(), self.white.color]),
            pattern,
            0.4,
            1.4,
        )

    def sample_worktop(self) -> Material:
        return self._sample_textured_material(
            self.choose_option([self.sample_color(), self.white.color]), patterns.generate_stone, 0.5, 1.2
        )

    def sample_foliage(self) -> Material:
        return self._sample_textured_material(
            self._sample_hsv((0.2, 0.36), (0.4, 0.7), (0.3, 0.55)), patterns.generate_stone, 0.5, 1
        )

    def sample_print(self) -> Material:
        return Material((0.95, 0.95, 0.95), self.choose_option(self._prints), None)

    def sample_book_cover(self) -> Material:
        if self.sample_bernoulli(0.3):
            return self.sample_print()
        return Material(
            self.sample_color(),
            patterns.get_texture(
                patterns.generate_book_spine, int(self.rng.integers(PATTERN_VARIANT_COUNT)), 64
            ),
            None,
        )

    def sample_screen(self) -> Material:
        return (
            replace(self.sample_print(), emission=0.4)
            if self.sample_bernoulli(0.3)
            else Material((0.1, 0.1, 0.12))
        )

    def sample_window_pane(self) -> Material:
        pane = self.choose_option(
            [
                self.sample_print(),
                self._sample_textured_material((0.95, 0.98, 1), patterns.generate_stone, 2, 4),
            ]
        )
        return replace(pane, emission=self.choose_option([0.1, 1.5, 2.5, 4]), transmits_sunlight=True)

    def sample_flooring(self) -> Material:
        return self.choose_option(
            [
                self._sample_textured_material(self._sample_wood_color(), patterns.generate_planks, 1.4, 2.6),
                self._sample_textured_material(
                    self._sample_hsv((0.05, 0.14), (0, 0.3), (0.55, 0.9)), patterns.generate_tiles, 1.4, 2.6
                ),
                self._sample_textured_material(
                    self._sample_hsv((0.05, 0.14), (0, 0.35), (0.35, 0.75)),
                    patterns.generate_carpet,
                    0.8,
                    2.5,
                ),
                self._sample_textured_material(
                    self.sample_color(),
                    self.choose_option([patterns.generate_carpet, patterns.generate_stone]),
                    0.8,
                    2.5,
                ),
            ]
        )

    def sample_wall(self) -> Material:
        neutral_color = self._sample_hsv((0.07, 0.16), (0, 0.25), (0.72, 0.95))
        color = (
            neutral_color
            if self.sample_bernoulli(0.8)
            else self._sample_hsv((0, 1), (0.1, 0.45), (0.5, 0.88))
        )
        if self.sample_bernoulli(0.82):
            return self._sample_textured_material(color, patterns.generate_paint, 1.5, 3)
        return self._sample_textured_material(
            color,
            self.choose_option([patterns.generate_bricks, patterns.generate_tiles, patterns.generate_wood]),
            0.8,
            1.6,
        )

    def _sample_wood_color(self) -> Vector3:
        return self._sample_hsv((0.055, 0.105), (0.3, 0.65), (0.3, 0.88))

    def _sample_hsv(self, *ranges: tuple[float, float]) -> Vector3:
        """Sample an RGB color uniformly from `ranges` of hue, saturation and value."""
        return colorsys.hsv_to_rgb(*(low + (high - low) * self.rng.random() for low, high in ranges))

    def _sample_textured_material(
        self, color: Vector3, pattern: Pattern, min_texture_size: float, max_texture_size: float
    ) -> Material:
        texture = patterns.get_texture(pattern, int(self.rng.integers(PATTERN_VARIANT_COUNT)))
        return Material(color, texture, self.rng.uniform(min_texture_size, max_texture_size))


def _sample_crop(rng: np.random.Generator, image: np.ndarray) -> np.ndarray:
    crop_size = max(1, int(min(image.shape[:2]) * rng.uniform(0.3, 1)))
    top, left = (rng.integers(length - crop_size + 1) for length in image.shape[:2])
    crop = Image.fromarray(image[top : top + crop_size, left : left + crop_size])
    return (
        np.asarray(crop.resize((PRINT_RESOLUTION, PRINT_RESOLUTION), Image.Resampling.BILINEAR), np.float32)
        / 255
    )


def _generate_color_patches(rng: np.random.Generator) -> np.ndarray:
    """Draw overlapping rectangles, as a substitute texture when no images are given."""
    image = np.tile(rng.uniform(0.4, 0.9) + rng.normal(0, 0.06, 3), (PRINT_RESOLUTION, PRINT_RESOLUTION, 1))
    for size in np.geomspace(PRINT_RESOLUTION, 8, 14):
        (top, left), (patch_height, patch_width) = (
            rng.integers(PRINT_RESOLUTION, size=2),
            (size * rng.uniform(0.2, 1, 2)).astype(int),
        )
        image[top : top + patch_height, left : left + patch_width] = rng.uniform(0.15, 0.85) + rng.normal(
            0, 0.12, 3
        )
    return image
