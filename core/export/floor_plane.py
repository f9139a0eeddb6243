"""A quick estimate of the floor, for exports whose caller has not reconstructed the scan."""

import numpy as np

from core.geometry.intrinsics import Intrinsics
from core.reconstruction.normals import estimate_oriented_points, transform_oriented_points
from core.reconstruction.point_cloud_lod import select_diverse_frames
from core.reconstruction.room_frame import RoomFrame, estimate_up_vector
from core.structures.point_cloud import PointCloud, concatenate_point_clouds
from core.structures.scene import RGBDFrame, Scene

FRAME_COUNT = 12
SAMPLE_WIDTH = 80


def estimate_room_frame(scene: Scene) -> RoomFrame | None:
    """Estimate from FRAME_COUNT subsampled frames. Returns None if they have no depth."""
    frame_ids = select_diverse_frames(scene, scene.frame_ids, FRAME_COUNT)
    frames = (scene.read_frame(frame_id, SAMPLE_WIDTH) for frame_id in frame_ids)
    clouds = [cloud for frame in frames if frame and len(cloud := _sample_frame(frame))]
    if not clouds:
        return None
    cloud = concatenate_point_clouds(clouds)
    cameras = [scene.cameras[frame_id] for frame_id in scene.frame_ids]
    return RoomFrame.from_point_cloud(
        cloud, estimate_up_vector(cameras, cloud) if scene.up is None else scene.up
    )


def _sample_frame(frame: RGBDFrame) -> PointCloud:
    stride = max(1, frame.depth.shape[1] // SAMPLE_WIDTH)
    depth = np.ascontiguousarray(frame.depth[::stride, ::stride])
    intrinsics = Intrinsics.from_matrix(
        depth.shape[1], depth.shape[0], frame.depth_camera.intrinsics.matrix / stride
    )
    _, points, normals = estimate_oriented_points(intrinsics, depth)
    positions, normals = transform_oriented_points(frame.depth_camera, points, normals)
    return PointCloud(
        positions.T, np.zeros_like(positions.T), normals.T, np.zeros(positions.shape[1], np.int64), 0.0
    )
