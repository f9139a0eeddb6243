import numpy as np
from numpy.testing import assert_allclose

from core.planning.panorama import compute_panorama_pixels, render_panorama


def create_wall(north, half_width, spacing=0.05):
    east, up = np.meshgrid(*[np.arange(-half_width, half_width, spacing)] * 2)
    return np.stack([east.ravel(), np.full(east.size, north), up.ravel()]).astype(np.float32)


def test_render_panorama_occludes_far_wall_without_gaps():
    points = np.hstack([create_wall(3, 3), create_wall(0.5, 0.5), create_wall(-2, 1)])
    normals = np.broadcast_to(np.float32([[0], [-1], [0]]), points.shape)

    panorama = render_panorama(points, normals, 0.05)

    north_pixels = compute_panorama_pixels(create_wall(1, 0.3))
    assert_allclose(panorama.distances[north_pixels], 0.5, atol=0.06)
    assert panorama.front_face_mask[north_pixels].all()
    assert panorama.back_face_mask[compute_panorama_pixels(create_wall(-1, 0.3))].all()
    assert not panorama.front_face_mask[compute_panorama_pixels(np.array([[1.0], [0], [0]]))].any()
