import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from scripts import start

PROJECT = tomllib.loads((start.ROOT / "pyproject.toml").read_text("utf-8"))["project"]
LOCK_TEXT = (start.ROOT / "scripts" / "lock.txt").read_text("utf-8")


class FakeCommandRunner:
    """Records commands. Simulates `uv venv`, and fails any command that contains `failing_argument`."""

    def __init__(self):
        self.commands, self.failing_argument = [], None

    def __call__(self, *command):
        arguments = [str(argument) for argument in command]
        self.commands.append(arguments)
        if self.failing_argument in arguments:
            raise subprocess.CalledProcessError(1, arguments)
        if "venv" in arguments:
            python = Path(arguments[-1], start.VENV_PYTHON)
            python.parent.mkdir(parents=True, exist_ok=True)
            python.touch()

    def count_commands(self, argument):
        return sum(argument in command for command in self.commands)


@pytest.fixture
def runner(monkeypatch):
    monkeypatch.setattr(start, "run_command", runner := FakeCommandRunner())
    return runner


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    (tmp_path / "scripts").mkdir()
    for name in ("pyproject.toml", "scripts/lock.txt", ".python-version"):
        shutil.copy(start.ROOT / name, tmp_path / name)
    monkeypatch.setattr(start, "install_uv", lambda directory: "uv")
    return tmp_path


def test_install_project_installs_once(checkout, runner):
    start.install_project(checkout)
    start.install_project(checkout)
    assert runner.count_commands(str(checkout / "scripts" / "lock.txt")) == 1


def test_install_project_updates_environment_after_requirements_change(checkout, runner):
    start.install_project(checkout)
    (checkout / "pyproject.toml").write_text("[project]", "utf-8")
    start.install_project(checkout)
    assert runner.count_commands("--editable") == 2
    assert runner.count_commands("venv") == 1


def test_install_project_replaces_environment_of_other_python_version(checkout, runner):
    start.install_project(checkout)
    (checkout / ".python-version").write_text("3.15\n", "ascii")
    start.install_project(checkout)
    assert runner.count_commands("--clear") == 2


def test_install_project_retries_after_failure(checkout, runner):
    runner.failing_argument = "--editable"
    with pytest.raises(subprocess.CalledProcessError):
        start.install_project(checkout)
    runner.failing_argument = None
    start.install_project(checkout)
    assert runner.count_commands("--editable") == 2


def test_install_project_tolerates_failed_kernel_compilation(checkout, runner):
    runner.failing_argument = str(checkout / "scripts" / "compile_kernels.py")
    start.install_project(checkout)
    start.install_project(checkout)
    assert runner.count_commands(runner.failing_argument) == 1


def test_install_uv_uses_executable_on_path_without_pip(monkeypatch, runner, tmp_path):
    monkeypatch.setattr(start, "find_spec", lambda name: None)
    monkeypatch.setattr(start.shutil, "which", lambda name: f"/opt/{name}")
    assert start.install_uv(tmp_path) == "/opt/uv"
    assert runner.commands == []


@pytest.mark.parametrize("specifier", PROJECT["dependencies"] + PROJECT["optional-dependencies"]["dev"])
def test_lock_pins_dependency_within_its_range(specifier):
    requirement = Requirement(specifier)
    pins = dict(line.split(" ;")[0].split("==") for line in LOCK_TEXT.splitlines() if line[0] != "#")
    assert pins[canonicalize_name(requirement.name)] in requirement.specifier


def test_lock_contains_no_url():
    assert "://" not in LOCK_TEXT


def test_python_version_satisfies_requires_python():
    python_version = (start.ROOT / ".python-version").read_text("ascii").strip()
    assert python_version in SpecifierSet(PROJECT["requires-python"])


@pytest.mark.parametrize(
    ("include_test_tools", "expected"),
    [(False, ["libxcb-cursor0"]), (True, ["libxcb-cursor0", "openbox", "xvfb"])],
)
def test_find_missing_packages_maps_libraries_to_packages(include_test_tools, expected, monkeypatch):
    monkeypatch.setattr(start, "can_load_library", lambda name: name != "libxcb-cursor.so.0")
    monkeypatch.setattr(start.shutil, "which", lambda name: name == "uv")
    monkeypatch.delenv("DISPLAY", raising=False)
    assert start.find_missing_packages(include_test_tools) == expected


def test_find_missing_packages_covers_library_table_and_pip(monkeypatch):
    monkeypatch.setattr(start, "can_load_library", lambda name: False)
    monkeypatch.setattr(start, "find_spec", lambda name: None)
    monkeypatch.setattr(start.shutil, "which", lambda name: None)
    sections = tomllib.loads((start.ROOT / "resources" / "libraries.toml").read_text("utf-8")).values()
    expected = {"python3-pip", *(package for section in sections for package in section.values())}
    assert set(start.find_missing_packages(include_test_tools=False)) == expected


@pytest.mark.parametrize(
    ("user_id", "programs", "expected_program"),
    [
        (0, {"apt-get"}, "env"),
        (1000, {"apt-get", "sudo"}, "sudo"),
        (1000, {"apt-get"}, None),
        (0, set(), None),
    ],
)
def test_install_system_packages_runs_apt_where_permitted(
    user_id, programs, expected_program, runner, monkeypatch, capsys
):
    monkeypatch.setattr(start.os, "geteuid", lambda: user_id, raising=False)
    monkeypatch.setattr(start.shutil, "which", lambda name: name in programs)
    runner.failing_argument = "update"
    start.install_system_packages(["libgl1"])
    assert "libgl1" in capsys.readouterr().err
    last_commands = [(command[0], command[-1]) for command in runner.commands[-1:]]
    assert last_commands == ([(expected_program, "libgl1")] if expected_program else [])


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["info", "a scan"], [(str(start.ROOT / "main.py"), "info", "a scan")]),
        (["--test", "-k", "splat"], [("-m", "pytest", "-k", "splat")]),
        (["--set-up"], []),
    ],
)
def test_main_forwards_arguments(arguments, expected, monkeypatch, tmp_path):
    calls = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(start, "find_missing_packages", lambda include_test_tools: [])
    monkeypatch.setattr(start, "install_project", lambda root: "python")
    monkeypatch.setattr(start, "exec_python", lambda python, *forwarded: calls.append(forwarded))
    start.main(arguments)
    assert calls == expected


def test_main_reports_installation_failure(checkout, runner, monkeypatch):
    monkeypatch.setattr(start, "ROOT", checkout)
    monkeypatch.setattr(start, "find_missing_packages", lambda include_test_tools: [])
    runner.failing_argument = "venv"
    with pytest.raises(SystemExit, match="Installation failed"):
        start.main(["--set-up"])
