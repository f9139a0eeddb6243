"""When the actions' enabled and checked states are re-evaluated."""

from viewer.models.observable import subscribe
from viewer.models.state import AppState
from viewer.widgets.action_registry import ActionRegistry


def refresh_actions_on_change(registry: ActionRegistry, state: AppState) -> None:
    """Values that change many times a second are not observed, and a drag refreshes only when it ends."""
    project, scene, selection, results, viewport = (
        state.project,
        state.scene,
        state.selection,
        state.results,
        state.viewport,
    )

    def refresh_unless_dragging() -> None:
        if not viewport.is_dragging.value:
            registry.refresh()

    subscribe(
        refresh_unless_dragging,
        project.current,
        scene.loaded,
        scene.decoded_frame,
        selection.camera_ids,
        selection.frame_id,
        selection.path_index,
        results.by_camera_id,
        results.ground_truths,
        results.is_completing,
        results.previews,
        viewport.page,
        viewport.mode,
        viewport.stage,
        viewport.layer,
        viewport.display,
        viewport.is_dragging,
        viewport.is_playing,
        state.status.is_busy,
    )
    project.undo_stack.indexChanged.connect(refresh_unless_dragging)
    registry.refresh()
