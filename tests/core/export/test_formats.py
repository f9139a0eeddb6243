"""Each format is read back by a third-party reader, and must match the room within 2 mm."""

import json
from dataclasses import replace

import numpy as np
import open3d as o3d
import pycolmap
import pytest
from PIL import Image

from core.datasets.loader import load_scene
from core.export.exporter import ExportOptions, ViewMetadata, export_views
from core.export.formats import EXPORT_FORMATS
from core.export.tsdf_mesh import compute_voxel_size
from core.geometry.intrinsics import Intrinsics
from core.io.cameras.loader import read_camera_file
from tests.support.scan_writers import (
    INTRINSICS,
    assert_scene_matches_room,
    compute_distance_to_room,
    compute_room_colors,
    convert_pose_to_opengl,
    create_completed_view,
    encode_sens,
    write_file,
)

VIEWS = [
    create_completed_view(0, INTRINSICS.scale(3)),
    create_completed_view(3, Intrinsics(200, 300, 260, 240, 80, 170)),
]


@pytest.fixture(scope="module")
def export_directory(tmp_path_factory):
    root = tmp_path_factory.mktemp("formats")
    scene = load_scene(write_file(root / "scan.sens", encode_sens()))
    list(
        export_views(
            [(view, ViewMetadata()) for view in VIEWS],
            2,
            root / "out",
            scene,
            ExportOptions(list(EXPORT_FORMATS)),
        )
    )
    return root / "out"


def assert_points_on_room(points):
    assert len(points) > 10_000
    assert compute_distance_to_room(np.asarray(points)).max() < 0.002


def unproject_with_open3d(depth_path, intrinsic_matrix, camera_from_world):
    image = o3d.io.read_image(str(depth_path))
    intrinsic = o3d.camera.PinholeCameraIntrinsic(*np.asarray(image).shape[::-1], intrinsic_matrix)
    return o3d.geometry.PointCloud.create_from_depth_image(image, intrinsic, camera_from_world).points


@pytest.mark.parametrize("index", [0, 1])
def test_scannet_layout_matches_view(export_directory, index):
    matrix, pose = (np.loadtxt(export_directory / f"{name}/{index}.txt") for name in ("intrinsic", "pose"))
    assert_points_on_room(
        unproject_with_open3d(export_directory / f"depth/{index}.png", matrix[:3, :3], np.linalg.inv(pose))
    )
    color, depth, mask, confidence = (
        np.asarray(Image.open(export_directory / f"{name}/{index}.png"))
        for name in ("color", "depth", "mask", "confidence")
    )
    view = VIEWS[index]
    assert depth.dtype == np.uint16
    np.testing.assert_array_equal(color, view.color)
    np.testing.assert_allclose(depth / 1000, view.depth, atol=0.00051)
    np.testing.assert_array_equal(mask, view.measured_mask * 255)
    np.testing.assert_allclose(confidence / 255, view.confidence, atol=0.002)


def test_float_depth_is_exact(export_directory):
    np.testing.assert_array_equal(np.load(export_directory / "depth_float/1.npy"), VIEWS[1].depth)


@pytest.mark.parametrize("entry_name", ["", "transforms.json"])
def test_export_reloads_with_intrinsics_and_inpainted_masks(export_directory, entry_name):
    scene = load_scene(export_directory / entry_name)
    assert_scene_matches_room(scene, [0, 1])
    assert scene.up.tolist() == [0, 0, 1]
    for index, view in enumerate(VIEWS):
        np.testing.assert_allclose(scene.cameras[index].intrinsics.matrix, view.camera.intrinsics.matrix)
        np.testing.assert_array_equal(scene.read_frame(index).inpainted_mask, ~view.measured_mask)
        assert read_camera_file(export_directory).cameras[index].intrinsics == view.camera.intrinsics


def test_nerfstudio_matches_room(export_directory):
    document = json.loads((export_directory / "transforms.json").read_text())
    for frame, view in zip(document["frames"], VIEWS, strict=True):
        matrix = np.array(
            [[frame["fl_x"], 0, frame["cx"] - 0.5], [0, frame["fl_y"], frame["cy"] - 0.5], [0, 0, 1]]
        )
        camera_from_world = np.linalg.inv(convert_pose_to_opengl(np.array(frame["transform_matrix"])))
        assert_points_on_room(
            unproject_with_open3d(export_directory / frame["depth_file_path"], matrix, camera_from_world)
        )
        assert Image.open(export_directory / frame["file_path"]).size == (frame["w"], frame["h"])
        np.testing.assert_array_equal(
            np.asarray(Image.open(export_directory / frame["mask_path"])) > 0, view.measured_mask
        )
    assert_points_on_room(o3d.io.read_point_cloud(str(export_directory / document["ply_file_path"])).points)


