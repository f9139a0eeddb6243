"""The demo's living room and study, lit by low sunlight. The windows face east (+X) and south (-Y)."""

from dataclasses import replace

import numpy as np

from core.procedural import architecture, decor, furniture, patterns
from core.procedural.demo_room import artwork
from core.procedural.light_baking import AreaLight, DirectionalLight, Lighting
from core.procedural.mesh_builder import Material, MeshBuilder, Vector3
from core.procedural.patterns import Pattern, get_texture
from core.procedural.room import ProceduralRoom

WIDTH, DEPTH, HEIGHT = 5.4, 4.3, 2.6
WHITE, CHARCOAL = Material((0.95, 0.94, 0.91)), Material((0.2, 0.2, 0.21))
BRASS, LEAF = Material((0.76, 0.6, 0.33)), Material((0.33, 0.5, 0.27))
LAMPSHADE = Material((1.0, 0.9, 0.74), emission=0.3)
BOOK_COLORS = (
    artwork.CREAM,
    artwork.CREAM,
    artwork.SAND,
    artwork.OCHRE,
    artwork.CLAY,
    artwork.RUST,
    artwork.SAGE,
    artwork.TEAL,
    artwork.INK,
)

LIGHTING = Lighting(
    ambient=(0.37, 0.345, 0.315),
    area_lights=(
        AreaLight((WIDTH - 0.2, 2.3, 1.55), (0, 1.8, 1.2), (0.8, 0.8, 0.8)),
        AreaLight((3.9, 0.12, 1.55), (1.1, 0, 1.2), (0.5, 0.51, 0.53)),
        AreaLight((2.0, 2.1, 2.5), (1.6, 1.6, 0), (0.36, 0.32, 0.27)),
        AreaLight((1.55, 3.95, 1.42), (0.08, 0.08, 0.06), (0.7, 0.4, 0.16)),
    ),
    directional_light=DirectionalLight(direction_to_light=(1.0, -0.62, 0.72), color=(2.6, 2.2, 1.6)),
    bounce_strength=0.8,
    gather_ray_count=8,
    shadow_ray_count=3,
    smoothing_pass_count=3,
)


def build_living_room() -> ProceduralRoom:
    builder, rng = MeshBuilder(vertex_spacing=0.05), np.random.default_rng(3)
    _add_architecture(builder, rng)
    _add_seating_area(builder.create_local_frame(3.0, DEPTH), rng)
    _add_study_area(builder.create_local_frame(0, DEPTH, yaw=90), rng)
    _add_sideboard(builder.create_local_frame(2.1, 0, yaw=180), rng)
    return ProceduralRoom(builder, LIGHTING, [((0, 0, 0), (WIDTH, DEPTH, HEIGHT))])


def _create_oak() -> Material:
    return Material((0.88, 0.71, 0.51), get_texture(patterns.generate_wood), 0.9)


def _create_walnut() -> Material:
    return Material((0.62, 0.42, 0.28), get_texture(patterns.generate_wood), 0.9)


def _create_fabric(color: Vector3) -> Material:
    return Material(color, get_texture(patterns.generate_fabric), 0.45)


def _create_print(pattern: Pattern, resolution: int = 256) -> Material:
    return Material((1, 1, 1), get_texture(pattern, resolution=resolution), None)


def _sample_book_cover(rng: np.random.Generator) -> Material:
    spine = get_texture(patterns.generate_book_spine, int(rng.integers(6)), 64)
    return Material(tuple(1.12 * np.array(BOOK_COLORS[rng.integers(len(BOOK_COLORS))])), spine, None)


