"""Viewer models on the in-memory test room, without controllers or an engine."""

from pathlib import Path

import numpy as np

from core.project.model import Project, VirtualCamera
from core.structures.rendered_view import RenderedView
from tests.support.reconstructed_room import create_scene, get_reconstruction
from viewer.controllers.navigation import compute_overview
from viewer.models.results import Preview
from viewer.models.state import AppState


def create_state(cameras=()) -> AppState:
    state = AppState(Path("errors.log"))
    virtual_cameras = tuple(
        VirtualCamera(index, f"Camera {index}", camera) for index, camera in enumerate(cameras, 1)
    )
    project = Project(cameras=virtual_cameras, up=(0, 0, 1))
    state.reset(create_scene(), get_reconstruction()[0], project, {}, None, is_saved=True)
    state.viewport.set_orbit_camera(compute_overview(state))
    return state


def set_uniform_preview(state, camera, coverage=1.0, confidence=1.0, color=(255, 0, 255)) -> None:
    """Give the virtual `camera` a preview of one color, with the given coverage and confidence."""
    shape = camera.camera.intrinsics.height, camera.camera.intrinsics.width
    measured_mask = np.linspace(0, 1, shape[0] * shape[1], endpoint=False).reshape(shape) < coverage
    view = RenderedView(
        camera.camera,
        np.full((*shape, 3), color, np.uint8),
        np.ones(shape, np.float32),
        measured_mask,
        np.full(shape, confidence, np.float32),
    )
    preview = Preview(camera.camera, state.project.current.value, partial_view=view)
    state.results.set_previews({**state.results.previews.value, camera.id: preview})
