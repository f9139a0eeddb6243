"""Floors, walls, doors and windows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from core.procedural.mesh_builder import Material, MeshBuilder
from core.procedural.primitives import Opening

WALL_THICKNESS_METERS = 0.12
SEAM_OVERLAP_METERS = 0.002  # Adjacent surfaces intersect, so that no ray passes through a seam.


@dataclass(frozen=True, eq=False)
class Wall:
    """A wall whose `builder` has its origin at the lower left corner, seen from inside, and +X along it."""

    builder: MeshBuilder
    length: float
    height: float

    def add_geometry(self, material: Material, trim: Material, openings: Sequence[Opening] = ()) -> None:
        offset_openings = tuple(
            (
                left + SEAM_OVERLAP_METERS,
                right + SEAM_OVERLAP_METERS,
                bottom and bottom + SEAM_OVERLAP_METERS,
                top,
            )
            for left, right, bottom, top in openings
        )
        self.builder.create_local_frame(-SEAM_OVERLAP_METERS, 0, -SEAM_OVERLAP_METERS).add_panel(
            self.length + 2 * SEAM_OVERLAP_METERS, self.height + 0.01, material, offset_openings
        )
        doorway_edges = sorted(edge for opening in openings if opening[2] == 0 for edge in opening[:2])
        for left, right in list(pairwise([0, *doorway_edges, self.length]))[::2]:
            self.builder.add_box((right - left, 0.03, 0.1), ((left + right) / 2, 0, 0), trim)


def create_walls(builder: MeshBuilder, width: float, depth: float, height: float) -> list[Wall]:
    """Return the north, east, south and west walls of a room whose south-west corner is the origin."""
    return [
        Wall(builder.create_local_frame(0, depth), width, height),
        Wall(builder.create_local_frame(width, depth, yaw=-90), depth, height),
        Wall(builder.create_local_frame(width, 0, yaw=180), width, height),
        Wall(builder.create_local_frame(0, 0, yaw=90), depth, height),
    ]


def add_floor(builder: MeshBuilder, width: float, depth: float, material: Material) -> None:
    builder.create_local_frame(-SEAM_OVERLAP_METERS, -SEAM_OVERLAP_METERS, pitch=90).add_panel(
        width + 2 * SEAM_OVERLAP_METERS, depth + 2 * SEAM_OVERLAP_METERS, material
    )


def add_ceiling(builder: MeshBuilder, width: float, depth: float, height: float, material: Material) -> None:
    coarse_builder = replace(builder, vertex_spacing=3 * builder.vertex_spacing)
    coarse_builder.create_local_frame(
        -SEAM_OVERLAP_METERS, depth + SEAM_OVERLAP_METERS, height, pitch=-90
    ).add_panel(width + 2 * SEAM_OVERLAP_METERS, depth + 2 * SEAM_OVERLAP_METERS, material)


def add_casing(builder: MeshBuilder, opening: Opening, trim: Material) -> None:
    """Add the jambs, head and sill of `opening`."""
    left, right, bottom, top = opening
    center_x, casing_depth = (left + right) / 2, WALL_THICKNESS_METERS + 0.04
    for x in (left - 0.025, right + 0.025):
        builder.add_box(
            (0.07, casing_depth, top - bottom - 0.01), (x, WALL_THICKNESS_METERS / 2, bottom), trim
        )
    builder.add_box(
        (right - left + 0.12, casing_depth, 0.07), (center_x, WALL_THICKNESS_METERS / 2, top - 0.01), trim
    )
    if bottom:
        builder.add_box(
            (right - left + 0.18, casing_depth + 0.05, 0.04),
            (center_x, WALL_THICKNESS_METERS / 2 - 0.025, bottom - 0.03),
            trim,
        )
    else:
        builder.add_box(
            (right - left + 0.02, casing_depth, 0.02), (center_x, WALL_THICKNESS_METERS / 2, -0.012), trim
        )


def add_window(
    builder: MeshBuilder,
    opening: Opening,
    pane_grid: tuple[int, int],
    pane_material: Material,
    trim: Material,
) -> None:
    """Add a window. The outdoor scene is a texture on the pane, so its pixels have valid depth."""
    left, right, bottom, top = opening
    width, height = right - left, top - bottom
    add_casing(builder, opening, trim)
    replace(builder, vertex_spacing=1.0).create_local_frame(left, WALL_THICKNESS_METERS, bottom).add_panel(
        width, height, pane_material
    )
    for column in range(pane_grid[0] + 1):
        builder.add_box(
            (0.05, 0.04, height),
            (left + width * column / pane_grid[0], WALL_THICKNESS_METERS - 0.02, bottom),
            trim,
        )
    for row in range(pane_grid[1] + 1):
        base = (
            left + width / 2,
            WALL_THICKNESS_METERS - 0.015,
            bottom + (height - 0.045) * row / pane_grid[1],
        )
        builder.add_box((width, 0.03, 0.045), base, trim)


def add_door(
    builder: MeshBuilder, door_material: Material, trim: Material, handle: Material, has_panels: bool = True
) -> None:
    """Add a closed door centered on the origin."""
    for sign in (-1, 1):
        builder.add_box((0.07, 0.04, 2.02), (sign * 0.445, -0.02, 0), trim)
    builder.add_box((0.96, 0.04, 0.07), (0, -0.02, 2.02), trim)
    builder.add_box((0.81, 0.024, 2.01), (0, -0.012, 0.005), door_material)
    if has_panels:
        for bottom, height in ((0.18, 0.68), (1.06, 0.8)):
            builder.add_box((0.54, 0.024, height), (0, -0.024, bottom), door_material, edge_radius=0.011)
    builder.add_box((0.04, 0.05, 0.04), (0.35, -0.04, 0.98), handle)
    builder.add_box((0.13, 0.016, 0.02), (0.305, -0.07, 0.99), handle)
