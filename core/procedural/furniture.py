"""Furniture. Each piece has its back on y = 0 and faces -Y, unless its docstring says otherwise."""

from itertools import product

import numpy as np

from core.procedural.mesh_builder import Material, MeshBuilder

SIGNS = (-1, 1)


def add_legs(
    builder: MeshBuilder, width: float, depth: float, height: float, material: Material, splay: float = 0
) -> None:
    """Add four legs at the corners of a centered rectangle: square, or tapered if `splay` is nonzero."""
    for x, y in product(SIGNS, SIGNS):
        top = (x * width / 2, y * depth / 2, height)
        if splay:
            builder.add_rod(top, (top[0] + x * splay, top[1] + y * splay, 0), 0.023, material, taper=0.55)
        else:
            builder.add_box((0.045, 0.045, height), (top[0], top[1], 0), material)


def add_table(
    builder: MeshBuilder, size: tuple[float, float, float], top: Material, frame: Material, splay: float = 0
) -> None:
    """The origin is under the center."""
    width, depth, height = size
    builder.add_box((width, depth, 0.032), (0, 0, height - 0.032), top, edge_radius=0.008 if splay else 0)
    builder.add_box((width - 0.14, depth - 0.14, 0.05), (0, 0, height - 0.082), frame)
    add_legs(builder, width - 0.16, depth - 0.16, height - 0.032, frame, splay)


def add_round_table(
    builder: MeshBuilder, radius: float, height: float, top: Material, frame: Material
) -> None:
    """The origin is under the center."""
    builder.add_cylinder(radius, 0.03, (0, 0, height - 0.03), top)
    for yaw in (0, 120, 240):
        builder.create_local_frame(yaw=yaw).add_rod(
            (0.55 * radius, 0, height - 0.03), (0.85 * radius, 0, 0), 0.022, frame, 0.55
        )


def add_chair(
    builder: MeshBuilder, seat: Material, frame: Material, backrest_height: float = 0.2, splay: float = 0
) -> None:
    """The origin is under the center."""
    add_legs(builder, 0.35, 0.35, 0.43, frame, splay)
    builder.add_box((0.44, 0.44, 0.05), (0, 0, 0.42), seat, edge_radius=0.022)
    backrest = builder.create_local_frame(0, 0.19, 0.44, pitch=9)
    for sign in SIGNS:
        backrest.add_rod((sign * 0.17, 0, 0), (sign * 0.17, 0.01, 0.38), 0.014, frame)
    backrest.add_box(
        (0.44, 0.035, backrest_height), (0, -0.012, 0.43 - backrest_height), seat, edge_radius=0.016
    )


def add_office_chair(
    builder: MeshBuilder, seat: Material, frame: Material, backrest_height: float = 0.45
) -> None:
    """The origin is under the center."""
    for yaw in range(0, 360, 72):
        builder.create_local_frame(yaw=yaw).add_box((0.3, 0.04, 0.04), (0.15, 0, 0.03), frame)
    builder.add_rod((0, 0, 0.05), (0, 0, 0.43), 0.028, frame)
    builder.add_box((0.48, 0.47, 0.08), (0, 0, 0.42), seat, edge_radius=0.04)
    backrest = builder.create_local_frame(0, 0.23, 0.42, pitch=8)
    backrest.add_box((0.06, 0.02, 0.3), (0, 0.04, 0), frame)
    backrest.add_box((0.45, 0.07, backrest_height), (0, 0, 0.14), seat, edge_radius=0.035)
    for sign in SIGNS:
        builder.add_box((0.025, 0.04, 0.2), (sign * 0.255, 0.04, 0.45), frame)
        builder.add_box((0.05, 0.28, 0.025), (sign * 0.255, 0, 0.65), frame)


