"""Checks that a window can open. Without them, Qt aborts the process."""

import ctypes
import os
import sys
import tomllib
from importlib.util import find_spec
from pathlib import Path

import resources
from core.errors import InputError

HEADLESS_HINT = "`perspectivenet complete` works without one"
PACKAGES_BY_LIBRARY = tomllib.loads((resources.DIRECTORY / "libraries.toml").read_text("utf-8"))["window"]


def prepare_display() -> None:
    """Call before importing Qt. Variables that the user has set are preserved."""
    if not sys.platform.startswith("linux"):
        return
    if os.environ.get("DISPLAY"):
        # Prefer XWayland: vispy calls OpenGL through libGL, which has been tested only with GLX.
        os.environ.setdefault("QT_QPA_PLATFORM", "xcb")
    elif not os.environ.get("WAYLAND_DISPLAY") and os.environ.get("QT_QPA_PLATFORM", "xcb") == "xcb":
        raise InputError(f"there is no display (DISPLAY is not set), so no window can open; {HEADLESS_HINT}")
    if os.environ.get("QT_QPA_PLATFORM") == "xcb":
        _check_libraries()
        _check_x_server()


def _check_libraries() -> None:
    if missing_libraries := [name for name in PACKAGES_BY_LIBRARY if _get_load_error(name)]:
        packages = " ".join(PACKAGES_BY_LIBRARY[name] for name in missing_libraries)
        raise InputError(
            f"the window needs {', '.join(missing_libraries)}; "
            f"on Debian or Ubuntu, run: sudo apt install {packages}"
        )
    qt_spec = find_spec("PySide6")
    plugin_path = (
        Path(qt_spec.origin).parent / "Qt/plugins/platforms/libqxcb.so"
        if qt_spec and qt_spec.origin
        else None
    )
    if plugin_path and plugin_path.exists() and (error := _get_load_error(str(plugin_path))):
        raise InputError(f"the window needs a system library that is not installed: {error}")


def _get_load_error(library: str) -> str:
    try:
        ctypes.CDLL(library)
    except OSError as error:
        return str(error)
    return ""


def _check_x_server() -> None:
    x11, gl, display_name = (
        ctypes.CDLL("libX11.so.6"),
        ctypes.CDLL("libGL.so.1"),
        os.environ.get("DISPLAY", ""),
    )
    x11.XOpenDisplay.restype = gl.glXGetFBConfigs.restype = ctypes.c_void_p
    display = ctypes.c_void_p(x11.XOpenDisplay(display_name.encode()))
    if not display:
        raise InputError(f"the display {display_name} cannot be reached; {HEADLESS_HINT}")
    configurations = ctypes.c_void_p(
        gl.glXGetFBConfigs(display, x11.XDefaultScreen(display), ctypes.byref(ctypes.c_int()))
    )
    x11.XFree(configurations)
    # The connection stays open: Xvfb restarts when its last client leaves, and would then reject Qt.
    if not configurations and os.environ.get("QT_XCB_GL_INTEGRATION") != "xcb_egl":
        raise create_opengl_error()


def create_opengl_error() -> InputError:
    return InputError(
        "the window needs OpenGL 2.1, which this display does not offer: install a graphics driver or Mesa "
        f"(libgl1-mesa-dri), or use a local display; {HEADLESS_HINT}"
    )
