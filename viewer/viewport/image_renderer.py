"""Drawing of the images in frusta in one call, from a texture atlas."""

from collections.abc import Sequence
from weakref import ref

import numpy as np
from vispy import gloo

from core.image.resampling import resize_nearest
from viewer.viewport.primitives import ImageQuad, ImageSource
from viewer.viewport.shader_program import QUAD_CORNERS, QUAD_TRIANGLE_INDICES, ShaderProgram, Uniforms

ATLAS_SIDE = 1024
COLUMN_COUNTS = (4, 8, 16, 32)  # The smallest that holds every image is used.


class ImageRenderer:
    def __init__(self) -> None:
        self._program = ShaderProgram("images.vert", "depth.glsl", "images.frag")
        self._atlas = gloo.Texture2D((ATLAS_SIDE, ATLAS_SIDE, 3), interpolation="linear")
        self._column_count = 0
        self._tile_sources: dict[int, ref[ImageSource]] = {}  # Weak, so that replaced results are freed.

    def draw_images(self, quads: Sequence[ImageQuad], uniforms: Uniforms) -> None:
        quads = quads[: COLUMN_COUNTS[-1] ** 2]
        if not quads:
            return
        column_count = next(count for count in COLUMN_COUNTS if count**2 >= len(quads))
        if column_count != self._column_count:
            self._column_count, self._tile_sources = column_count, {}
        tile_side = ATLAS_SIDE // column_count
        rows, columns = np.divmod(self._upload_tiles([quad.source for quad in quads]), column_count)
        # Sampling between the outer texel centers keeps adjacent tiles from bleeding in.
        texels = tile_side * np.column_stack([columns, rows])[:, None] + 0.5 + (tile_side - 1) * QUAD_CORNERS
        positions = np.array([quad.corners for quad in quads])
        attributes = {
            name: np.concatenate(values[:, QUAD_TRIANGLE_INDICES], dtype=np.float32)
            for name, values in (("a_position", positions), ("a_uv", texels / ATLAS_SIDE))
        }
        self._program.set_variables({**uniforms, **attributes, "u_atlas": self._atlas})
        self._program.draw("triangles")

    def _upload_tiles(self, sources: Sequence[ImageSource]) -> list[int]:
        """Return the tile index of each source, uploading those that the atlas lacks."""
        tile_side = ATLAS_SIDE // self._column_count
        resident_indices = {source_ref(): index for index, source_ref in self._tile_sources.items()}
        tile_indices = {source: resident_indices[source] for source in sources if source in resident_indices}
        free_indices = iter(set(range(self._column_count**2)) - set(tile_indices.values()))
        for source in sources:
            if source not in tile_indices:
                tile_indices[source] = index = next(free_indices)
                self._tile_sources[index] = ref(source)
                offset = tuple(tile_side * coordinate for coordinate in divmod(index, self._column_count))
                self._atlas.set_data(
                    np.ascontiguousarray(resize_nearest(source.color, (tile_side, tile_side))), offset
                )
        return [tile_indices[source] for source in sources]
