"""The thread that makes every OpenGL call. In software OpenGL, one frame can take half a second."""

from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache

from PySide6.QtCore import QCoreApplication, QObject, Qt, Signal
from PySide6.QtGui import QOffscreenSurface, QOpenGLContext
from vispy.gloo.context import FakeCanvas, set_current_canvas

from viewer.platform.process_tuning import lower_thread_priority
from viewer.platform.system import create_opengl_error
from viewer.viewport.scene_renderer import FrameRequest, RenderedFrame, SceneRenderer

MIN_OPENGL_VERSION = 2, 1

type FrameFuture = Future[RenderedFrame | None]


class RenderThread(QObject):
    frame_finished = Signal()

    def __init__(self) -> None:
        super().__init__(QCoreApplication.instance())
        # The context belongs to the GUI thread, and is current only during `_render_frame`.
        QCoreApplication.setAttribute(Qt.ApplicationAttribute.AA_DontCheckOpenGLContextThreadAffinity)
        self._context, self._surface = QOpenGLContext(self), QOffscreenSurface(None, self)
        self._executor = ThreadPoolExecutor(1, "renderer", lower_thread_priority)
        # Mesa's rasterizer threads inherit the priority of the thread that creates the first context.
        # With a higher priority than the workers, they would preempt one that holds the GIL.
        if (
            not self._executor.submit(self._context.create).result()
            or self._context.isOpenGLES()
            or self._context.format().version() < MIN_OPENGL_VERSION
        ):
            raise create_opengl_error()
        self._surface.setFormat(self._context.format())
        self._surface.create()
        self._gloo_canvas = FakeCanvas()
        self._renderer: SceneRenderer | None = None

    def submit_frame(self, request: FrameRequest) -> FrameFuture:
        future = self._executor.submit(self._render_frame, request)
        future.add_done_callback(lambda _future: self.frame_finished.emit())
        return future

    def _render_frame(self, request: FrameRequest) -> RenderedFrame | None:
        if not self._context.makeCurrent(self._surface):
            raise create_opengl_error()
        try:
            set_current_canvas(self._gloo_canvas)
            self._renderer = self._renderer or SceneRenderer()
            return self._renderer.render_frame(request)
        finally:
            self._gloo_canvas.flush()
            self._context.doneCurrent()


@cache
def get_render_thread() -> RenderThread:
    """One thread serves the process, because vispy's current canvas is global.

    Raises InputError if the display lacks `MIN_OPENGL_VERSION`.
    """
    return RenderThread()
