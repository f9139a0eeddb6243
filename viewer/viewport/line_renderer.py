"""Drawing of antialiased world-space lines in one call."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtGui import QColor
from vispy import gloo

from viewer.viewport.primitives import LineBatch
from viewer.viewport.shader_program import QUAD_CORNERS, QUAD_TRIANGLE_INDICES, ShaderProgram, Uniforms

VERTEX_DTYPE = np.dtype(
    [
        ("a_position", np.float32, (3,)),
        ("a_opposite_position", np.float32, (3,)),
        ("a_color", np.float32, (4,)),
        ("a_style", np.float32, (3,)),
        ("a_end_sign", np.float32),
    ]
)
# For each of a segment's six vertices: its endpoint, and its side of the centerline.
ENDPOINT_INDICES, SIDE_INDICES = QUAD_CORNERS[QUAD_TRIANGLE_INDICES].astype(int).T


class LineRenderer:
    def __init__(self, *fragment_file_names: str) -> None:
        self._program = ShaderProgram("lines.vert", *fragment_file_names)
        self._vertex_buffer = gloo.VertexBuffer(np.zeros(1, VERTEX_DTYPE))

    def draw_lines(self, batches: Sequence[LineBatch], uniforms: Uniforms) -> None:
        if any(len(batch.segments) for batch in batches):
            self._vertex_buffer.set_data(
                np.concatenate([_build_vertices(batch) for batch in batches]).ravel()
            )
            self._program.bind(self._vertex_buffer)
            self._program.set_variables(uniforms)
            self._program.draw("triangles")


def _build_vertices(batch: LineBatch) -> np.ndarray:
    style, color = batch.style, QColor(batch.style.color)
    vertices = np.empty((len(batch.segments), len(ENDPOINT_INDICES)), VERTEX_DTYPE)
    vertices["a_position"] = batch.segments[:, ENDPOINT_INDICES]
    vertices["a_opposite_position"] = batch.segments[:, 1 - ENDPOINT_INDICES]
    vertices["a_color"] = color.redF(), color.greenF(), color.blueF(), style.opacity
    vertices["a_color"][..., 3] *= np.broadcast_to(batch.endpoint_opacities, (len(vertices), 2))[
        :, ENDPOINT_INDICES
    ]
    vertices["a_style"] = [
        (style.width * (side - 0.5), style.occluded_opacity, style.outline_opacity) for side in SIDE_INDICES
    ]
    vertices["a_end_sign"] = 2 * ENDPOINT_INDICES - 1
    return vertices
