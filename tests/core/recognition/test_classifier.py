import numpy as np
import pytest
from numpy.testing import assert_allclose

from core.recognition.classifier import (
    RETAINED_PROPOSAL_COUNT,
    RegionPosteriors,
    classify_boxes,
    compute_renyi_entropy,
)
from core.recognition.region_proposals import get_image_bounds
from tests.support.fake_models import get_fake_resnet18, render_query_image

LOW_ENTROPY, MEDIUM_ENTROPY, HIGH_ENTROPY = np.array([[0.97, 0.02, 0.01], [0.1, 0.8, 0.1], [0.2, 0.3, 0.5]])
POSTERIORS = RegionPosteriors(
    crops=MEDIUM_ENTROPY[None],
    concentric=MEDIUM_ENTROPY[None],
    proposals=np.array([HIGH_ENTROPY] * 20 + [LOW_ENTROPY] * RETAINED_PROPOSAL_COUNT),
)


def test_compute_renyi_entropy_of_uniform_distribution_is_log_count():
    assert compute_renyi_entropy(np.full(8, 1 / 8)) == pytest.approx(np.log(8))


def test_compute_marginal_discards_high_entropy_proposals():
    expected = np.average([MEDIUM_ENTROPY, LOW_ENTROPY], axis=0, weights=[2, RETAINED_PROPOSAL_COUNT])
    assert_allclose(POSTERIORS.compute_marginal(weight_by_inverse_entropy=False), expected)


def test_compute_marginal_favors_low_entropy_regions():
    marginal = POSTERIORS.compute_marginal()
    assert marginal[0] > POSTERIORS.compute_marginal(weight_by_inverse_entropy=False)[0]
    assert marginal.sum() == pytest.approx(1)


def test_classify_boxes_follows_each_box_with_its_flip():
    color = render_query_image()[0][:224, :224]
    boxes = get_image_bounds(color)[None]
    posteriors = classify_boxes(get_fake_resnet18(), color, boxes)

    flipped_posteriors = classify_boxes(get_fake_resnet18(), color[:, ::-1].copy(), boxes)

    assert_allclose(flipped_posteriors, posteriors[::-1], atol=np.ptp(posteriors, axis=0).max() / 4)
