"""The render passes of the 3D view. They run on the render thread, and never read a model.

The point cloud is drawn into color and depth textures, which are reused until the `ScenePass` changes.
Each frame copies the color texture and draws the annotations, tested against the depth texture.
"""

import ctypes
import time
from dataclasses import dataclass

import numpy as np
from PySide6.QtGui import QImage, QOpenGLContext
from vispy import gloo

from viewer.viewport.image_renderer import ImageRenderer
from viewer.viewport.line_renderer import LineRenderer
from viewer.viewport.point_cloud_renderer import PointCloudRenderer
from viewer.viewport.primitives import Annotations
from viewer.viewport.scene_pass import RenderView, ScenePass
from viewer.viewport.shader_program import QUAD_CORNERS, ShaderProgram

GL_READ_FRAMEBUFFER, GL_BGRA = 0x8CA8, 0x80E1
DEPTH_TOLERANCE_PER_SPLAT = 1.7  # depth difference between adjacent splats of one slanted surface
PREMULTIPLIED_BLENDING = ("one", "one_minus_src_alpha")


@dataclass(frozen=True, eq=False)
class FrameRequest:
    view: RenderView
    scene_pass: ScenePass
    annotations: Annotations


@dataclass(frozen=True, eq=False)
class RenderedFrame:
    view: RenderView
    image: QImage
    full_pass_seconds: float | None  # None if the scene pass was coarse or reused