def test_nerfstudio_declares_identity_transform(export_directory):
    document = json.loads((export_directory / "transforms.json").read_text())
    np.testing.assert_array_equal(document["applied_transform"], np.eye(4)[:3])


def test_image_names_sort_in_view_order(start_export, tmp_path):
    views = [create_completed_view(index / 3) for index in range(11)]
    list(start_export(tmp_path / "out", views, formats=["nerfstudio", "colmap"]))
    frame_paths = [
        frame["file_path"] for frame in json.loads((tmp_path / "out/transforms.json").read_text())["frames"]
    ]
    assert frame_paths == sorted(frame_paths)
    model = pycolmap.Reconstruction(str(tmp_path / "out/colmap/sparse/0"))
    for name, view in zip(sorted(image.name for image in model.images.values()), views, strict=True):
        np.testing.assert_array_equal(Image.open(tmp_path / "out/colmap/images" / name), view.color)
        np.testing.assert_array_equal(Image.open(tmp_path / "out/images" / name), view.color)


def test_colmap_matches_room(export_directory):
    model = pycolmap.Reconstruction(str(export_directory / "colmap/sparse/0"))
    assert_points_on_room([point.xyz for point in model.points3D.values()])
    assert len(model.images) == 2
    for image in model.images.values():
        depth = np.asarray(Image.open(export_directory / "depth" / image.name)).reshape(-1, 1) / 1000
        rows, columns = np.mgrid[: image.camera.height, : image.camera.width] + 0.5
        rays = image.camera.cam_from_img(np.c_[columns.ravel(), rows.ravel()])
        assert_points_on_room(image.cam_from_world().inverse() * (np.c_[rays, np.ones(len(rays))] * depth))


def test_colmap_flags_inpainted_points(export_directory):
    model = pycolmap.Reconstruction(str(export_directory / "colmap/sparse/0"))
    assert np.mean([point.error for point in model.points3D.values()]) == pytest.approx(1 / 3, abs=0.01)


def test_point_cloud_flags_inpainted_points(export_directory):
    points = o3d.t.io.read_point_cloud(str(export_directory / "cloud.ply")).point
    assert_points_on_room(points.positions.numpy())
    np.testing.assert_array_equal(
        points.colors.numpy(), np.concatenate([view.color.reshape(-1, 3) for view in VIEWS])
    )
    np.testing.assert_array_equal(
        points.invented.numpy().ravel(), np.concatenate([~view.measured_mask.ravel() for view in VIEWS])
    )


def test_mesh_matches_room(export_directory):
    mesh = o3d.io.read_triangle_mesh(str(export_directory / "mesh.ply"))
    vertices = np.asarray(mesh.vertices)
    assert mesh.get_surface_area() > 5
    assert np.median(compute_distance_to_room(vertices)) < 0.002
    assert np.median(np.abs(np.asarray(mesh.vertex_colors) * 255 - compute_room_colors(vertices))) < 3


@pytest.mark.parametrize("use_subprocess", [False, True])
def test_mesh_flags_inpainted_vertices(start_export, tmp_path, use_subprocess):
    view = create_completed_view(0)
    list(start_export(tmp_path / "out", [view], formats=["mesh"], use_subprocess=use_subprocess))
    vertices = o3d.t.io.read_point_cloud(str(tmp_path / "out/mesh.ply")).point
    pixels, _ = view.camera.project(vertices.positions.numpy())
    is_inpainted = pixels[:, 0] < INTRINSICS.width // 3 - 0.5
    assert np.mean(vertices.invented.numpy().ravel() == is_inpainted) > 0.99


def test_compute_voxel_size_grows_for_large_scene():
    view = create_completed_view(0, INTRINSICS.scale(8))
    assert compute_voxel_size([view])[0] == 0.01
    assert compute_voxel_size([replace(view, depth=view.depth * 15)])[0] > 0.03


def test_figure_has_eight_views_per_page(start_export, tmp_path):
    list(start_export(tmp_path / "out", [create_completed_view(0)] * 9, formats=["figure"]))
    heights = [Image.open(tmp_path / "out" / name).height for name in ("figure.png", "figure-2.png")]
    assert heights[0] - heights[1] == 7 * (267 + 30)
