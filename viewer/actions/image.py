"""Saving and copying the displayed image, and capturing the 3D view."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QBuffer
from PySide6.QtGui import QGuiApplication, QImage

from core.io.atomic_write import open_atomic_writer
from viewer.actions.context import ActionContext
from viewer.actions.export import start_file_export
from viewer.dialogs.capture import CaptureDialog, CaptureSize
from viewer.dialogs.file_dialogs import request_save_path
from viewer.models.viewport import Page
from viewer.presentation.camera_images import compute_color_scale, render_camera_image
from viewer.presentation.layer_rendering import blend_depth_over_color
from viewer.viewport.widget import Viewport
from viewer.widgets.images import convert_to_qimage

CAPTURE_SIZE_KEY = "dialogs/capture_size"

type ImageHandler = Callable[[QImage, str], None]  # The string is a default file name suffix.


class ImageActions:
    def __init__(self, context: ActionContext, get_viewport: Callable[[], Viewport]) -> None:
        self._context, self._state, self._get_viewport = context, context.state, get_viewport
        register = context.registry.register
        register("copy_image", partial(self._render_displayed_image, self._copy_image), self._has_image)
        register("save_image", partial(self._render_displayed_image, self._save_image), self._has_image)
        register("capture_viewport", self._request_capture, lambda: self._state.scene.loaded.value)

    def _has_image(self) -> bool:
        state, camera = self._state, self._state.selection.active_camera
        if state.viewport.page.value is Page.FRAME:
            return state.scene.decoded_frame.value is not None
        return bool(camera and state.results.get_view(camera, state.viewport.stage.value))

    def _render_displayed_image(self, handle_image: ImageHandler) -> None:
        """Render the scan frame on its page, and otherwise the active camera's selected stage and layer."""
        state, viewport = self._state, self._state.viewport
        if viewport.page.value is Page.FRAME and (decoded := state.scene.decoded_frame.value):
            color = decoded.frame.color
            if viewport.display.value.show_frame_depth:
                color = blend_depth_over_color(color, decoded.frame.depth)
            handle_image(convert_to_qimage(color), f"frame-{decoded.frame_id}")
        elif camera := state.selection.active_camera:
            image = render_camera_image(state, camera, viewport.stage.value, compute_color_scale(state))
            if isinstance(image, str):
                state.status.show_message(f"No image: {image}")
            else:
                name = f"{camera.name[:60]} {viewport.stage.value.value} {viewport.layer.value.value}".lower()
                handle_image(
                    convert_to_qimage(image),
                    "".join(character if character.isalnum() else "-" for character in name),
                )

    def _request_capture(self) -> None:
        viewport, preferences, jobs = self._get_viewport(), self._context.preferences, self._context.jobs
        self._state.viewport.show_page(Page.SCENE)

        def capture_image(handle_image: ImageHandler, size: CaptureSize) -> None:
            preferences.save_fields(CAPTURE_SIZE_KEY, size, CaptureSize())
            jobs.read_worker.submit_call(
                viewport.start_capture(size.width, size.height), lambda image: handle_image(image, "viewport")
            )

        CaptureDialog(
            self._context.window,
            preferences.load_fields(CAPTURE_SIZE_KEY, CaptureSize()),
            on_save=partial(capture_image, self._save_image),
            on_copy=partial(capture_image, self._copy_image),
        ).open()

    def _copy_image(self, image: QImage, _name_suffix: str) -> None:
        QGuiApplication.clipboard().setImage(image)
        self._state.status.show_message(f"Copied a {image.width()} x {image.height()} image.")

    def _save_image(self, image: QImage, name_suffix: str) -> None:
        request_save_path(
            self._context.window,
            "Save image",
            partial(start_file_export, self._context, partial(_write_png, image)),
            self._state.project.get_default_path(f"-{name_suffix}.png"),
            "PNG image (*.png)",
        )


def _write_png(image: QImage, path: Path) -> None:
    buffer = QBuffer()
    if not image.save(buffer, "PNG"):  # type: ignore[call-overload]
        raise MemoryError
    with open_atomic_writer(path) as file:
        file.write(buffer.data().data())
