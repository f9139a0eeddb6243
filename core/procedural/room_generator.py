"""Random apartments of one or two furnished rooms, for training data."""

from collections.abc import Sequence

import numpy as np

from core.procedural import architecture, decor, furniture_groups
from core.procedural.architecture import Wall
from core.procedural.furniture_groups import FurnitureGroup
from core.procedural.light_baking import AreaLight, Lighting
from core.procedural.materials import MaterialPalette
from core.procedural.mesh_builder import Material, MeshBuilder, Vector3
from core.procedural.primitives import Opening
from core.procedural.room import ProceduralRoom

VERTEX_SPACING_METERS = 0.2
EAST_WALL_INDEX, WEST_WALL_INDEX = 1, 3


def generate_room(rng: np.random.Generator, images: Sequence[np.ndarray] = ()) -> ProceduralRoom:
    """Generate an apartment. Crops of `images` (uint8 RGB) texture its posters, screens and clutter."""
    builder, palette = MeshBuilder(VERTEX_SPACING_METERS), MaterialPalette(rng, images)
    width, depth, height = rng.uniform(2.8, 6.5), rng.uniform(2.8, 5.5), rng.uniform(2.35, 3.0)
    plans = [FloorPlan(builder, palette, (width, depth, height))]
    if palette.sample_bernoulli(0.45):
        plans.append(
            FloorPlan(
                builder.create_local_frame(width + architecture.WALL_THICKNESS_METERS),
                palette,
                (rng.uniform(1.6, 3.4), depth, height),
            )
        )
        doorway_width = palette.choose_option([0.85, 0.95, rng.uniform(1.1, 2.0)])
        start = rng.uniform(0.2, depth - doorway_width - 0.2)
        plans[0].add_doorway(EAST_WALL_INDEX, depth - start - doorway_width, doorway_width, has_casing=True)
        plans[1].add_doorway(WEST_WALL_INDEX, start, doorway_width, has_casing=False)
    for plan in plans:
        plan.add_furnishings()
    white_balance = np.exp(rng.normal(0.04, 0.07) * np.array([1, 0, -1.4])) * rng.uniform(0.8, 1.4)
    ambient = rng.uniform(0.3, 0.6)
    lights = tuple(plan.sample_ceiling_light(tuple(1.3 * (0.95 - ambient) * white_balance)) for plan in plans)
    return ProceduralRoom(
        builder, Lighting(tuple(ambient * white_balance), lights), [plan.bounds for plan in plans]
    )


