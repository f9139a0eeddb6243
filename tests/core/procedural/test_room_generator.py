import numpy as np
import pytest
from numpy.testing import assert_array_equal

from core.geometry.intrinsics import Intrinsics
from core.procedural.room_generator import generate_room

INTRINSICS = Intrinsics(80, 60, 72.0, 72.0, 39.5, 29.5)


def render_random_views(seed, images=()):
    rng = np.random.default_rng(seed)
    room = generate_room(rng, images)
    return np.stack([room.render(room.sample_camera(rng, INTRINSICS))[0] for _ in range(8)]).astype(int)


@pytest.mark.parametrize("seed", range(8))
def test_generate_room_is_watertight_from_sampled_cameras(seed):
    rng = np.random.default_rng(seed)
    room = generate_room(rng)

    for _ in range(4):
        camera = room.sample_camera(rng, INTRINSICS)
        _, depth = room.render(camera)
        assert room.is_free_space(camera.position)
        assert 1.0 <= camera.position[2] <= 1.7
        assert depth.min() > 0.15
        assert depth.max() < 12


def test_generate_room_is_determined_by_seed():
    colors = render_random_views(1)

    assert_array_equal(colors, render_random_views(1))
    assert not np.array_equal(colors, render_random_views(2))


def test_generate_room_uses_images_as_textures():
    green_image = np.full((30, 40, 3), (0, 255, 0), np.uint8)

    red, green, blue = np.moveaxis(render_random_views(2, [green_image]), -1, 0)

    assert (green[red + blue < 5] > 80).any()
