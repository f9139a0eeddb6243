import io
import re
import shlex
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest

from core.cli.parser import COMMANDS
from main import main
from tests.support.cli_runner import assert_single_line_error, run_cli

LAZY_IMPORT_SCRIPT = """
import sys, main
assert main.main(["info", sys.argv[1]]) == 0
assert main.main(["complete", sys.argv[1], "--out", "unused"]) == 1
imported = sys.modules.keys() & {"torch", "numba", "open3d", "PySide6", "av", "pydantic", "reportlab"}
assert not imported, imported
"""


def patch_info_to_raise(monkeypatch, error):
    def raise_error(_args):
        raise error

    monkeypatch.setattr("core.cli.info.run", raise_error)


def test_version_matches_changelog(pytestconfig):
    expected = re.search(r"(?m)^## (\S+)", (pytestconfig.rootpath / "CHANGELOG.md").read_text("utf-8"))[1]
    assert run_cli("--version").stdout == f"perspectivenet {expected}\n"


@pytest.mark.parametrize("name", COMMANDS)
def test_help_lists_command_and_valid_examples(name, monkeypatch):
    assert f"  {name} " in run_cli("--help").stdout
    examples = re.findall(r"(?m)^  perspectivenet ([^>|\n]+)", run_cli(name, "--help").stdout)
    parsed_arguments = []
    monkeypatch.setattr(f"{COMMANDS[name].module_name}.run", parsed_arguments.append)
    for example in examples:
        run_cli(*shlex.split(example))
    assert len(parsed_arguments) == len(examples) > 0


def test_main_opens_window_without_command(scan_directory, monkeypatch):
    opened_paths = []
    monkeypatch.setitem(
        sys.modules,
        "viewer.app",
        SimpleNamespace(run_application=lambda path, _version: opened_paths.append(path) or 0),
    )
    assert [run_cli().exit_status, run_cli(scan_directory).exit_status] == [0, 0]
    assert opened_paths == [None, scan_directory]


def test_main_rejects_misspelled_command(scan_directory):
    result = run_cli("inof", scan_directory)
    assert_single_line_error(result, "nor one of the commands")
    assert result.exit_status == 2


def test_main_returns_exit_status_of_command(monkeypatch):
    monkeypatch.setattr("core.cli.info.run", lambda _args: 1)
    assert run_cli("info", "scan").exit_status == 1


def test_main_names_option_for_missing_calibration(scan_directory):
    shutil.rmtree(scan_directory / "intrinsic")
    assert_single_line_error(run_cli("info", scan_directory), "--intrinsics FX,FY,CX,CY")
    assert run_cli("info", scan_directory, "--intrinsics", "80,84,45,33.5").exit_status == 0


@pytest.mark.parametrize("error", [MemoryError(), RuntimeError("DefaultCPUAllocator: can't allocate memory")])
def test_main_reports_out_of_memory_in_one_line(monkeypatch, error):
    patch_info_to_raise(monkeypatch, error)
    assert_single_line_error(run_cli("info", "scan"), "out of memory")


@pytest.mark.parametrize("error_type", [AttributeError, TypeError, ValueError, KeyError, RuntimeError])
def test_main_propagates_programming_error(monkeypatch, error_type):
    patch_info_to_raise(monkeypatch, error_type())
    with pytest.raises(error_type):
        run_cli("info", "scan")


def test_main_escapes_control_characters_in_error(tmp_path):
    assert_single_line_error(run_cli("info", tmp_path / "a\n\x1b[2Jb"), r"a\n\x1b[2Jb")


def test_main_escapes_characters_outside_stdout_encoding(scan_directory, monkeypatch):
    stdout = io.TextIOWrapper(io.BytesIO(), "cp1252")
    monkeypatch.setattr(sys, "stdout", stdout)
    assert main(["info", str(scan_directory.rename(scan_directory.with_name("é部屋")))]) == 0
    assert rb"\u90e8\u5c4b" in stdout.buffer.getvalue()


def test_main_imports_heavy_libraries_lazily(scan_directory, pytestconfig):
    subprocess.run(
        [sys.executable, "-c", LAZY_IMPORT_SCRIPT, scan_directory], cwd=pytestconfig.rootpath, check=True
    )
