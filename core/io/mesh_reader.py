"""A scan's own mesh, for display."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from core.errors import InputError
from core.io.parsing import translate_parse_errors
from core.runtime.open3d_loader import load_open3d
from core.runtime.subprocess_runner import iterate_in_subprocess
from core.structures.point_cloud import PointCloud, TriangleMesh

HEADER_BYTES = 2**16


def read_mesh(path: Path) -> TriangleMesh:
    with translate_parse_errors(path), path.open("rb") as file:
        header = file.read(HEADER_BYTES).partition(b"end_header")
        counts = re.findall(rb"(?m)^element\s+\S+\s+(\S+)", header[0])
        if not header[1] or sum(abs(int(count)) for count in counts) > path.stat().st_size:
            raise InputError(
                "its header declares more data than the file contains, so the cloud is shown instead"
            )
    (mesh,) = iterate_in_subprocess(_load_ply_mesh, path)
    return mesh


def _load_ply_mesh(path: Path) -> Iterator[TriangleMesh]:
    open3d = load_open3d("the scan's mesh")
    with open3d.utility.VerbosityContextManager(open3d.utility.VerbosityLevel.Error):
        mesh = open3d.io.read_triangle_mesh(path)
    positions, triangles = np.asarray(mesh.vertices, np.float32), np.asarray(mesh.triangles)
    if not len(triangles) or triangles.min() < 0 or triangles.max() >= len(positions):
        raise InputError(f"{path} is not a mesh that can be read, so the cloud is shown instead")
    mesh.compute_vertex_normals()
    normals = np.asarray(mesh.vertex_normals, np.float32)
    shading = 0.6 + 0.25 * normals @ np.full((3, 3), (0.3, 0.5, 0.8), np.float32).T
    colors = np.asarray(mesh.vertex_colors, np.float32) if mesh.has_vertex_colors() else shading
    vertices = PointCloud(positions, colors, normals, np.zeros(len(positions), np.int64), 0.0)
    yield TriangleMesh(vertices, triangles.astype(np.uint32))
