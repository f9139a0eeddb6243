"""Export views as a COLMAP text model."""

from collections.abc import Generator
from pathlib import Path

from core.export.point_cloud import compute_seed_stride, create_point_records, subsample_view
from core.export.sorted_images import copy_color_images, get_padded_name
from core.export.view_spool import ViewSpool
from core.geometry.conventions import convert_rotation_to_quaternion


def write_colmap(views: ViewSpool, directory: Path) -> Generator[float]:
    # Gaussian Splatting reads images/ beside sparse/; nerfstudio's COLMAP parser reads it beside colmap/.
    for image_directory in (directory / "colmap/images", directory / "images"):
        copy_color_images(directory, image_directory, len(views))
    camera_lines = [
        "# CAMERA_ID MODEL WIDTH HEIGHT fx fy cx cy (the center of the top-left pixel is 0.5, 0.5)"
    ]
    image_lines = ["# IMAGE_ID QW QX QY QZ TX TY TZ CAMERA_ID NAME (world-to-camera), then an empty line"]
    point_lines = ["# POINT3D_ID X Y Z R G B ERROR (0 for a measured point, 1 for an inpainted point)"]
    stride = compute_seed_stride(views)
    for index, view in enumerate(views):
        image_id, intrinsics, camera_from_world = (
            index + 1,
            view.camera.intrinsics,
            view.camera.camera_from_world,
        )
        parameters = intrinsics.fx, intrinsics.fy, intrinsics.cx + 0.5, intrinsics.cy + 0.5
        camera_lines.append(
            _format_line(image_id, "PINHOLE", intrinsics.width, intrinsics.height, *parameters)
        )
        x, y, z, w = convert_rotation_to_quaternion(camera_from_world[:3, :3])
        image_name = get_padded_name(index, len(views))
        image_lines += [
            _format_line(image_id, w, x, y, z, *camera_from_world[:3, 3], image_id, image_name),
            "",
        ]
        points = create_point_records(subsample_view(view, stride))[
            ["x", "y", "z", "red", "green", "blue", "invented"]
        ]
        for point in points.tolist():
            point_lines.append("{} {:.5f} {:.5f} {:.5f} {} {} {} {}".format(len(point_lines), *point))
        yield image_id / len(views)
    model_directory = directory / "colmap/sparse/0"
    model_directory.mkdir(parents=True)
    for name, lines in (("cameras", camera_lines), ("images", image_lines), ("points3D", point_lines)):
        (model_directory / f"{name}.txt").write_text("\n".join(lines) + "\n")


def _format_line(*values: object) -> str:
    return " ".join(map(str, values))