def _add_architecture(builder: MeshBuilder, rng: np.random.Generator) -> None:
    plaster = Material((0.97, 0.93, 0.86), get_texture(patterns.generate_paint), 2.0)
    boards = Material((0.88, 0.7, 0.5), get_texture(patterns.generate_planks, resolution=512), 2.2)
    architecture.add_floor(replace(builder, vertex_spacing=0.035), WIDTH, DEPTH, boards)
    architecture.add_ceiling(builder, WIDTH, DEPTH, HEIGHT, WHITE)
    north, east, south, west = architecture.create_walls(builder, WIDTH, DEPTH, HEIGHT)
    north.add_geometry(replace(plaster, color=(0.62, 0.7, 0.64)), WHITE)
    west.add_geometry(plaster, WHITE)
    pane_material = replace(_create_print(artwork.draw_garden), emission=1.15, transmits_sunlight=True)
    for wall, opening, pane_grid in (
        (east, (1.0, 3.0, 0.7, 2.2), (3, 2)),
        (south, (0.9, 2.1, 0.85, 2.2), (2, 2)),
    ):
        wall.add_geometry(plaster, WHITE, [opening])
        architecture.add_window(wall.builder, opening, pane_grid, pane_material, WHITE)
    linen = replace(_create_fabric((1.0, 0.95, 0.87)), emission=0.15)
    for x in (0.55, 2.98):
        decor.add_curtain(east.builder.create_local_frame(x, 0, 2.36), rng, 0.47, 2.32, linen)
    east.builder.add_rod((0.45, -0.11, 2.37), (3.55, -0.11, 2.37), 0.012, CHARCOAL)
    decor.add_plant(
        east.builder.create_local_frame(2.6, -0.02, 0.71), rng, 0.26, 12, LEAF, Material(artwork.CLAY)
    )
    decor.add_plant(builder.create_local_frame(4.98, 0.42), rng, 1.05, 22, LEAF, WHITE)
    architecture.add_door(south.builder.create_local_frame(4.75), WHITE, WHITE, BRASS)


def _add_seating_area(wall: MeshBuilder, rng: np.random.Generator) -> None:
    oak, walnut = _create_oak(), _create_walnut()
    rug = replace(wall, vertex_spacing=0.035).create_local_frame(0.05, -1.62, 0.012, yaw=2)
    rug.create_local_frame(-1.4, -1.0, pitch=90).add_panel(2.8, 2.0, _create_print(artwork.draw_kilim, 512))
    furniture.add_sofa(wall.create_local_frame(0, -0.05), 2.25, 3, _create_fabric((0.82, 0.51, 0.38)), walnut)
    for x, yaw, size, color in (
        (-0.73, 22, 0.46, artwork.CREAM),
        (-0.42, 8, 0.36, artwork.TEAL),
        (0.74, -24, 0.46, artwork.SAND),
    ):
        decor.add_cushion(
            wall.create_local_frame(x, -0.62, 0.44, yaw, pitch=24), size, size, _create_fabric(color)
        )
    decor.add_framed_picture(
        wall.create_local_frame(-0.3, 0, 1.56), 1.05, 0.7, _create_print(artwork.draw_hills, 512), oak
    )
    decor.add_framed_picture(
        wall.create_local_frame(0.62, 0, 1.49), 0.42, 0.56, _create_print(artwork.draw_sprig), oak
    )
    decor.add_lamp(wall.create_local_frame(-1.45, -0.35), 1.6, 0.22, LAMPSHADE, BRASS)
    decor.add_plant(wall.create_local_frame(1.72, -0.48), rng, 1.6, 30, LEAF, _create_fabric(artwork.SAND))

    table = wall.create_local_frame(-0.1, -1.62)
    furniture.add_round_table(table, 0.46, 0.42, walnut, walnut)
    decor.add_book_stack(
        table.create_local_frame(-0.14, -0.1, 0.42, yaw=25),
        rng,
        [Material(artwork.INK), Material(artwork.CREAM)],
    )
    decor.add_plant(table.create_local_frame(0.12, 0.16, 0.42), rng, 0.24, 14, LEAF, WHITE)
    decor.add_pot(table.create_local_frame(0.2, -0.18, 0.42), 0.04, 0.08, Material(artwork.OCHRE))

    armchair = wall.create_local_frame(1.95, -2.8, yaw=-116)
    furniture.add_sofa(armchair, 0.86, 1, _create_fabric((0.3, 0.5, 0.53)), walnut, armrest_width=0.12)
    decor.add_cushion(
        armchair.create_local_frame(0, -0.55, 0.44, pitch=22), 0.42, 0.32, _create_fabric(artwork.OCHRE)
    )
    decor.add_ottoman(wall.create_local_frame(-1.15, -2.1), 0.25, 0.36, _create_fabric((0.95, 0.72, 0.33)))


