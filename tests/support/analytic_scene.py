"""An in-memory scan of a room with one red box, with analytic color and depth."""

import numpy as np

from core.geometry.camera import Camera
from core.geometry.intrinsics import Intrinsics
from core.geometry.transforms import look_at
from core.structures.scene import RGBDFrame, Scene, UnusableFrameError
from tests.support.scan_writers import intersect_room

ROOM_BOUNDS = np.array([[0, 0, 0], [5, 4, 2.6]])
BOX_BOUNDS = np.array([[1.6, 2.4, 0], [2.6, 3.0, 0.9]])
INTRINSICS = Intrinsics(160, 120, 140.0, 150.0, 76.3, 62.1)


def create_camera(eye, target=(2.3, 3.2, 0.6), intrinsics=INTRINSICS):
    return Camera(intrinsics, look_at(eye, target))


def render_frame(camera, exposure=1.0):
    _, depth = intersect_room(
        camera.world_from_camera, camera.intrinsics.compute_rays(), (ROOM_BOUNDS, BOX_BOUNDS)
    )
    points = camera.unproject(depth)
    box_mask = (np.abs(points - BOX_BOUNDS.mean(0)) < np.ptp(BOX_BOUNDS, axis=0) / 2 + 1e-4).all(-1)
    pattern = np.sin(points @ [[5, 1, 3], [2, 6, -2], [3, -4, 5]])
    color = np.where(box_mask[..., None], (170, 70, 60), (110, 130, 150)) + 35 * pattern
    return RGBDFrame((color * exposure).round().astype(np.uint8), camera, depth, camera)


def create_scene(cameras, unusable_ids=(), decoded_ids=None):
    """Frame IDs are indices into `cameras`. Each ID that is decoded is appended to `decoded_ids`."""

    def decode_frame(frame_id, width):
        if decoded_ids is not None:
            decoded_ids.append(frame_id)
        if frame_id in unusable_ids:
            raise UnusableFrameError("it has no depth")
        return render_frame(cameras[frame_id])

    return Scene("analytic room", None, dict(enumerate(cameras)), decode_frame)


def create_trajectory_scene(frame_count=9):
    """Return a scan whose camera translates along the room while panning from side to side."""
    offsets = np.linspace(0.8, 4.2, frame_count)
    return create_scene([create_camera((x, 0.7, 1.5), (x + np.sin(3 * x), 3.2, 0.7)) for x in offsets])
