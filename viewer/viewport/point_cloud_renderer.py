"""Drawing of point clouds as GL points, and of meshes as triangles."""

from threading import Event

import numpy as np
from vispy import gloo

from core.structures.point_cloud import PointCloud, TriangleMesh
from viewer.viewport.shader_program import ShaderProgram, Uniforms

SPLAT_SIZE_PER_SPACING = 1.45  # A square this wide leaves no gaps on a slanted surface.
BATCH_POINT_COUNT = 2**17  # Drawing can be canceled between batches.
ATTRIBUTE_NAMES = ("a_position", "a_color", "a_normal", "a_frame_id")


class PointCloudRenderer:
    """Keeps the vertex buffers of the geometry that it drew last."""

    def __init__(self, program: ShaderProgram) -> None:
        self._program = program  # Shared, so that no level of detail waits for shader compilation.
        self._uploaded_geometry: PointCloud | TriangleMesh | None = None
        self._vertex_buffers = {name: gloo.VertexBuffer() for name in ATTRIBUTE_NAMES}
        self._index_buffer = gloo.IndexBuffer()

    def draw_geometry(
        self,
        geometry: PointCloud | TriangleMesh,
        uniforms: Uniforms,
        pixels_per_meter: float,
        cancel_event: Event,
    ) -> None:
        """`pixels_per_meter` scales the splats; it is measured at clip w = 1."""
        vertices = geometry.vertices if isinstance(geometry, TriangleMesh) else geometry
        if not len(vertices):
            return
        if geometry is not self._uploaded_geometry:
            self._uploaded_geometry = geometry
            arrays = vertices.positions, vertices.colors, vertices.normals, vertices.frame_ids
            for vertex_buffer, array in zip(self._vertex_buffers.values(), arrays, strict=True):
                vertex_buffer.set_data(np.ascontiguousarray(array, np.float32))
            if isinstance(geometry, TriangleMesh):
                # vispy compares dtypes by identity, which fails for an unpickled array.
                self._index_buffer.set_data(geometry.triangles.view(np.uint32))
        point_size = SPLAT_SIZE_PER_SPACING * vertices.spacing * pixels_per_meter
        self._program.set_variables({**uniforms, "u_point_size": point_size})
        if isinstance(geometry, TriangleMesh):
            self._program.set_variables(self._vertex_buffers)
            self._program.draw("triangles", self._index_buffer)
            return
        for start in range(0, len(vertices), BATCH_POINT_COUNT):
            if cancel_event.is_set():
                return
            batch = slice(start, start + BATCH_POINT_COUNT)
            self._program.set_variables(
                {name: buffer[batch] for name, buffer in self._vertex_buffers.items()}
            )
            self._program.draw("points")