def _add_study_area(wall: MeshBuilder, rng: np.random.Generator) -> None:
    """Furnish the west wall, whose north end is the origin."""
    oak = _create_oak()
    for x in (-0.62, -1.48):
        for row, shelf in enumerate(
            furniture.add_shelves(wall.create_local_frame(x, -0.02), (0.86, 0.3, 1.86), 5, oak)
        ):
            sign, length = (-1) ** (row + (x < -1)), rng.uniform(0.36, 0.54)
            decor.add_books(
                shelf.create_local_frame(-0.4 if sign > 0 else 0.4 - length),
                rng,
                length,
                lambda: _sample_book_cover(rng),
            )
            _add_ornament(shelf.create_local_frame(0.27 * sign, -0.15), rng, row + 2 * (x < -1))

    desk = wall.create_local_frame(-2.85, -0.36)
    furniture.add_table(desk, (1.4, 0.66, 0.74), oak, oak, splay=0.04)
    top = desk.create_local_frame(z=0.74)
    decor.add_monitor(
        top.create_local_frame(0, 0.14),
        0.5,
        replace(_create_print(artwork.draw_garden), emission=0.25),
        WHITE,
    )
    top.add_box((0.32, 0.11, 0.012), (-0.02, -0.13, 0), WHITE, edge_radius=0.005)
    decor.add_lamp(top.create_local_frame(-0.52, 0.14), 0.44, 0.12, LAMPSHADE, BRASS)
    decor.add_book_stack(
        top.create_local_frame(0.48, 0.05),
        rng,
        [Material(artwork.RUST), Material(artwork.CREAM), Material(artwork.TEAL)],
    )
    decor.add_pot(top.create_local_frame(0.3, -0.16), 0.038, 0.09, Material(artwork.CLAY))
    furniture.add_chair(
        desk.create_local_frame(0.1, -0.55, yaw=205),
        _create_fabric(artwork.INK),
        _create_walnut(),
        splay=0.04,
    )
    decor.add_framed_picture(
        wall.create_local_frame(-3.12, 0, 1.62),
        0.42,
        0.56,
        _create_print(artwork.draw_arches),
        CHARCOAL,
        border_width=0.012,
    )
    decor.add_framed_picture(
        wall.create_local_frame(-2.58, 0, 1.56),
        0.4,
        0.4,
        _create_print(artwork.draw_quarter_circles),
        CHARCOAL,
        border_width=0.012,
    )


def _add_ornament(anchor: MeshBuilder, rng: np.random.Generator, variant_index: int) -> None:
    match variant_index % 5:
        case 0:
            anchor.add_box((0.22, 0.24, 0.19), (0, 0, 0), _create_fabric(artwork.SAND), edge_radius=0.015)
        case 1:
            decor.add_book_stack(
                anchor, rng, [Material(color) for color in (artwork.TEAL, artwork.CREAM, artwork.CLAY)]
            )
        case 2:
            decor.add_vase(anchor, 0.07, 0.22, WHITE)
        case 3:
            decor.add_plant(anchor, rng, 0.18, 10, LEAF, WHITE)
        case _:
            decor.add_vase(anchor, 0.08, 0.16, Material(artwork.RUST), neck_ratio=0.5)


def _add_sideboard(wall: MeshBuilder, rng: np.random.Generator) -> None:
    walnut = _create_walnut()
    furniture.add_legs(wall.create_local_frame(0, -0.23), 1.3, 0.28, 0.21, walnut, splay=0.03)
    furniture.add_cabinet(
        wall.create_local_frame(0, -0.02, 0.2), (1.5, 0.42, 0.54), (3, 2), (walnut, walnut, BRASS)
    )
    top = wall.create_local_frame(0, -0.22, 0.74)
    decor.add_vase(top.create_local_frame(-0.58), 0.09, 0.36, Material(artwork.TEAL))
    decor.add_vase(top.create_local_frame(-0.4, -0.05), 0.07, 0.19, WHITE)
    decor.add_pot(
        decor.add_book_stack(
            top.create_local_frame(0.1), rng, [Material(artwork.SAND), Material(artwork.INK)]
        ),
        0.09,
        0.05,
        BRASS,
        0.4,
    )
    decor.add_plant(top.create_local_frame(0.56), rng, 0.42, 16, LEAF, Material(artwork.CLAY))
    decor.add_framed_picture(
        wall.create_local_frame(0, 0, 1.5),
        0.78,
        0.78,
        _create_print(artwork.draw_quarter_circles),
        _create_oak(),
    )
