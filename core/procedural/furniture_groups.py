"""Randomized furniture with its seats and clutter."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from core.procedural import decor, furniture
from core.procedural.materials import MaterialPalette
from core.procedural.mesh_builder import MeshBuilder


@dataclass(frozen=True)
class FurnitureGroup:
    """Geometry with its back on y = 0, at most `depth` deep, with a width in `width_range`."""

    add_geometry: Callable[[MeshBuilder, MaterialPalette, float], None]
    width_range: tuple[float, float]
    depth: float
    is_tall: bool = False  # excludes windows and posters from the wall above it


def add_clutter(
    builder: MeshBuilder, palette: MaterialPalette, width: float, depth: float, max_item_count: int
) -> None:
    """Add up to `max_item_count` small objects on a `width` by `depth` rectangle centered on the origin."""
    rng = palette.rng
    for _ in range(rng.integers(max_item_count + 1)):
        x, y = rng.uniform(-0.5, 0.5, 2) * np.maximum([width - 0.2, depth - 0.2], 0)
        anchor = builder.create_local_frame(x, y, yaw=rng.uniform(0, 360))
        match rng.integers(7):
            case 0:
                decor.add_book_stack(
                    anchor, rng, [palette.sample_book_cover() for _ in range(rng.integers(1, 4))]
                )
            case 1:
                decor.add_vase(
                    anchor, rng.uniform(0.03, 0.07), rng.uniform(0.14, 0.3), palette.sample_plastic()
                )
            case 2:
                decor.add_pot(
                    anchor, rng.uniform(0.04, 0.1), rng.uniform(0.06, 0.13), palette.sample_plastic()
                )
            case 3:
                anchor.add_box(
                    (0.21, 0.3, rng.uniform(0.003, 0.01)),
                    (0, 0, 0),
                    palette.choose_option([palette.white, palette.sample_print()]),
                )
            case 4:
                anchor.add_box(
                    tuple(rng.uniform(0.08, 0.28, 3)), (0, 0, 0), palette.sample_cloth(), edge_radius=0.05
                )
            case _:
                anchor.add_box(tuple(rng.uniform(0.05, 0.26, 3)), (0, 0, 0), palette.sample_book_cover())


def add_seat(builder: MeshBuilder, palette: MaterialPalette, is_office_chair: bool) -> None:
    if is_office_chair:
        furniture.add_office_chair(
            builder, palette.sample_upholstery(), palette.dark, palette.rng.uniform(0.3, 0.55)
        )
    else:
        furniture.add_chair(
            builder,
            palette.choose_option([palette.sample_upholstery(), palette.sample_wood()]),
            palette.sample_frame(),
            palette.rng.uniform(0.12, 0.38),
        )


def add_sofa_group(builder: MeshBuilder, palette: MaterialPalette, width: float) -> None:
    rng = palette.rng
    furniture.add_sofa(
        builder,
        width,
        max(1, int(width / 0.72)),
        palette.sample_upholstery(),
        palette.sample_frame(),
        rng.uniform(0.1, 0.24),
    )
    for _ in range(rng.integers(3)):
        anchor = builder.create_local_frame(
            rng.uniform(-0.5, 0.5) * (width - 0.75), -0.5, 0.45, rng.normal(0, 15), rng.uniform(15, 45)
        )
        decor.add_cushion(anchor, 0.42, 0.4, palette.sample_cloth())


def add_bed_group(builder: MeshBuilder, palette: MaterialPalette, width: float) -> None:
    rng = palette.rng
    furniture.add_bed(
        builder, width, palette.sample_board(), palette.white, palette.sample_cloth(), rng.uniform(0.6, 1.2)
    )
    for x in (0,) if width < 1.3 else (-width / 4, width / 4):
        decor.add_cushion(
            builder.create_local_frame(x, -0.52, 0.56, rng.normal(0, 6), rng.uniform(50, 85)),
            0.62,
            0.44,
            palette.sample_cloth(),
        )
    add_clutter(builder.create_local_frame(0, -1.3, 0.55), palette, width, 1.2, 3)


def add_desk_group(builder: MeshBuilder, palette: MaterialPalette, width: float) -> None:
    rng = palette.rng
    furniture.add_table(
        builder.create_local_frame(0, -0.35),
        (width, 0.7, 0.74),
        palette.sample_board(),
        palette.sample_frame(),
    )
    if palette.sample_bernoulli(0.5):
        furniture.add_cabinet(
            builder.create_local_frame(width / 2 - 0.33),
            (0.4, 0.6, 0.64),
            (1, 3),
            (palette.sample_board(),) * 2 + (palette.metal,),
        )
    if palette.sample_bernoulli(0.75):
        monitor_anchor = builder.create_local_frame(rng.uniform(-0.2, 0.2), -0.2, 0.74, rng.normal(0, 12))
        decor.add_monitor(monitor_anchor, rng.uniform(0.4, 0.65), palette.sample_screen(), palette.dark)
        monitor_anchor.add_box((0.43, 0.14, 0.02), (0, -0.3, 0), palette.dark)
    add_clutter(builder.create_local_frame(0, -0.35, 0.74), palette, width, 0.7, 7)
    add_seat(
        builder.create_local_frame(rng.uniform(-0.3, 0.1), rng.uniform(-1, -0.75), 0, rng.normal(180, 30)),
        palette,
        palette.sample_bernoulli(0.7),
    )


def add_bookcase_group(builder: MeshBuilder, palette: MaterialPalette, width: float) -> None:
    rng, row_count = palette.rng, int(palette.rng.integers(2, 6))
    for shelf in furniture.add_shelves(
        builder, (width, 0.32, 0.37 * row_count + 0.08), row_count, palette.sample_board()
    ):
        if palette.sample_bernoulli(0.65):
            length = rng.uniform(0.3, 1) * (width - 0.06)
            decor.add_books(
                shelf.create_local_frame(
                    palette.choose_option([0.03 - width / 2, width / 2 - 0.03 - length])
                ),
                rng,
                length,
                palette.sample_book_cover,
            )
        else:
            add_clutter(shelf.create_local_frame(0, -0.16), palette, width - 0.1, 0.2, 3)


def add_chest_group(builder: MeshBuilder, palette: MaterialPalette, width: float) -> None:
    rng, board, height = palette.rng, palette.sample_board(), palette.rng.uniform(0.45, 1.15)
    front_grid = (max(1, round(width / 0.6)), palette.choose_option([1, int(height / 0.22)]))
    furniture.add_cabinet(builder, (width, 0.46, height), front_grid, (board, board, palette.sample_frame()))
    top = builder.create_local_frame(0, -0.22, height)
    if width > 1 and palette.sample_bernoulli(0.5):
        decor.add_monitor(top, rng.uniform(0.7, width), palette.sample_screen(), palette.dark)
    elif palette.sample_bernoulli(0.4):
        decor.add_lamp(top, rng.uniform(0.35, 0.6), 0.14, palette.white, palette.sample_frame())
    add_clutter(top, palette, width, 0.44, 4)


def add_wardrobe_group(builder: MeshBuilder, palette: MaterialPalette, width: float) -> None:
    board, size = palette.sample_board(), (width, 0.62, palette.rng.uniform(1.5, 2.1))
    furniture.add_cabinet(
        builder,
        size,
        (max(1, round(width / 0.55)), palette.choose_option([1, 1, 2])),
        (board, board, palette.metal),
    )


def add_kitchen_group(builder: MeshBuilder, palette: MaterialPalette, width: float) -> None:
    materials, column_count = (palette.sample_board(),) * 2 + (palette.metal,), round(width / 0.5)
    builder.add_box((width, 0.5, 0.1), (0, -0.25, 0), palette.dark)
    furniture.add_cabinet(
        builder.create_local_frame(z=0.1),
        (width, 0.58, 0.76),
        (column_count, palette.choose_option([1, 1, 2])),
        materials,
    )
    builder.add_box((width + 0.02, 0.62, 0.04), (0, -0.31, 0.86), palette.sample_worktop())
    builder.add_box(
        (0.55, 0.45, 0.015),
        (palette.rng.uniform(-0.4, 0.4), -0.32, 0.9),
        palette.choose_option([palette.dark, palette.metal]),
    )
    if palette.sample_bernoulli(0.7):
        furniture.add_cabinet(
            builder.create_local_frame(z=1.42), (width, 0.33, 0.7), (column_count, 1), materials
        )
    add_clutter(builder.create_local_frame(0, -0.25, 0.9), palette, width, 0.5, 8)


def add_accessory_group(builder: MeshBuilder, palette: MaterialPalette, width: float) -> None:
    """Add one floor-standing object: a pot, plant, lamp, chair, bag or box."""
    rng = palette.rng
    anchor = builder.create_local_frame(0, -0.25, yaw=rng.normal(0, 20))
    match rng.integers(7):
        case 0 | 1:
            decor.add_pot(anchor, rng.uniform(0.13, 0.22), rng.uniform(0.28, 0.65), palette.sample_plastic())
        case 2:
            decor.add_plant(
                anchor, rng, rng.uniform(0.6, 1.5), 12, palette.sample_foliage(), palette.sample_plastic()
            )
        case 3:
            decor.add_lamp(anchor, rng.uniform(1.3, 1.75), 0.2, palette.white, palette.sample_frame())
        case 4:
            add_seat(anchor, palette, is_office_chair=False)
        case 5:
            anchor.add_box(
                (0.8 * width, 0.28, rng.uniform(0.25, 0.6)),
                (0, 0, 0),
                palette.sample_cloth(),
                edge_radius=0.12,
            )
        case _:
            anchor.add_box(
                (0.8 * width, 0.35, rng.uniform(0.15, 0.5)),
                (0, 0, 0),
                palette.choose_option([palette.sample_book_cover(), palette.sample_wood()]),
            )


def add_dining_group(builder: MeshBuilder, palette: MaterialPalette, width: float) -> None:
    rng, table_center, is_office_chair = (
        palette.rng,
        builder.create_local_frame(0, -0.85),
        palette.sample_bernoulli(0.3),
    )
    if width < 1.15:
        furniture.add_round_table(
            table_center, width / 2, 0.74, palette.sample_board(), palette.sample_frame()
        )
    else:
        furniture.add_table(table_center, (width, 0.85, 0.74), palette.sample_board(), palette.sample_frame())
    add_clutter(table_center.create_local_frame(z=0.74), palette, 0.75 * width, 0.75, 5)
    for yaw in (0, 180):
        for x in (0,) if width < 1.3 else (-width / 4, width / 4):
            if palette.sample_bernoulli(0.8):
                add_seat(
                    table_center.create_local_frame(yaw=yaw).create_local_frame(
                        x, rng.uniform(0.45, 0.7), 0, rng.normal(0, 14)
                    ),
                    palette,
                    is_office_chair,
                )


def add_coffee_table_group(builder: MeshBuilder, palette: MaterialPalette, width: float) -> None:
    table_center, height = builder.create_local_frame(0, -0.3), palette.rng.uniform(0.36, 0.52)
    furniture.add_table(
        table_center,
        (width, 0.56, height),
        palette.sample_board(),
        palette.sample_frame(),
        palette.choose_option([0, 0.04]),
    )
    add_clutter(table_center.create_local_frame(z=height), palette, width, 0.56, 4)


SOFA, ARMCHAIR = (
    FurnitureGroup(add_sofa_group, (1.5, 2.3), 0.9),
    FurnitureGroup(add_sofa_group, (0.8, 1.0), 0.9),
)
BED, DESK, CHEST = (
    FurnitureGroup(add_bed_group, (0.95, 1.8), 2.1),
    FurnitureGroup(add_desk_group, (1.1, 1.8), 1.2),
    FurnitureGroup(add_chest_group, (0.45, 1.6), 0.48),
)
BOOKCASE, WARDROBE = (
    FurnitureGroup(add_bookcase_group, (0.6, 1.2), 0.34, True),
    FurnitureGroup(add_wardrobe_group, (0.6, 1.6), 0.65, True),
)
KITCHEN, ACCESSORY = (
    FurnitureGroup(add_kitchen_group, (1.4, 2.8), 0.64, True),
    FurnitureGroup(add_accessory_group, (0.4, 0.55), 0.5),
)
DINING, COFFEE_TABLE = (
    FurnitureGroup(add_dining_group, (0.8, 1.9), 1.7),
    FurnitureGroup(add_coffee_table_group, (0.55, 1.2), 0.6),
)

# For each room type: the wall groups in priority order, then the freestanding groups.
ROOM_TYPES = (
    ((SOFA, CHEST, BOOKCASE, ARMCHAIR, CHEST, DESK), (COFFEE_TABLE, ARMCHAIR)),
    ((BED, CHEST, WARDROBE, DESK, CHEST, BOOKCASE), (ACCESSORY,)),
    ((DESK, DESK, BOOKCASE, CHEST, WARDROBE, DESK), (DINING, ACCESSORY)),
    ((KITCHEN, WARDROBE, KITCHEN, CHEST), (DINING, ACCESSORY)),
    ((CHEST, BOOKCASE, ARMCHAIR, BOOKCASE), (DINING, DINING, ACCESSORY)),
)
