import os
import sys

import pytest

from core.runtime.openmp import limit_spin_waiting
from main import run_process


@pytest.mark.parametrize(
    ("environment", "expected_spin_count"),
    [({}, "3000"), ({"GOMP_SPINCOUNT": "7"}, "7"), ({"OMP_WAIT_POLICY": "ACTIVE"}, None)],
)
def test_limit_spin_waiting_defers_to_user_settings(environment, expected_spin_count):
    limit_spin_waiting(environment)
    assert environment.get("GOMP_SPINCOUNT") == expected_spin_count


def test_run_process_limits_spin_waiting(monkeypatch):
    monkeypatch.setattr(os, "environ", {})
    monkeypatch.setattr(sys, "argv", ["perspectivenet", "--version"])
    with pytest.raises(SystemExit):
        run_process()
    assert os.environ["GOMP_SPINCOUNT"] == "3000"