class FloorPlan:
    """One rectangular room, and the footprints reserved on its floor and walls."""

    def __init__(self, builder: MeshBuilder, palette: MaterialPalette, size: Vector3) -> None:
        self.builder, self.palette, self.rng, self.size = builder, palette, palette.rng, size
        self.bounds = tuple(builder.origin), tuple(builder.transform_to_world(size))
        self.walls = architecture.create_walls(builder, *size)
        self._openings: list[list[Opening]] = [[] for _ in self.walls]
        self._floor_footprints: list[np.ndarray] = []
        self._wall_footprints: list[np.ndarray] = []

    def add_doorway(self, wall_index: int, start: float, width: float, has_casing: bool) -> None:
        opening = (start, start + width, 0.0, 2.05)
        self._openings[wall_index].append(opening)
        self._reserve_footprint(
            self.walls[wall_index].builder.create_local_frame(start + width / 2),
            width + 0.1,
            0.7,
            occupies_floor=True,
            occupies_wall=True,
        )
        if has_casing:
            architecture.add_casing(self.walls[wall_index].builder, opening, self.palette.trim)

    def sample_ceiling_light(self, color: Vector3) -> AreaLight:
        x, y = self.rng.uniform(0.38, 0.62, 2) * self.size[:2]
        return AreaLight(
            tuple(self.builder.transform_to_world((x, y, self.size[2] - 0.3))), (0.7, 0.7, 0.1), color
        )

    def add_furnishings(self) -> None:
        palette, (width, depth, height) = self.palette, self.size
        wall_material = palette.sample_wall()
        if min(width, depth) > 3.2 and palette.sample_bernoulli(0.6):
            self._add_partition(wall_material)
        if anchor := self._sample_wall_anchor(1.0, 0.7, occupies_floor=True, occupies_wall=True):
            architecture.add_door(
                anchor,
                palette.choose_option([palette.white, palette.sample_wood()]),
                palette.trim,
                palette.metal,
                palette.sample_bernoulli(0.5),
            )
        wall_groups, freestanding_groups = palette.choose_option(furniture_groups.ROOM_TYPES)
        for group in wall_groups[: int(2 + width * depth / 4)]:
            self._add_group(group)
        for group in freestanding_groups:
            self._add_group(group, is_freestanding=True)
        for _ in range(self.rng.integers(1, 5)):
            self._add_group(furniture_groups.ACCESSORY)
        for _ in range(self.rng.integers(3)):
            self._add_window()
        for _ in range(self.rng.integers(1, 6)):
            self._add_poster()
        if palette.sample_bernoulli(0.35):
            size = (width * self.rng.uniform(0.3, 0.6), depth * self.rng.uniform(0.3, 0.6), 0.012)
            self.builder.create_local_frame(width / 2, depth / 2, yaw=self.rng.normal(0, 3)).add_box(
                size, (0, 0, 0), palette.sample_cloth()
            )
        architecture.add_floor(self.builder, width, depth, palette.sample_flooring())
        architecture.add_ceiling(self.builder, width, depth, height, palette.white)
        for wall, openings in zip(self.walls, self._openings, strict=True):
            wall.add_geometry(
                palette.sample_wall() if palette.sample_bernoulli(0.12) else wall_material,
                palette.trim,
                openings,
            )

    def _add_partition(self, wall_material: Material) -> None:
        """Make the room L-shaped, or give it a partition or a pier."""
        wall = self.palette.choose_option(self.walls)
        partition_depth = self.rng.uniform(0.2, 0.36) * min(self.size[:2])
        if self.palette.sample_bernoulli(0.5):
            width = self.rng.uniform(0.2, 0.36) * wall.length
            anchor = wall.builder.create_local_frame(width / 2)
        else:
            width, partition_depth = self.palette.choose_option(
                [(0.12, partition_depth), (0.12, partition_depth), (self.rng.uniform(0.3, 1.2), 0.3)]
            )
            anchor = wall.builder.create_local_frame(self.rng.uniform(0.25, 0.75) * wall.length)
        if self._reserve_footprint(anchor, width, partition_depth, occupies_floor=True, occupies_wall=True):
            anchor.add_box((width, partition_depth, wall.height), (0, -partition_depth / 2, 0), wall_material)
            anchor.add_box(
                (width + 0.03, partition_depth + 0.03, 0.1), (0, -partition_depth / 2, 0), self.palette.trim
            )

    def _add_group(self, group: FurnitureGroup, is_freestanding: bool = False) -> None:
        width = self.rng.uniform(*group.width_range)
        if is_freestanding:
            anchor = self._sample_floor_anchor(width, group.depth)
        else:
            anchor = self._sample_wall_anchor(
                width, group.depth, occupies_floor=True, occupies_wall=group.is_tall
            )
        if anchor:
            group.add_geometry(anchor.create_local_frame(y=-0.02), self.palette, width)

    def _add_window(self) -> None:
        palette, width = self.palette, self.rng.uniform(0.7, 1.9)
        wall_index = palette.choose_option([0, 2])  # The east and west walls may have a room behind them.
        wall = self.walls[wall_index]
        if wall.length < width + 0.8:
            return
        left = self.rng.uniform(0.4, wall.length - width - 0.4)
        if self._reserve_footprint(
            wall.builder.create_local_frame(left + width / 2),
            width + 0.6,
            0.15,
            occupies_floor=False,
            occupies_wall=True,
        ):
            opening = (left, left + width, self.rng.uniform(0.8, 1.1), 2.1)
            self._openings[wall_index].append(opening)
            architecture.add_window(
                wall.builder,
                opening,
                (round(width / 0.7), palette.choose_option([1, 2])),
                palette.sample_window_pane(),
                palette.trim,
            )
            if palette.sample_bernoulli(0.5):
                fabric, curtain_height, curtain_width = (
                    palette.sample_cloth(),
                    palette.choose_option([1.5, 2.15]),
                    self.rng.uniform(0.35, width / 2 + 0.3),
                )
                for x in (left - 0.3, left + width + 0.3 - curtain_width):
                    decor.add_curtain(
                        wall.builder.create_local_frame(x, 0, 2.25),
                        self.rng,
                        curtain_width,
                        curtain_height,
                        fabric,
                    )

    def _add_poster(self) -> None:
        palette, width, height = self.palette, self.rng.uniform(0.25, 1.3), self.rng.uniform(0.3, 0.9)
        if anchor := self._sample_wall_anchor(width + 0.1, 0.05, occupies_floor=False, occupies_wall=True):
            image = palette.sample_print() if palette.sample_bernoulli(0.8) else palette.white
            decor.add_framed_picture(
                anchor.create_local_frame(z=self.rng.uniform(1.2, 1.7)),
                width,
                height,
                image,
                palette.sample_frame(),
            )

    def _sample_wall_anchor(
        self, width: float, depth: float, occupies_floor: bool, occupies_wall: bool
    ) -> MeshBuilder | None:
        for _ in range(10):
            selected_wall: Wall = self.palette.choose_option(self.walls)
            # Clipping a wider range biases the offset toward the corners, like real furniture.
            offset = np.clip(
                self.rng.uniform(0, selected_wall.length),
                width / 2 + 0.03,
                selected_wall.length - width / 2 - 0.03,
            )
            anchor = selected_wall.builder.create_local_frame(offset)
            if self._reserve_footprint(anchor, width, depth, occupies_floor, occupies_wall):
                return anchor
        return None

    def _sample_floor_anchor(self, width: float, depth: float) -> MeshBuilder | None:
        for _ in range(12):
            x, y = self.rng.uniform(0.25, 0.75, 2) * self.size[:2]
            yaw = 90 * self.rng.integers(4) + self.palette.choose_option([0, self.rng.normal(0, 15)])
            anchor = self.builder.create_local_frame(x, y, yaw=yaw).create_local_frame(y=depth / 2)
            if self._reserve_footprint(anchor, width, depth, occupies_floor=True, occupies_wall=False):
                return anchor
        return None

    def _reserve_footprint(
        self, anchor: MeshBuilder, width: float, depth: float, occupies_floor: bool, occupies_wall: bool
    ) -> bool:
        """Reserve the rectangle in front of `anchor`. Return False if it is out of bounds or occupied."""
        corners = anchor.transform_to_world(
            [(x, y, 0) for x in (-width / 2, width / 2) for y in (0, -depth)]
        )[:, :2]
        min_corner, max_corner = corners.min(0), corners.max(0)
        if (min_corner + 1e-6 < self.bounds[0][:2]).any() or (max_corner - 1e-6 > self.bounds[1][:2]).any():
            return False
        layers = [
            footprints
            for footprints, is_required in (
                (self._floor_footprints, occupies_floor),
                (self._wall_footprints, occupies_wall),
            )
            if is_required
        ]
        reserved = np.reshape([footprint for footprints in layers for footprint in footprints], (-1, 2, 2))
        if ((min_corner < reserved[:, 1]) & (reserved[:, 0] < max_corner)).all(1).any():
            return False
        for footprints in layers:
            footprints.append(np.array([min_corner, max_corner]))
        return True
