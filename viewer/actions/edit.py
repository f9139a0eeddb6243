"""Undo, redo, and edits of the selected cameras and of masks."""

from dataclasses import replace
from functools import partial

from core.planning.camera_editing import orient_camera, translate_camera
from viewer.actions.context import ActionContext
from viewer.jobs.worker import do_nothing
from viewer.models.viewport import InteractionMode, Page

DUPLICATE_OFFSET_METERS = 0.3  # To the right, so that the copy does not hide the original.
LEVEL_TOLERANCE_DEGREES = 0.05


class EditActions:
    def __init__(self, context: ActionContext) -> None:
        state = self._state = context.state
        registry, undo_stack, selection = context.registry, state.project.undo_stack, state.selection

        def has_selection() -> object:
            return selection.camera_ids.value

        register = registry.register
        register("undo", undo_stack.undo, undo_stack.canUndo)
        register("redo", undo_stack.redo, undo_stack.canRedo)
        undo_stack.undoTextChanged.connect(
            lambda text: registry.get_action("undo").setText(f"&Undo {text.lower()}")
        )
        undo_stack.redoTextChanged.connect(
            lambda text: registry.get_action("redo").setText(f"&Redo {text.lower()}")
        )
        register("select_all_cameras", self._select_all, lambda: state.project.cameras)
        register("duplicate_cameras", self._duplicate_cameras, has_selection)
        register("rename_camera", do_nothing, has_selection)  # The camera panel observes it.
        register("level_cameras", self._level_cameras, has_selection)
        register("delete_cameras", self._delete_cameras, has_selection)
        register(
            "lock_results",
            self._toggle_lock,
            lambda: (
                state.results.get_current_result(selection.active_camera)
                and not state.results.is_completing.value
            ),
            self._is_active_camera_locked,
        )
        register(
            "toggle_brush",
            partial(state.viewport.toggle_mode, InteractionMode.BRUSH),
            self._can_paint,
            lambda: state.viewport.mode.value is InteractionMode.BRUSH,
        )
        register("clear_mask", self._clear_mask, self._has_mask)

    def _select_all(self) -> None:
        self._state.selection.select_cameras(camera.id for camera in self._state.project.cameras)

    def _duplicate_cameras(self) -> None:
        originals = (virtual_camera.camera for virtual_camera in self._state.selection.cameras)
        cameras = [
            translate_camera(camera, DUPLICATE_OFFSET_METERS * camera.world_from_camera[:3, 0])
            for camera in originals
        ]
        self._state.add_cameras("Duplicate", self._state.project.create_cameras("Camera", cameras))

    def _level_cameras(self) -> None:
        """Zero the roll of the selection, or its pitch if no camera is rolled."""
        state, room_frame = self._state, self._state.scene.require_loaded().room_frame
        angles = {
            virtual_camera: room_frame.pose_to_euler(virtual_camera.camera.world_from_camera)
            for virtual_camera in state.selection.cameras
            if not state.results.is_locked(virtual_camera)
        }
        is_rolled = any(abs(roll) > LEVEL_TOLERANCE_DEGREES for *_, roll in angles.values())
        leveled_cameras = [
            virtual_camera.with_camera(
                orient_camera(virtual_camera.camera, room_frame, yaw, pitch if is_rolled else 0, 0)
            )
            for virtual_camera, (yaw, pitch, roll) in angles.items()
            if abs(roll if is_rolled else pitch) > LEVEL_TOLERANCE_DEGREES
        ]
        state.project.edit_cameras("Level", leveled_cameras)

    def _delete_cameras(self) -> None:
        project = self._state.project
        project.edit("Delete", project.current.value.without_cameras(self._state.selection.camera_ids.value))

    def _is_active_camera_locked(self) -> bool:
        camera = self._state.selection.active_camera
        return camera is not None and self._state.results.is_locked(camera)

    def _toggle_lock(self) -> None:
        state, locked = self._state, not self._is_active_camera_locked()
        cameras = filter(state.results.get_current_result, state.selection.cameras)
        state.project.edit_cameras(
            "Lock" if locked else "Unlock", [replace(camera, locked=locked) for camera in cameras]
        )

    def _can_paint(self) -> object:
        state, page = self._state, self._state.viewport.page.value
        if page is Page.FRAME:
            return state.scene.decoded_frame.value
        return page is Page.RESULT and state.results.get_current_result(state.selection.active_camera)

    def _has_mask(self) -> bool:
        state, camera = self._state, self._state.selection.active_camera
        if state.viewport.page.value is Page.FRAME:
            return state.selection.frame_id.value in state.project.current.value.frame_masks
        return camera is not None and camera.refill_mask is not None

    def _clear_mask(self) -> None:
        project, selection = self._state.project, self._state.selection
        if self._state.viewport.page.value is Page.FRAME and selection.frame_id.value is not None:
            project.edit("Clear mask", project.current.value.with_frame_mask(selection.frame_id.value, None))
        elif selection.active_camera:
            project.edit_cameras("Clear mask", [replace(selection.active_camera, refill_mask=None)])