class SceneRenderer:
    """Requires a current OpenGL context."""

    def __init__(self) -> None:
        point_program = ShaderProgram("points.vert", "points.frag")
        self._fine_renderer, self._coarse_renderer, self._completed_renderer = (
            PointCloudRenderer(point_program) for _ in range(3)
        )
        self._grid_renderer = LineRenderer("grid.frag")
        self._line_renderer = LineRenderer("depth.glsl", "lines.frag")
        self._image_renderer = ImageRenderer()
        self._eye_dome_program = ShaderProgram("screen.vert", "depth.glsl", "eye_dome.frag")
        self._scene_framebuffer, self._frame_framebuffer = (
            gloo.FrameBuffer(gloo.Texture2D((1, 1, 4)), gloo.Texture2D((1, 1, 1), format="depth_component"))
            for _ in range(2)
        )
        self._lighting_framebuffer = gloo.FrameBuffer(gloo.Texture2D((1, 1, 4)))
        self._rendered_pass: ScenePass | None = None
        self._pass_framebuffer_handle = 0  # Holds the colors of `_rendered_pass`.
        # vispy has no blit and no BGRA readback. Unlike PySide's wrappers, ctypes releases the GIL.
        get_address = QOpenGLContext.currentContext().getProcAddress
        self._gl_blit_framebuffer = ctypes.CFUNCTYPE(None, *[ctypes.c_int] * 10)(
            get_address(b"glBlitFramebuffer")
        )
        self._gl_read_pixels = ctypes.CFUNCTYPE(None, *[ctypes.c_int] * 6, ctypes.c_void_p)(
            get_address(b"glReadPixels")
        )

    def render_frame(self, request: FrameRequest) -> RenderedFrame | None:
        """Return None if the scene pass is canceled."""
        scene_pass, full_pass_seconds = request.scene_pass, None
        if scene_pass is not self._rendered_pass:
            start_time, self._rendered_pass = time.perf_counter(), None
            self._render_scene(scene_pass)
            if scene_pass.cancel_event.is_set():
                return None
            self._rendered_pass = scene_pass
            gloo.finish()
            if not scene_pass.is_coarse:
                full_pass_seconds = time.perf_counter() - start_time
        _resize_framebuffer(self._frame_framebuffer, *request.view.framebuffer_size)
        with self._frame_framebuffer:
            self._composite_frame(request)
            image = self._read_image(*request.view.framebuffer_size)
        return RenderedFrame(request.view, image, full_pass_seconds)

    def _render_scene(self, scene_pass: ScenePass) -> None:
        width, height = scene_pass.view.framebuffer_size
        _resize_framebuffer(self._scene_framebuffer, width, height)
        gloo.set_viewport(0, 0, width, height)
        with self._scene_framebuffer:
            gloo.set_state(depth_test=False, depth_mask=True, blend=True, blend_func=PREMULTIPLIED_BLENDING)
            gloo.clear(color=scene_pass.background_color, depth=True)
            if scene_pass.grid:
                self._grid_renderer.draw_lines([scene_pass.grid], scene_pass.view.get_uniforms())
            gloo.set_state(depth_test=True, blend=False)
            self._draw_points(scene_pass)
            self._pass_framebuffer_handle = _get_bound_framebuffer()
        if scene_pass.use_eye_dome_lighting and not scene_pass.cancel_event.is_set():
            _resize_framebuffer(self._lighting_framebuffer, width, height)
            with self._lighting_framebuffer:
                self._apply_eye_dome_lighting(scene_pass)
                self._pass_framebuffer_handle = _get_bound_framebuffer()

    def _draw_points(self, scene_pass: ScenePass) -> None:
        uniforms, pixels_per_meter = scene_pass.point_uniforms, scene_pass.pixels_per_meter
        if scene_pass.geometry:
            renderer = self._coarse_renderer if scene_pass.is_coarse else self._fine_renderer
            renderer.draw_geometry(scene_pass.geometry, uniforms, pixels_per_meter, scene_pass.cancel_event)
        if scene_pass.completed_points:
            self._completed_renderer.draw_geometry(
                scene_pass.completed_points,
                {**uniforms, "u_colormap_weight": 0.0},
                pixels_per_meter,
                scene_pass.cancel_event,
            )

    def _apply_eye_dome_lighting(self, scene_pass: ScenePass) -> None:
        projection = scene_pass.view.projection
        pixel_size = 1 / projection.camera.intrinsics.fy
        self._eye_dome_program.set_variables(
            {
                **scene_pass.view.get_uniforms(),
                "a_uv": QUAD_CORNERS,
                "u_color": self._scene_framebuffer.color_buffer,
                "u_depth": self._scene_framebuffer.depth_buffer,
                "u_splat_size": scene_pass.splat_size_meters,
                "u_tolerance": DEPTH_TOLERANCE_PER_SPLAT * scene_pass.splat_size_meters,
                "u_pixel_size": (pixel_size, 0) if projection.is_orthographic else (0, pixel_size),
            }
        )
        gloo.set_state(depth_test=False)
        self._eye_dome_program.draw("triangle_fan")

    def _composite_frame(self, request: FrameRequest) -> None:
        gloo.set_viewport(0, 0, *request.view.framebuffer_size)
        self._blit_scene(request.scene_pass.view.framebuffer_size, request.view.framebuffer_size)
        gloo.set_state(depth_test=True, depth_mask=True, blend=False)
        gloo.clear(color=False, depth=True)
        uniforms = {
            **request.view.get_uniforms(),
            "u_depth": self._scene_framebuffer.depth_buffer,
            "u_tolerance": DEPTH_TOLERANCE_PER_SPLAT * request.scene_pass.splat_size_meters,
        }
        self._image_renderer.draw_images(request.annotations.images, uniforms)
        gloo.set_state(depth_mask=False, blend=True, blend_func=PREMULTIPLIED_BLENDING)
        self._line_renderer.draw_lines(request.annotations.lines, uniforms)

    def _blit_scene(self, source_size: tuple[int, int], target_size: tuple[int, int]) -> None:
        """In software OpenGL, an unscaled blit is much faster than a textured quad."""
        target_handle = _get_bound_framebuffer()
        gloo.gl.glBindFramebuffer(GL_READ_FRAMEBUFFER, self._pass_framebuffer_handle)
        interpolation = gloo.gl.GL_NEAREST if source_size == target_size else gloo.gl.GL_LINEAR
        rects = 0, 0, *source_size, 0, 0, *target_size
        self._gl_blit_framebuffer(*rects, gloo.gl.GL_COLOR_BUFFER_BIT, interpolation)
        gloo.gl.glBindFramebuffer(GL_READ_FRAMEBUFFER, target_handle)

    def _read_image(self, width: int, height: int) -> QImage:
        """Return the bound framebuffer in the format that Qt paints without conversion."""
        pixels, image = (
            np.empty((height, width), np.uint32),
            QImage(width, height, QImage.Format.Format_RGB32),
        )
        gloo.get_current_canvas().context.flush_commands()
        self._gl_read_pixels(0, 0, width, height, GL_BGRA, gloo.gl.GL_UNSIGNED_BYTE, pixels.ctypes.data)
        np.frombuffer(image.bits(), np.uint32).reshape(height, width)[:] = pixels[::-1]
        return image


def _resize_framebuffer(framebuffer: gloo.FrameBuffer, width: int, height: int) -> None:
    if framebuffer.shape != (height, width):
        framebuffer.color_buffer.resize((height, width, 4))
        if framebuffer.depth_buffer is not None:
            framebuffer.depth_buffer.resize((height, width, 1), format="depth_component")


def _get_bound_framebuffer() -> int:
    gloo.get_current_canvas().context.flush_commands()
    return int(gloo.gl.glGetParameter(gloo.gl.GL_FRAMEBUFFER_BINDING))
