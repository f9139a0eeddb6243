"""Methods without learning: Open3D renders the reference frames, and OpenCV inpaints the holes."""

from collections.abc import Iterator, Sequence
from itertools import batched

import cv2
import numpy as np
from open3d.core import Tensor, float32
from open3d.t.geometry import Image, PointCloud, RaycastingScene, VoxelBlockGrid

from core.geometry.camera import Camera
from core.image.resampling import resample_to_intrinsics
from core.structures.rendered_view import RenderedView
from core.structures.scene import RGBDFrame, Scene

MILLIMETERS_PER_METER = 1000.0
MAX_DEPTH_METERS = 12.0
FRAME_BATCH_SIZE = 16  # bounds the point cloud's size on long scans
TSDF_VOXEL_METERS = 0.01
INPAINTING_RADIUS = 3


def complete_by_projection(scene: Scene, cameras: Sequence[Camera]) -> list[RenderedView]:
    """Project every reference pixel into each camera, with a z-buffer."""
    colors, depths = zip(*map(_create_empty_images, cameras), strict=True)
    for frames in batched(_read_frames(scene), FRAME_BATCH_SIZE):
        cloud = create_point_cloud(frames)
        for camera, color, depth in zip(cameras, colors, depths, strict=True):
            new_color, new_depth = project_point_cloud(cloud, camera)
            nearer_mask = (new_depth > 0) & ((depth == 0) | (new_depth < depth))
            color[nearer_mask], depth[nearer_mask] = new_color[nearer_mask], new_depth[nearer_mask]
    return list(map(_inpaint_view, cameras, colors, depths))


def complete_by_fusion(scene: Scene, cameras: Sequence[Camera]) -> list[RenderedView]:
    """Ray cast the mesh of a colored TSDF."""
    volume = VoxelBlockGrid(
        ["tsdf", "weight", "color"], [float32] * 3, [1, 1, 3], TSDF_VOXEL_METERS, 8, 50_000
    )
    for frame in _read_frames(scene):
        depth = Image(np.rint(frame.depth * MILLIMETERS_PER_METER).astype(np.uint16))
        camera = frame.depth_camera
        parameters = (
            Tensor.from_numpy(camera.intrinsics.matrix),
            Tensor.from_numpy(camera.camera_from_world),
            MILLIMETERS_PER_METER,
            MAX_DEPTH_METERS,
        )
        blocks = volume.compute_unique_block_coordinates(depth, *parameters)
        volume.integrate(blocks, depth, Image(_register_color(frame)), *parameters)
    mesh, ray_caster = volume.extract_triangle_mesh(0.5), RaycastingScene()
    ray_caster.add_triangles(mesh)
    corner_colors = mesh.vertex.colors.numpy()[mesh.triangle.indices.numpy()]
    return [_inpaint_view(camera, *_cast_rays(ray_caster, corner_colors, camera)) for camera in cameras]


def create_point_cloud(frames: Sequence[RGBDFrame]) -> PointCloud:
    positions = [frame.depth_camera.unproject(frame.depth)[frame.depth > 0] for frame in frames]
    cloud = PointCloud(np.concatenate(positions, dtype=np.float32))
    cloud.point.colors = np.concatenate(
        [_register_color(frame)[frame.depth > 0] for frame in frames]
    ) / np.float32(255)
    return cloud


def project_point_cloud(cloud: PointCloud, camera: Camera) -> tuple[np.ndarray, np.ndarray]:
    """Return color from 0 to 1, and depth in meters."""
    intrinsics = camera.intrinsics
    image = cloud.project_to_rgbd_image(
        intrinsics.width,
        intrinsics.height,
        intrinsics.matrix,
        camera.camera_from_world,
        1.0,
        MAX_DEPTH_METERS,
    )
    return image.color.as_tensor().numpy(), image.depth.as_tensor().numpy()[..., 0]


def _read_frames(scene: Scene) -> Iterator[RGBDFrame]:
    """Open3D raises an error for a frame that has no depth in range."""
    frames = filter(None, map(scene.read_frame, scene.frame_ids))
    return (frame for frame in frames if ((frame.depth > 0) & (frame.depth < MAX_DEPTH_METERS)).any())


def _register_color(frame: RGBDFrame) -> np.ndarray:
    return resample_to_intrinsics(
        frame.color, frame.color_camera.intrinsics, frame.depth_camera.intrinsics, extend=True
    )


def _create_empty_images(camera: Camera) -> tuple[np.ndarray, np.ndarray]:
    size = camera.intrinsics.height, camera.intrinsics.width
    return np.zeros((*size, 3), np.float32), np.zeros(size, np.float32)


def _cast_rays(
    ray_caster: RaycastingScene, corner_colors: np.ndarray, camera: Camera
) -> tuple[np.ndarray, np.ndarray]:
    directions = camera.intrinsics.compute_rays() @ camera.world_from_camera[:3, :3].T
    rays = np.dstack([np.broadcast_to(camera.position, directions.shape), directions]).astype(np.float32)
    hits = {name: values.numpy() for name, values in ray_caster.cast_rays(Tensor.from_numpy(rays)).items()}
    hit_mask = np.isfinite(hits["t_hit"])
    u, v = hits["primitive_uvs"][hit_mask].T
    color, depth = _create_empty_images(camera)
    color[hit_mask] = np.einsum(
        "kn,nkc->nc", [1 - u - v, u, v], corner_colors[hits["primitive_ids"][hit_mask]]
    )
    depth[hit_mask] = hits["t_hit"][hit_mask]
    return color, depth


def _inpaint_view(camera: Camera, color: np.ndarray, depth: np.ndarray) -> RenderedView:
    measured_mask = depth > 0
    hole_mask = (~measured_mask).astype(np.uint8)
    color = cv2.inpaint(
        cv2.convertScaleAbs(color, alpha=255), hole_mask, INPAINTING_RADIUS, cv2.INPAINT_TELEA
    )
    millimeters = np.rint(depth * MILLIMETERS_PER_METER).astype(np.uint16)
    depth = cv2.inpaint(millimeters, hole_mask, INPAINTING_RADIUS, cv2.INPAINT_NS) / np.float32(
        MILLIMETERS_PER_METER
    )
    return RenderedView(camera, color, depth, measured_mask, measured_mask.astype(np.float32))
