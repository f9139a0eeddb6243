from itertools import product

import numpy as np
import pytest

from core.evaluation.cases import PROTOCOLS, select_case
from tests.support.analytic_scene import create_camera, create_scene, create_trajectory_scene


@pytest.fixture(scope="module")
def scene():
    return create_trajectory_scene(60)


@pytest.mark.parametrize(
    "protocol_name, meters, degrees", [("sparse", 0.2, 12), ("dense", 0.2, 12), ("far", 0.8, 50)]
)
def test_select_case_excludes_references_near_targets(scene, protocol_name, meters, degrees):
    case = select_case(scene, protocol_name)

    assert case.target_ids
    for reference_id, target_id in product(case.reference_ids, case.target_ids):
        reference, target = scene.cameras[reference_id], scene.cameras[target_id]
        distance = np.linalg.norm(reference.position - target.position)
        angle = np.degrees(np.arccos(min(1, reference.forward @ target.forward)))
        assert max(distance / meters, angle / degrees) >= 1


def test_select_case_sparse_has_four_references_and_eight_targets(scene):
    case = select_case(scene, "sparse")

    assert (len(case.reference_ids), len(case.target_ids)) == (4, 8)


@pytest.mark.parametrize("protocol_name", PROTOCOLS)
def test_select_case_has_no_targets_without_overlap(protocol_name):
    directions = np.vstack([np.eye(3), -np.eye(3)])
    scene = create_scene(
        [create_camera((2, 1.5, 1.4), np.add(direction, (2, 1.5, 1.4))) for direction in directions]
    )

    assert select_case(scene, protocol_name).target_ids == []


@pytest.mark.parametrize("protocol_name", PROTOCOLS)
def test_select_case_never_targets_unreadable_frame(scene, protocol_name):
    unusable_ids = select_case(scene, protocol_name).target_ids

    case = select_case(create_scene(list(scene.cameras.values()), unusable_ids), protocol_name)

    assert set(case.target_ids).isdisjoint(unusable_ids)