def add_sofa(
    builder: MeshBuilder,
    width: float,
    seat_count: int,
    fabric: Material,
    feet: Material,
    armrest_width: float = 0.15,
) -> None:
    """Add a sofa 0.88 m deep with a seat height of 0.45 m. A `seat_count` of 1 gives an armchair."""
    add_legs(builder.create_local_frame(0, -0.44), width - 0.18, 0.68, 0.15, feet, splay=0.02)
    builder.add_box((width - 0.03, 0.82, 0.17), (0, -0.44, 0.14), fabric, edge_radius=0.03)
    builder.add_box((width - 0.02, 0.16, 0.6), (0, -0.09, 0.16), fabric, edge_radius=0.05)
    for sign in SIGNS:
        builder.add_box(
            (armrest_width, 0.86, 0.46),
            (sign * (width - armrest_width) / 2, -0.44, 0.14),
            fabric,
            edge_radius=0.055,
        )
    seat_width = (width - 2 * armrest_width) / seat_count
    for x in (np.arange(seat_count) - (seat_count - 1) / 2) * seat_width:
        builder.add_box((seat_width, 0.72, 0.15), (x, -0.53, 0.3), fabric, edge_radius=0.055)
        builder.create_local_frame(x, -0.27, 0.43, pitch=13).add_box(
            (seat_width, 0.17, 0.44), (0, 0, 0), fabric, edge_radius=0.075
        )


def add_bed(
    builder: MeshBuilder,
    width: float,
    frame: Material,
    sheet: Material,
    cover: Material,
    headboard_height: float,
) -> None:
    """Add a bed 2.05 m long and 0.56 m high."""
    builder.add_box((width, 0.05, headboard_height), (0, -0.025, 0), frame)
    builder.add_box((width, 2.0, 0.22), (0, -1.05, 0.08), frame)
    builder.add_box((width - 0.06, 1.95, 0.24), (0, -1.04, 0.28), sheet, edge_radius=0.06)
    builder.add_box((width + 0.04, 1.5, 0.32), (0, -1.32, 0.24), cover, edge_radius=0.09)


def add_cabinet(
    builder: MeshBuilder,
    size: tuple[float, float, float],
    front_grid: tuple[int, int],
    materials: tuple[Material, Material, Material],
) -> None:
    """Add a cabinet with `front_grid` (columns, rows) doors or drawers. `materials`: body, front, handle."""
    (width, depth, height), (column_count, row_count), (body, front, handle) = size, front_grid, materials
    builder.add_box((width, depth - 0.02, height), (0, 0.01 - depth / 2, 0), body)
    front_width, front_height = (width - 0.03) / column_count, (height - 0.03) / row_count
    for column, row in product(range(column_count), range(row_count)):
        face = builder.create_local_frame(
            (column - (column_count - 1) / 2) * front_width, 0.01 - depth, 0.015 + row * front_height
        )
        face.add_box((front_width - 0.01, 0.02, front_height - 0.01), (0, 0, 0.005), front)
        if front_height < front_width:
            face.add_box((0.12, 0.025, 0.014), (0, -0.02, 0.62 * front_height), handle)
        else:
            face.add_box(
                (0.014, 0.025, 0.12),
                ((-1) ** column * (front_width / 2 - 0.05), -0.02, 0.55 * front_height),
                handle,
            )


def add_shelves(
    builder: MeshBuilder, size: tuple[float, float, float], row_count: int, material: Material
) -> list[MeshBuilder]:
    """Add an open bookcase. Return a builder at the rear center of each shelf."""
    width, depth, height = size
    builder.add_box((width - 0.01, 0.012, height - 0.01), (0, -0.01, 0), material)
    for sign in SIGNS:
        builder.add_box((0.026, depth, height), (sign * (width / 2 - 0.013), -depth / 2, 0), material)
    levels = np.linspace(0.05, height - 0.026, row_count + 1)
    for level in levels:
        builder.add_box((width - 0.052, depth - 0.006, 0.026), (0, -depth / 2, level), material)
    return [builder.create_local_frame(0, -0.02, level + 0.026) for level in levels[:-1]]
