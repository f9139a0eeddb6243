"""The inputs of the point cloud pass: a snapshot of the models that the render thread can read."""

from dataclasses import dataclass, field
from operator import attrgetter
from threading import Event

import numpy as np
from PySide6.QtGui import QColor

from core.geometry.transforms import normalize_vector
from core.structures.point_cloud import PointCloud, TriangleMesh
from viewer.controllers.navigation import get_look_through_camera
from viewer.models.display import PointColorMode
from viewer.models.state import AppState
from viewer.platform.theme import INPAINTED_COLOR, get_theme_colors
from viewer.viewport.annotations import build_floor_grid
from viewer.viewport.clipping_box import get_clipping_box
from viewer.viewport.point_cloud_renderer import SPLAT_SIZE_PER_SPACING
from viewer.viewport.primitives import LineBatch
from viewer.viewport.projection import NEAR_PLANE_METERS, ViewProjection
from viewer.viewport.shader_program import Uniforms

MAX_POINT_SIZE_PIXELS = 48
COARSE_PIXEL_RATIO = 0.5  # Coarse splats span several pixels, and software OpenGL is limited by fill rate.
LIGHT_DIRECTION = normalize_vector((-0.35, -0.6, -0.7))  # in the view's axes: above and to the left
RGB_LIGHT_WEIGHT = 0.25  # Scanned colors already contain the room's lighting.
COLORMAP_LIGHT_WEIGHT = 0.6
# The fields of `DisplaySettings` that `create_scene_pass` reads.
get_scene_settings = attrgetter(
    "point_size",
    "color_mode",
    "use_shading",
    "cull_back_faces",
    "show_mesh",
    "show_completed_points",
    "highlight_inpainted_points",
    "show_grid",
    "clipping_intervals",
)


@dataclass(frozen=True)
class RenderView:
    projection: ViewProjection
    pixel_ratio: float  # device pixels per logical pixel
    framebuffer_size: tuple[int, int]

    def get_uniforms(self) -> Uniforms:
        return {
            "u_clip_from_world": self.projection.clip_from_world.T,
            "u_depth_from_world": self.projection.camera.camera_from_world[2],
            "u_depth_coefficients": self.projection.depth_coefficients,
            "u_framebuffer_size": self.framebuffer_size,
            "u_pixel_ratio": self.pixel_ratio,
            "u_near_meters": NEAR_PLANE_METERS,
        }


@dataclass(frozen=True, eq=False)
class ScenePass:
    view: RenderView
    is_coarse: bool
    background_color: str
    grid: LineBatch | None
    geometry: PointCloud | TriangleMesh | None
    completed_points: PointCloud | None
    point_uniforms: Uniforms
    pixels_per_meter: float  # scales the splats; measured at clip w = 1
    splat_size_meters: float
    use_eye_dome_lighting: bool
    cancel_event: Event = field(default_factory=Event)


def create_scene_pass(state: AppState, view: RenderView, is_coarse: bool) -> ScenePass:
    """A coarse pass has fewer points and pixels, and no eye-dome lighting."""
    if is_coarse:
        width, height = (max(1, round(COARSE_PIXEL_RATIO * side)) for side in view.projection.size)
        view = RenderView(view.projection, COARSE_PIXEL_RATIO, (width, height))
    scene, display = state.scene, state.viewport.display.value
    lod, room_frame = scene.displayed_point_cloud, scene.room_frame
    points = None if lod is None else lod.coarse if is_coarse else lod.fine
    has_grid = display.show_grid and not get_look_through_camera(state)
    has_mesh = display.show_mesh and not is_coarse and not scene.reference_point_cloud.value
    has_completed_points = display.show_completed_points and not is_coarse
    return ScenePass(
        view=view,
        is_coarse=is_coarse,
        background_color=get_theme_colors().viewport_background,
        grid=build_floor_grid(room_frame) if room_frame and has_grid else None,
        geometry=(scene.mesh.value if has_mesh else None) or points,
        completed_points=state.results.completed_point_cloud.value if has_completed_points else None,
        point_uniforms=_compute_point_uniforms(state, view),
        pixels_per_meter=display.point_size * view.projection.camera.intrinsics.fy * view.pixel_ratio,
        splat_size_meters=SPLAT_SIZE_PER_SPACING * points.spacing * max(1, display.point_size)
        if points
        else 0,
        use_eye_dome_lighting=display.use_shading and points is not None and not is_coarse,
    )


def _compute_point_uniforms(state: AppState, view: RenderView) -> Uniforms:
    display, loaded, camera = state.viewport.display.value, state.scene.loaded.value, view.projection.camera
    height_colormap, frame_colormap = np.zeros(4), np.zeros(2)
    if loaded and display.color_mode is PointColorMode.HEIGHT:
        floor_height, ceiling_height = loaded.room_frame.min_corner[2], loaded.room_frame.max_corner[2]
        height_colormap = np.append(loaded.room_frame.up, -floor_height) / (ceiling_height - floor_height)
    elif loaded and display.color_mode is PointColorMode.SOURCE_FRAME:
        first_frame_id, last_frame_id = min(loaded.scene.cameras), max(loaded.scene.cameras)
        frame_colormap = np.array([1, -first_frame_id]) / max(1, last_frame_id - first_frame_id)
    is_rgb, tint = display.color_mode is PointColorMode.RGB, QColor(INPAINTED_COLOR)
    # A camera's own view is never clipped: it has to show what the engine renders.
    clipping_box = None if get_look_through_camera(state) else get_clipping_box(state)
    return {
        **view.get_uniforms(),
        "u_viewpoint": (*-camera.forward, 0) if view.projection.is_orthographic else (*camera.position, 1),
        "u_max_point_size": MAX_POINT_SIZE_PIXELS * view.pixel_ratio,
        "u_cull_backfaces": float(display.cull_back_faces),
        "u_box_from_world": clipping_box.box_from_world.T if clipping_box else np.zeros((4, 4)),
        "u_light_direction": camera.world_from_camera[:3, :3] @ LIGHT_DIRECTION,
        "u_light_weight": display.use_shading * (RGB_LIGHT_WEIGHT if is_rgb else COLORMAP_LIGHT_WEIGHT),
        "u_height_colormap": height_colormap,
        "u_frame_colormap": frame_colormap,
        "u_colormap_weight": float(not is_rgb),
        "u_inpainted_tint": (
            tint.redF(),
            tint.greenF(),
            tint.blueF(),
            0.55 * display.highlight_inpainted_points,
        ),
    }
