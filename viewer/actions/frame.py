"""Using scan frames as references, as cameras and as held-out ground truth."""

from collections.abc import Sequence
from dataclasses import replace

from core.planning.camera_editing import fit_to_default_size
from core.project.model import VirtualCamera
from core.project.project_scene import find_nearby_frames
from core.synthesis.config import CompletionSettings
from viewer.actions.context import ActionContext
from viewer.dialogs.message_boxes import request_choice
from viewer.jobs.worker import Callback
from viewer.models.observable import defer_signals
from viewer.widgets.formatting import format_count


def get_chosen_reference_ids(settings: CompletionSettings) -> frozenset[int]:
    """Return the references that the user chose: listed, or pinned in a project file."""
    return settings.pinned.union(settings.references if isinstance(settings.references, tuple) else ())


def remove_references(settings: CompletionSettings, frame_ids: frozenset[int]) -> CompletionSettings:
    """Removing the last listed reference restores automatic selection."""
    references = settings.references
    if isinstance(references, tuple) and not frame_ids.isdisjoint(references):
        remaining_ids = tuple(frame_id for frame_id in references if frame_id not in frame_ids)
        references = remaining_ids or CompletionSettings().references
    return replace(settings, references=references, pinned=settings.pinned - frame_ids)


class FrameActions:
    def __init__(self, context: ActionContext) -> None:
        self._window = context.window
        state = self._state = context.state
        frame_id = state.selection.frame_id

        def has_frame() -> bool:
            return frame_id.value is not None

        def has_source_frame() -> bool:
            camera = state.selection.active_camera
            return camera is not None and camera.source_frame_id is not None

        register = context.registry.register
        register(
            "toggle_reference",
            self._toggle_reference,
            has_frame,
            lambda: frame_id.value in get_chosen_reference_ids(self._settings),
        )
        register(
            "exclude_frame",
            self._toggle_exclusion,
            has_frame,
            lambda: frame_id.value in self._settings.excluded,
        )
        register(
            "add_frame_camera",
            lambda: state.add_cameras("Add camera", [self._create_frame_camera()]),
            has_frame,
        )
        register(
            "add_test_camera", lambda: self._hold_out([self._create_frame_camera()], "Add camera"), has_frame
        )
        register("hold_out_frame", self._toggle_hold_out, has_source_frame, self._is_holding_out)

    @property
    def _settings(self) -> CompletionSettings:
        return self._state.project.current.value.settings

    @property
    def _frame_id(self) -> int:
        frame_id = self._state.selection.frame_id.value
        assert frame_id is not None, "the action is disabled without a selected frame"
        return frame_id

    def _toggle_reference(self) -> None:
        """Choosing a frame switches to the mode in which only the chosen frames are references."""
        frame_id, settings = self._frame_id, self._settings
        chosen_ids = get_chosen_reference_ids(settings)
        if frame_id in chosen_ids:
            self._apply_settings("Remove reference", remove_references(settings, frozenset({frame_id})))
        elif frame_id in self._state.project.current.value.held_out_frame_ids:
            self._state.status.show_message(
                f"Frame {frame_id} is held out for a test camera, so it cannot be a reference."
            )
        else:
            references, excluded_ids = tuple(sorted({*chosen_ids, frame_id})), settings.excluded - {frame_id}
            self._apply_settings(
                "Add reference",
                replace(settings, references=references, pinned=frozenset(), excluded=excluded_ids),
            )

    def _toggle_exclusion(self) -> None:
        frame_ids = frozenset({self._frame_id})
        settings = remove_references(self._settings, frame_ids)
        self._apply_settings(
            "Change excluded frames", replace(settings, excluded=settings.excluded ^ frame_ids)
        )

    def _apply_settings(self, undo_text: str, settings: CompletionSettings) -> None:
        project = self._state.project
        has_changed_references = get_chosen_reference_ids(settings) != get_chosen_reference_ids(
            self._settings
        )
        project.edit(undo_text, replace(project.current.value, settings=settings))
        if has_changed_references:
            self._state.status.show_message(_describe_references(settings))

    def _create_frame_camera(self) -> VirtualCamera:
        frame_id = self._frame_id
        camera = self._state.scene.require_loaded().scene.cameras[frame_id]
        camera = camera.with_intrinsics(fit_to_default_size(camera.intrinsics))
        (virtual_camera,) = self._state.project.create_cameras("", [camera])
        return replace(virtual_camera, name=f"Frame {frame_id}", source_frame_id=frame_id)

    def _is_holding_out(self) -> bool:
        camera = self._state.selection.active_camera
        return bool(camera and camera.held_out_frame_ids)

    def _toggle_hold_out(self) -> None:
        cameras = [camera for camera in self._state.selection.cameras if camera.source_frame_id is not None]
        if self._is_holding_out():
            cameras = [replace(camera, held_out_frame_ids=frozenset()) for camera in cameras]
            self._state.project.edit_cameras("Stop holding out", cameras)
        else:
            self._hold_out(cameras, "Hold out")

    def _hold_out(self, cameras: Sequence[VirtualCamera], undo_text: str) -> None:
        """Hold out the frames near `cameras`, asking first if the user chose any of them as a reference."""
        state, scene = self._state, self._state.scene.require_loaded().scene
        nearby_ids = {camera: find_nearby_frames(scene, camera.camera) for camera in cameras}
        conflicting_ids = get_chosen_reference_ids(self._settings) & frozenset().union(*nearby_ids.values())

        def apply(kept_ids: frozenset[int]) -> None:
            edited = [replace(camera, held_out_frame_ids=nearby_ids[camera] - kept_ids) for camera in cameras]
            settings = remove_references(self._settings, conflicting_ids - kept_ids)
            with defer_signals():
                state.project.edit(
                    undo_text, replace(state.project.current.value.with_cameras(edited), settings=settings)
                )
                state.selection.select_cameras(camera.id for camera in cameras)

        if not conflicting_ids:
            apply(frozenset())
            return
        choices: dict[str, Callback] = {
            "Keep as reference": lambda: apply(conflicting_ids),
            "Remove from references": lambda: apply(frozenset()),
        }
        text = (
            f"Nearby references: {', '.join(map(str, sorted(conflicting_ids)))}. "
            "If they are kept, the metrics are marked as not held out."
        )
        request_choice(self._window, "A chosen reference is near the test frame", text, choices)


def _describe_references(settings: CompletionSettings) -> str:
    if isinstance(settings.references, tuple):
        frame_ids = ", ".join(map(str, settings.references))
        return f"Using exactly {format_count(len(settings.references), 'reference')}: {frame_ids}."
    return "References are selected automatically."
