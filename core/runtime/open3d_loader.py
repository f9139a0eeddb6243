"""Loading Open3D, which links display libraries that a server may lack, even to compute."""

import sys
import tomllib
from types import ModuleType

import resources
from core.errors import InputError


def load_open3d(feature_name: str) -> ModuleType:
    try:
        import open3d
    except (ImportError, OSError) as error:
        message = f"{feature_name} needs Open3D, which did not load ({error})"
        if sys.platform == "linux":
            packages = tomllib.loads((resources.DIRECTORY / "libraries.toml").read_text("utf-8"))["open3d"]
            message += f"; on Debian or Ubuntu, run: sudo apt install {' '.join(packages.values())}"
        raise InputError(message) from error
    return open3d
