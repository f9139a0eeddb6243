"""Install PerspectiveNet into .venv if necessary, then run it. Runs under Python 3.9 or newer.

python3 scripts/start.py [ARGS]           run `perspectivenet ARGS`; with no ARGS, open the window
python3 scripts/start.py --test [ARGS]    run `pytest ARGS`
python3 scripts/start.py --set-up         install only
"""

from __future__ import annotations

import ctypes
import hashlib
import os
import re
import shutil
import subprocess
import sys
import venv
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
UV_REQUIREMENT = "uv>=0.14.1,<0.15"
TEST_PROGRAMS = {"Xvfb": "xvfb", "openbox": "openbox"}  # executable: Debian package
VENV_PYTHON = "Scripts/python.exe" if os.name == "nt" else "bin/python"


def print_status(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def run_command(*command: object) -> None:
    """Redirect the output of `command` to stderr, because stdout belongs to the application."""
    subprocess.run([str(argument) for argument in command], stdout=sys.stderr, check=True)


def can_load_library(library_name: str) -> bool:
    try:
        ctypes.CDLL(library_name)
    except OSError:
        return False
    return True


def find_missing_packages(include_test_tools: bool) -> list[str]:
    """Return the Debian packages of the required libraries and programs that are not installed."""
    table = (ROOT / "resources" / "libraries.toml").read_text("utf-8")
    entries = re.findall(r'^"(.+)" = "(.+)"', table, re.MULTILINE)  # Python 3.9 has no tomllib.
    packages = {package for library_name, package in entries if not can_load_library(library_name)}
    if not (find_spec("pip") or find_spec("ensurepip") or shutil.which("uv")):
        packages.add("python3-pip")
    if include_test_tools and not os.environ.get("DISPLAY"):
        packages.update(package for program, package in TEST_PROGRAMS.items() if not shutil.which(program))
    return sorted(packages)


def install_system_packages(packages: list[str]) -> None:
    """A failure is not fatal, because the headless commands need few of `packages`."""
    print_status(f"Missing system packages (Debian names): {' '.join(packages)}")
    is_root = os.geteuid() == 0
    if not shutil.which("apt-get") or not (is_root or shutil.which("sudo")):
        print_status("Continuing without them. Install them with the system's package manager.")
        return
    apt_get = [*([] if is_root else ["sudo"]), "env", "DEBIAN_FRONTEND=noninteractive", "apt-get"]
    for arguments in (["update", "-q"], ["install", "-y", "--no-install-recommends", *packages]):
        try:
            run_command(*apt_get, *arguments)
        except subprocess.CalledProcessError:
            print_status(f"Continuing although this failed: apt-get {' '.join(arguments)}")


def install_uv(directory: Path) -> str:
    """Install uv under `directory` and return its executable. Without pip, return the one on PATH."""
    python: object = sys.executable
    if not find_spec("pip"):
        if find_spec("ensurepip"):
            venv.create(directory / "pip", clear=True, symlinks=os.name != "nt", with_pip=True)
            python = directory / "pip" / VENV_PYTHON
        elif executable := shutil.which("uv"):
            return executable
    options = "--quiet", "--upgrade", "--no-user", "--only-binary", "uv", "--target", directory
    run_command(python, "-m", "pip", "install", *options, UV_REQUIREMENT)
    return str(directory / "bin" / "uv")


def install_project(root: Path) -> Path:
    """Update `root`/.venv if the requirements have changed, and return its interpreter."""
    environment, lock_path = root / ".venv", root / "scripts" / "lock.txt"
    python, stamp_path = environment / VENV_PYTHON, environment / "installed.txt"
    python_version = (root / ".python-version").read_text("ascii").strip()
    digest = hashlib.sha256(bytes(root) + (root / "pyproject.toml").read_bytes() + lock_path.read_bytes())
    stamp = f"{python_version} {digest.hexdigest()}"
    previous_stamp = stamp_path.read_text("ascii") if python.exists() and stamp_path.exists() else ""
    if previous_stamp == stamp:
        return python

    print_status(f"Installing PerspectiveNet into {environment}. The first time takes a few minutes.")
    uv = install_uv(root / "build" / "uv")
    if not previous_stamp.startswith(f"{python_version} "):
        run_command(uv, "venv", "--clear", "--no-project", "--python", python_version, environment)
    stamp_path.write_text(f"{python_version} incomplete", "ascii")
    # Without bytecode, the first run spends its time compiling torch.
    options = "--python", python, "--compile-bytecode", "--constraint", lock_path
    run_command(uv, "pip", "install", *options, "--editable", f"{root}[dev]")
    run_command(python, "-m", "compileall", "-q", root / "core", root / "viewer")
    print_status("Compiling the CPU kernels.")
    with suppress(subprocess.CalledProcessError):  # On failure, they are compiled on first use.
        run_command(python, root / "scripts" / "compile_kernels.py")
    stamp_path.write_text(stamp, "ascii")
    return python


def exec_python(python: Path, *arguments: str) -> None:
    command = [str(python), *arguments]
    if os.name == "nt":  # On Windows, execv returns to the prompt while the program still runs.
        sys.exit(subprocess.call(command))
    os.execv(python, command)


def main(arguments: list[str]) -> None:
    mode = arguments[0] if arguments else None
    if sys.platform == "linux" and (packages := find_missing_packages(mode in ("--test", "--set-up"))):
        install_system_packages(packages)
    try:
        python = install_project(ROOT)
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"Installation failed: {error}\nFix the cause, then run this script again.")
    if mode == "--test":
        os.chdir(ROOT)
        exec_python(python, "-m", "pytest", *arguments[1:])
    elif mode != "--set-up":
        exec_python(python, str(ROOT / "main.py"), *arguments)


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except KeyboardInterrupt:
        print_status("Interrupted. Run this script again to resume.")
        sys.exit(130)
