"""Suggesting cameras."""

import math
from collections.abc import Iterator
from pathlib import Path

from core.geometry.camera import Camera
from core.io.cameras.camera_model import read_camera_model
from core.planning.camera_editing import (
    create_view_intrinsics,
    get_default_view_intrinsics,
)
from core.planning.view_planning import (
    ViewPlan,
    ViewPlanningSettings,
    compute_median_camera_height,
    plan_views,
)
from core.progress import ProgressEvent
from core.project.completion import ProjectRunner
from core.project.model import Project
from core.synthesis.types import collect_views
from viewer.actions.context import ActionContext
from viewer.controllers.preview import generate_draft_events
from viewer.controllers.runner_provider import RunnerProvider
from viewer.dialogs.camera_placement import SuggestionForm, request_suggestion_settings
from viewer.models.scene import LoadedScene
from viewer.widgets.formatting import format_count

FORM_KEY = "dialogs/suggest"


class SuggestionActions:
    def __init__(self, context: ActionContext, runners: RunnerProvider) -> None:
        self._context, self._state, self._runners = context, context.state, runners
        context.registry.register(
            "suggest_cameras", self._request_settings, lambda: context.state.scene.loaded.value
        )

    def _request_settings(self) -> None:
        preferences, default_form = (
            self._context.preferences,
            _get_default_form(self._state.scene.require_loaded()),
        )

        def start_job(form: SuggestionForm) -> None:
            preferences.save_fields(FORM_KEY, form, default_form)
            state, jobs = self._state, self._context.jobs
            events = _plan_views(
                self._runners.get_runner(), state.scene.require_loaded(), state.project.current.value, form
            )
            jobs.start_job(jobs.engine_worker, "Suggesting cameras", events, on_value=self._add_cameras)

        request_suggestion_settings(
            self._context.window, preferences.load_fields(FORM_KEY, default_form), default_form, start_job
        )

    def _add_cameras(self, plan: ViewPlan) -> None:
        state = self._state
        state.add_cameras("Suggest cameras", state.project.create_cameras("Camera", plan.cameras))
        state.status.show_message(
            f"Added {format_count(len(plan.cameras), 'camera')}. {plan.shortfall_message}"
        )


def _get_default_form(loaded: LoadedScene) -> SuggestionForm:
    settings, intrinsics = ViewPlanningSettings(), get_default_view_intrinsics(loaded.scene)
    return SuggestionForm(
        count=settings.count,
        height=round(compute_median_camera_height(loaded.scene, loaded.room_frame), 2),
        is_pitch_fixed=False,
        pitch=0.0,
        image_width=intrinsics.width,
        image_height=intrinsics.height,
        vertical_fov=round(math.degrees(2 * math.atan(intrinsics.height / 2 / intrinsics.fy)), 1),
        camera_model_path="",
        min_measured_fraction=settings.min_measured_fraction,
        min_spacing=settings.min_spacing,
        seed=settings.seed,
    )


def _plan_views(
    runner: ProjectRunner, loaded: LoadedScene, project: Project, form: SuggestionForm
) -> Iterator[ProgressEvent[ViewPlan]]:
    if form.camera_model_path:
        intrinsics = read_camera_model(Path(form.camera_model_path).expanduser()).intrinsics
    else:
        is_default_fov = form.vertical_fov == _get_default_form(loaded).vertical_fov  # The form rounds it.
        size, vertical_fov = (
            (form.image_width, form.image_height),
            None if is_default_fov else form.vertical_fov,
        )
        intrinsics = create_view_intrinsics(get_default_view_intrinsics(loaded.scene), size, vertical_fov)
    settings = ViewPlanningSettings(
        count=form.count,
        height=form.height,
        pitch=form.pitch if form.is_pitch_fixed else None,
        intrinsics=intrinsics,
        seed=form.seed,
        min_measured_fraction=form.min_measured_fraction,
        min_spacing=form.min_spacing,
    )

    def measure_fraction(camera: Camera) -> float:
        return collect_views(generate_draft_events(runner, project, camera))[0].measured_fraction

    existing_cameras = [camera.camera for camera in project.cameras]
    yield from plan_views(
        loaded.scene,
        loaded.point_cloud.sparse,
        loaded.room_frame,
        settings,
        existing_cameras,
        measure_fraction,
    )
