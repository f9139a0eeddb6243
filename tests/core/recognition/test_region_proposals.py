import numpy as np
from numpy.testing import assert_allclose

from core.recognition.region_proposals import (
    expand_box,
    generate_concentric_boxes,
    generate_five_crop_boxes,
    generate_object_proposals,
    get_image_bounds,
)

BOX = np.array([10.0, 20, 210, 100])


def test_generate_five_crop_boxes_aligns_squares_with_corners():
    assert_allclose(generate_five_crop_boxes(BOX)[[0, 3]], [[10, 20, 80, 90], [140, 30, 210, 100]])


def test_generate_concentric_boxes_scales_about_center():
    assert_allclose(generate_concentric_boxes(BOX)[[0, -1]], [[50, 36, 170, 84], BOX])


def test_expand_box_interpolates_toward_bounds():
    assert_allclose(expand_box(BOX, np.array([0, 0, 410, 100]), 0.25), [7.5, 15, 260, 100])


def test_generate_object_proposals_ranks_textured_object_first():
    image = np.full((200, 300, 3), 120, np.uint8)
    image[110:180, 180:280] = (
        np.random.default_rng(0).integers(256, size=(7, 10, 3)).repeat(10, 0).repeat(10, 1)
    )

    proposals = generate_object_proposals(image, get_image_bounds(image), 10)

    assert len(np.unique(proposals, axis=0)) == 10
    assert_allclose(proposals[0], (180, 110, 280, 180), atol=30)
