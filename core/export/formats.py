"""The registry of optional export formats."""

from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass
from pathlib import Path

from core.errors import InputError
from core.export.colmap import write_colmap
from core.export.figure_pages import write_figure_pages
from core.export.float_depth import write_float_depth
from core.export.nerfstudio import write_nerfstudio
from core.export.point_cloud import write_point_cloud
from core.export.tsdf_mesh import write_tsdf_mesh
from core.export.view_spool import ViewSpool


@dataclass(frozen=True)
class ExportFormat:
    label: str
    description: str
    # Adds files to a directory that already has the ScanNet layout, and yields the completed fraction.
    write: Callable[[ViewSpool, Path], Generator[float]]
    holds_gil: bool = False  # for seconds at a time, so a GUI must run it in a subprocess


EXPORT_FORMATS = {
    "nerfstudio": ExportFormat(
        "nerfstudio dataset", "transforms.json and a seed point cloud", write_nerfstudio
    ),
    "colmap": ExportFormat("COLMAP model", "colmap/ with images and a text model", write_colmap),
    "float-depth": ExportFormat("Float depth", "depth_float/ with .npy arrays in meters", write_float_depth),
    "cloud": ExportFormat(
        "Point cloud", "cloud.ply, colored, with inpainted points flagged", write_point_cloud
    ),
    "mesh": ExportFormat(
        "TSDF mesh", "mesh.ply, colored, fused from all views", write_tsdf_mesh, holds_gil=True
    ),
    "figure": ExportFormat(
        "Comparison figure", "figure.png: measured, completed, depth, confidence", write_figure_pages
    ),
}


def check_formats(format_names: Iterable[str]) -> None:
    for name in format_names:
        if name not in EXPORT_FORMATS:
            raise InputError(f"there is no export format {name!r}: choose from {', '.join(EXPORT_FORMATS)}")
