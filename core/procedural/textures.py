"""Mipmapped square textures, and a texture atlas for vectorized sampling."""

from collections.abc import Sequence

import numpy as np


class Texture:
    """A tileable mipmap of `image`: RGB floats from 0 to 1, top row first, with a power-of-two size."""

    def __init__(self, image: np.ndarray) -> None:
        self.resolution = len(image)
        level = np.broadcast_to(np.atleast_3d(image), (self.resolution, self.resolution, 3))[::-1]
        level = level.clip(0, 1).astype(np.float32)
        self.levels = [_pack_texels(level)]
        while len(level) > 1:
            level = level[::2] + level[1::2]
            level = (level[:, ::2] + level[:, 1::2]) / 4
            self.levels.append(_pack_texels(level))
        self.mean = level[0, 0]


def _pack_texels(level: np.ndarray) -> np.ndarray:
    """Pack each texel into a uint32, repeating the first row and column so that filtering need not wrap."""
    texels = np.zeros((len(level) + 1, len(level) + 1, 4), np.uint8)
    texels[:-1, :-1, :3] = level * 255 + 0.5
    texels[-1] = texels[0]
    texels[:, -1] = texels[:, 0]
    return texels.view(np.uint32).ravel()


def _lerp_texels(first: np.ndarray, second: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Interpolate packed texels, two channels per multiplication. `weight` of `second` is from 0 to 256."""
    inverse_weight, red_blue_mask = 256 - weight, 0x00FF00FF
    red_blue = (
        (first & red_blue_mask) * inverse_weight + (second & red_blue_mask) * weight + 0x00800080
    ) >> 8 & red_blue_mask
    green = ((first & 0xFF00) * inverse_weight + (second & 0xFF00) * weight + 0x8000) >> 8 & 0xFF00
    return red_blue | green


class TextureAtlas:
    def __init__(self, textures: Sequence[Texture]) -> None:
        levels = [level for texture in textures for level in texture.levels]
        self._texels = np.concatenate(levels)
        self._level_offsets = np.cumsum([0] + [len(level) for level in levels[:-1]], dtype=np.int32)
        self._resolutions = np.array([round(len(level) ** 0.5) - 1 for level in levels], np.int32)
        self._coarsest_levels = np.cumsum([len(texture.levels) for texture in textures]) - 1

    def sample_trilinear(
        self, texture_indices: np.ndarray, u: np.ndarray, v: np.ndarray, footprint: np.ndarray
    ) -> np.ndarray:
        """Return uint8 colors of shape (sample, 3). `u`, `v` and `footprint` are in texture tiles."""
        coarsest_level = self._coarsest_levels.take(texture_indices)
        finest_level = np.concatenate([[0], self._coarsest_levels[:-1] + 1]).take(texture_indices)
        level_of_detail = np.clip(-np.log2(footprint), 0, (coarsest_level - finest_level).astype(np.float32))
        integer_level = np.floor(level_of_detail)
        coarse_level = coarsest_level - integer_level.astype(np.intp)
        fine_level = np.maximum(coarse_level - 1, finest_level)
        weight = ((level_of_detail - integer_level) * 256).astype(np.uint32)
        u, v = u - np.floor(u), v - np.floor(v)
        texels = _lerp_texels(
            self._sample_bilinear(coarse_level, u, v), self._sample_bilinear(fine_level, u, v), weight
        )
        return texels.view(np.uint8).reshape(-1, 4)[:, :3]

    def _sample_bilinear(self, levels: np.ndarray, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        resolution = self._resolutions.take(levels)
        scale = (resolution << 8).astype(np.float32)
        x, y = (u * scale).astype(np.int32) - 128, (v * scale).astype(np.int32) - 128
        top_indices = (
            self._level_offsets.take(levels)
            + (y >> 8 & resolution - 1) * (resolution + 1)
            + (x >> 8 & resolution - 1)
        ).astype(np.intp)
        bottom_indices = top_indices + (resolution + 1)
        weight_x, weight_y = (x & 255).view(np.uint32), (y & 255).view(np.uint32)
        left, right = self._texels, self._texels[1:]
        rows = [
            _lerp_texels(left.take(row), right.take(row), weight_x) for row in (top_indices, bottom_indices)
        ]
        return _lerp_texels(rows[0], rows[1], weight_y)
