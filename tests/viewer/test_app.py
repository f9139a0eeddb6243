"""Startup, exit and error handling, which need a separate process."""

import os
import shutil
import subprocess
import sys

import pytest

from core.project.storage import load_project
from tests.support import subprocess_scenarios as scenarios
from tests.support.subprocess_scenarios import run_module, run_scenario

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses DISPLAY and XDG directories")


def assert_clean_exit(process, tmp_path):
    assert process.returncode == 0, process.stderr
    assert "Traceback" not in process.stderr
    assert not list(tmp_path.rglob("errors.log"))
    assert not list(tmp_path.rglob("*.partial"))


@pytest.fixture
def managed_display():
    """The name of a private X display that runs openbox, with no compositor."""
    if not (shutil.which("Xvfb") and shutil.which("openbox")):
        pytest.skip("requires Xvfb and openbox")
    command = ["Xvfb", "-displayfd", "1", "-noreset", "-screen", "0", "1600x1000x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        display_name = f":{server.stdout.readline().strip()}"
        command, environment = ["openbox", "--startup", "echo ready"], os.environ | {"DISPLAY": display_name}
        with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) as window_manager:
            window_manager.stdout.readline()
            yield display_name
            window_manager.terminate()
        server.terminate()


@pytest.mark.parametrize("scenario", [scenarios.close_while_loading, scenarios.close_while_completing])
def test_application_exits_cleanly_during_a_job(tmp_path, project_path, scenario):
    assert_clean_exit(run_scenario(scenario, project_path), tmp_path)


@pytest.mark.parametrize("seed", range(int(os.environ.get("CLOSES", 2))))
def test_application_exits_cleanly_at_a_random_time(tmp_path, project_path, seed):
    assert_clean_exit(run_scenario(scenarios.close_at_random_time, project_path, SEED=str(seed)), tmp_path)


@pytest.mark.parametrize("scenario", [scenarios.raise_on_every_repaint, scenarios.raise_during_completion])
def test_application_logs_an_unexpected_error_and_can_save(tmp_path, project_path, scenario):
    process = run_scenario(scenario, project_path)
    assert process.returncode == 0, process.stderr
    log_text = next(tmp_path.rglob("errors.log")).read_text()
    assert "Traceback" in log_text
    assert "ZeroDivisionError" in log_text
    assert len(load_project(project_path).project.cameras) == 3


@pytest.mark.parametrize("scale_factor", ["1.5", "2"])
def test_application_picks_correctly_at_any_scale_factor(tmp_path, project_path, scale_factor):
    process = run_scenario(
        scenarios.compare_picked_with_rendered_points, project_path, QT_SCALE_FACTOR=scale_factor
    )
    assert_clean_exit(process, tmp_path)


def test_application_repaints_after_popups_close(tmp_path, project_path, managed_display):
    assert_clean_exit(run_scenario(scenarios.close_popups, project_path, DISPLAY=managed_display), tmp_path)


@pytest.mark.parametrize(
    "variables, expected_message",
    [
        ({"DISPLAY": "", "WAYLAND_DISPLAY": ""}, "there is no display"),
        ({"QT_XCB_GL_INTEGRATION": "none"}, "needs OpenGL"),
    ],
)
def test_application_names_a_missing_requirement(tmp_path, variables, expected_message):
    process = run_module("main", [], tmp_path, QT_QPA_PLATFORM="xcb", **variables)
    assert process.returncode == 1
    assert expected_message in process.stderr
    assert "Traceback" not in process.stderr
