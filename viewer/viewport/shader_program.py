"""Loading and parameterizing the shader programs in `resources/shaders`."""

from collections.abc import Mapping

import numpy as np
from vispy import gloo

from resources import DIRECTORY

type Uniforms = Mapping[str, object]

QUAD_CORNERS = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], np.float32)
QUAD_TRIANGLE_INDICES = [0, 1, 2, 0, 2, 3]


class ShaderProgram(gloo.Program):
    def __init__(self, vertex_file_name: str, *fragment_file_names: str) -> None:
        """The fragment shader is the concatenation of `fragment_file_names`."""
        vertex_source, *fragment_sources = (
            (DIRECTORY / "shaders" / file_name).read_text("utf-8")
            for file_name in (vertex_file_name, *fragment_file_names)
        )
        super().__init__(vertex_source, "\n".join(fragment_sources))

    def set_variables(self, values: Uniforms) -> None:
        """Assign the `values` that this program declares, so that one mapping can serve several programs."""
        for name, value in values.items():
            if name in self:
                self[name] = value
