"""The wheel, built from this tree and run outside it."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder

ROOT = Path(__file__).parent.parent
PACKAGE_NAMES = "core", "resources", "viewer"


@pytest.fixture(scope="module")
def site_directory(tmp_path_factory):
    output_directory = tmp_path_factory.mktemp("dist")
    (wheel_path,) = WheelBuilder(str(ROOT)).build(directory=str(output_directory), versions=["standard"])
    with zipfile.ZipFile(wheel_path) as archive:
        archive.extractall(directory := tmp_path_factory.mktemp("site"))
    return directory


def list_files(directory, prefix=""):
    paths = (path for path in directory.rglob("[!.]*") if path.is_file() and "__pycache__" not in path.parts)
    return {prefix + path.relative_to(directory).as_posix() for path in paths}


def test_wheel_contains_only_code_resources_and_manual(site_directory):
    expected = {"__main__.py", "main.py"}
    expected.update(*(list_files(ROOT / name, f"{name}/") for name in PACKAGE_NAMES))
    expected.update(name for name in list_files(ROOT / "docs", "resources/manual/") if name[-3:] != ".py")
    package_directory, _ = sorted(site_directory.iterdir())
    assert package_directory.name == "perspectivenet"
    assert list_files(package_directory) == expected


def test_wheel_contains_licenses(site_directory):
    (metadata_directory,) = site_directory.glob("*.dist-info")
    assert list_files(metadata_directory / "licenses") == {"LICENSE", "resources/lpips-licence.txt"}


@pytest.mark.parametrize("install_type", ["wheel", "clone"])
def test_entry_point_is_not_shadowed_by_user_modules(
    install_type, site_directory, scan_directory, cameras_file, tmp_path
):
    for name in ("main", *PACKAGE_NAMES):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('shadowed')", "utf-8")
    package_parent = site_directory if install_type == "wheel" else ROOT / "scripts"
    environment = os.environ | {"PYTHONPATH": f"{tmp_path}{os.pathsep}{package_parent}"}
    arguments = "complete", scan_directory, "--cameras", cameras_file, "--out", "views", "--preset", "draft"
    command = sys.executable, "-m", "perspectivenet", *arguments
    subprocess.run(command, cwd=tmp_path, env=environment, check=True)
    assert (tmp_path / "views/color/1.png").is_file()
