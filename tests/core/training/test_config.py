import pytest

from core.training.config import PAPER, PLATEAU_VALIDATION_COUNT, QUICK, compute_rate_factor


def test_paper_rate_falls_tenfold_on_each_plateau():
    improving, plateau = [3.0, 2.0, 1.0], [1.5] * PLATEAU_VALIDATION_COUNT
    factors = [
        compute_rate_factor(PAPER, 0, 0, improving + losses) for losses in (plateau[1:], plateau, 2 * plateau)
    ]
    assert factors == pytest.approx([1, 0.1, 0.01])


def test_quick_rate_warms_up_and_cools_down():
    factors = [compute_rate_factor(QUICK, step, step / 1000, []) for step in (0, 500, 800)]
    assert factors == pytest.approx([0.01, 1, 0.5])
