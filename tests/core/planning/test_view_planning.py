import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from core.errors import InputError
from core.geometry.pose_sampling import compute_pose_distances
from core.planning.view_planning import NoViewError, ViewPlanningSettings, plan_views
from core.planning.visibility import get_placement_warning
from core.procedural.demo_room.living_room import build_living_room
from tests.support.reconstructed_room import INTRINSICS, create_scene, get_reconstruction


def create_plan(existing_cameras=(), measure_fraction=None, **options):
    lod, room = get_reconstruction()
    settings = ViewPlanningSettings(intrinsics=INTRINSICS, **options)
    return list(plan_views(create_scene(), lod.sparse, room, settings, existing_cameras, measure_fraction))[
        -1
    ].value


def get_poses(plan):
    return np.array([camera.world_from_camera for camera in plan.cameras])


@pytest.fixture(scope="module")
def low_plan():
    return create_plan(count=12, height=0.4, pitch=-5)


def test_plan_views_uses_exact_height_and_pitch(low_plan):
    room = get_reconstruction()[1]

    assert len(low_plan.cameras) == 12
    assert low_plan.shortfall_message == ""
    assert_allclose([room.get_height(camera.position) for camera in low_plan.cameras], 0.4)
    assert_allclose([room.pose_to_euler(pose)[1:] for pose in get_poses(low_plan)], [(-5, 0)] * 12, atol=1e-6)


def test_plan_views_places_cameras_in_free_space(low_plan):
    cloud = get_reconstruction()[0].sparse

    for camera in low_plan.cameras:
        assert np.linalg.norm(cloud.positions - camera.position, axis=1).min() > 0.25
        assert get_placement_warning(camera, cloud) == ""


def test_plan_views_spreads_positions_and_directions(low_plan):
    poses = get_poses(low_plan)
    distances = np.linalg.norm(poses[:, :3, 3] - poses[:, None, :3, 3], axis=2) + 9 * np.eye(len(poses))

    assert np.median(distances.min(1)) > 0.5
    assert np.linalg.norm(poses[:, :3, 2].mean(0)) < 0.6


def test_plan_views_avoids_views_of_one_textureless_surface():
    living_room = build_living_room()
    for planned_camera in create_plan(count=4).cameras:
        camera = planned_camera.with_intrinsics(INTRINSICS.scale(0.125))
        points = camera.unproject(living_room.render(camera)[1]).reshape(-1, 3)
        plane_residual = np.sqrt(np.linalg.eigvalsh(np.cov(points.T))[0])
        assert plane_residual > 0.05


def test_plan_views_depends_only_on_seed(low_plan):
    assert_array_equal(get_poses(create_plan(count=12, height=0.4, pitch=-5)), get_poses(low_plan))
    assert not np.allclose(
        get_poses(create_plan(count=12, height=0.4, pitch=-5, seed=1)), get_poses(low_plan)
    )


def test_plan_views_keeps_spacing_from_existing_cameras(low_plan):
    plan = create_plan(low_plan.cameras, count=4, height=0.4, min_spacing=1.0)

    assert min(compute_pose_distances(pose, get_poses(low_plan)).min() for pose in get_poses(plan)) >= 1.0


def test_plan_views_rejects_cameras_below_measured_fraction():
    plan = create_plan(measure_fraction=lambda camera: float(camera.forward[0] > 0), count=5)

    assert (get_poses(plan)[:, 0, 2] > 0).all()


def test_plan_views_explains_shortfall():
    plan = create_plan(count=20, min_spacing=4)

    assert plan.shortfall_message.startswith(f"Only {len(plan.cameras)} of 20 views qualify.")
    assert "within 4 m" in plan.shortfall_message


def test_plan_views_rejects_height_above_room():
    with pytest.raises(NoViewError, match=r"No view 40\.00 m above the floor"):
        create_plan(count=2, height=40)


@pytest.mark.parametrize(
    "options",
    [{"count": 0}, {"height": float("nan")}, {"pitch": 91}, {"seed": -1}, {"min_measured_fraction": 60}],
)
def test_view_planning_settings_rejects_values_out_of_range(options):
    with pytest.raises(InputError, match="must be from"):
        ViewPlanningSettings(**options)
