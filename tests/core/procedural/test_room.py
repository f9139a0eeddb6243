import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from core.geometry.camera import Camera
from core.geometry.intrinsics import Intrinsics
from core.geometry.transforms import look_at
from core.procedural import architecture
from core.procedural.light_baking import AreaLight, Lighting
from core.procedural.mesh_builder import Material, MeshBuilder
from core.procedural.room import ProceduralRoom

INTRINSICS = Intrinsics(80, 60, 72.0, 72.0, 39.5, 29.5)
ROOM_SIZE = (4.0, 3.0, 2.5)


@pytest.fixture(scope="module")
def room():
    """A gray room with one ceiling light and a tabletop at (1, 1.5)."""
    builder, gray = MeshBuilder(0.1), Material((0.7, 0.7, 0.7))
    architecture.add_floor(builder, *ROOM_SIZE[:2], gray)
    architecture.add_ceiling(builder, *ROOM_SIZE, gray)
    for wall in architecture.create_walls(builder, *ROOM_SIZE):
        wall.add_geometry(gray, gray)
    builder.add_box((0.8, 0.8, 0.05), (1, 1.5, 0.7), gray)
    light = AreaLight((2, 1.5, 2.3), (0.2, 0.2, 0), (1, 1, 1))
    return ProceduralRoom(builder, Lighting((0.2, 0.2, 0.2), (light,)), [((0, 0, 0), ROOM_SIZE)])


def test_render_gives_exact_depth_with_off_center_principal_point(room):
    camera = Camera(Intrinsics(31, 20, 90.0, 70.0, 4.25, 13.5), look_at((2.5, 1.5, 1.5), (4, 1.9, 1.3)))

    _, depth = room.render(camera)

    assert depth.dtype == np.float32
    assert_allclose(camera.unproject(depth)[..., 0], ROOM_SIZE[0], atol=1e-4)


def test_render_shows_shadow_under_furniture(room):
    shadowed_floor, lit_floor = (
        room.render(Camera(INTRINSICS, look_at((x, 1.5, 0.3), (x, 1.5, 0))))[0] for x in (0.7, 3.3)
    )

    assert shadowed_floor.mean() < 0.8 * lit_floor.mean()


def test_render_gives_zeros_where_rays_miss(room):
    color, depth = room.render(Camera(INTRINSICS, look_at((9, 0, 1), (10, 0, 1))))

    assert_array_equal(color, 0)
    assert_array_equal(depth, 0)


def test_is_free_space_accepts_position_above_table(room):
    assert room.is_free_space((1, 1.5, 1.4))


@pytest.mark.parametrize("position", [(1, 1.5, 0.75), (0.05, 1, 1.4), (6, 1, 1.4), (2, 1, 3.5)])
def test_is_free_space_rejects_furniture_walls_and_exterior(room, position):
    assert not room.is_free_space(position)
