"""Write binary PLY files. Open3D's writers neither stream nor report a full disk."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

_PLY_TYPE_NAMES = {"<f4": "float", "|u1": "uchar"}
_FACE_DTYPE = np.dtype([("vertex_count", "u1"), ("vertex_indices", "<i4", 3)])
# Field names are stored property names.
VERTEX_DTYPE = np.dtype(
    [*((axis, "<f4") for axis in "xyz"), *((name, "u1") for name in ("red", "green", "blue", "invented"))]
)
POINT_DTYPE = np.dtype([*VERTEX_DTYPE.descr, ("confidence", "<f4")])


def encode_ply_header(vertex_dtype: np.dtype, vertex_count: int, extra_lines: Sequence[str] = ()) -> bytes:
    lines = [
        "ply",
        "format binary_little_endian 1.0",
        "comment metres, in the source scan's world",
        f"element vertex {vertex_count}",
        *(f"property {_PLY_TYPE_NAMES[str(type_code)]} {name}" for name, type_code, *_ in vertex_dtype.descr),
        *extra_lines,
        "end_header\n",
    ]
    return "\n".join(lines).encode()


def write_mesh(path: Path, vertices: np.ndarray, triangles: np.ndarray) -> None:
    """Write `vertices`, a structured array, and `triangles`, vertex indices of shape (n, 3)."""
    faces = np.empty(len(triangles), _FACE_DTYPE)
    faces["vertex_count"], faces["vertex_indices"] = 3, triangles
    face_lines = f"element face {len(faces)}", "property list uchar int vertex_indices"
    with path.open("wb") as file:
        file.write(encode_ply_header(vertices.dtype, len(vertices), face_lines))
        file.write(vertices.tobytes())
        file.write(faces.tobytes())
