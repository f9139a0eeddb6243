"""Small decorative objects. Each has its base at the origin or its back on the plane y = 0."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from core.procedural import primitives
from core.procedural.mesh_builder import Material, MeshBuilder


def add_framed_picture(
    builder: MeshBuilder,
    width: float,
    height: float,
    image: Material,
    frame: Material,
    border_width: float = 0.02,
) -> None:
    """Add a framed `image` centered on the origin."""
    builder.add_box(
        (width + 2 * border_width, 0.024, height + 2 * border_width),
        (0, -0.012, -height / 2 - border_width),
        frame,
    )
    builder.create_local_frame(-width / 2, -0.028, -height / 2).add_panel(width, height, image)


def add_monitor(builder: MeshBuilder, width: float, screen: Material, case: Material) -> None:
    builder.add_box((0.4 * width, 0.17, 0.012), (0, 0, 0), case)
    builder.add_box((0.05, 0.02, 0.22), (0, 0.025, 0), case)
    add_framed_picture(
        builder.create_local_frame(0, 0.015, 0.11 + 0.29 * width, pitch=4),
        width,
        0.58 * width,
        screen,
        case,
        border_width=0.012,
    )


def add_books(
    builder: MeshBuilder, rng: np.random.Generator, length: float, create_cover: Callable[[], Material]
) -> None:
    """Add a row of books from the origin along +X, spines facing -Y."""
    x = 0.0
    while x < length - 0.02:
        thickness = min(rng.uniform(0.45, 1) * max(0.045, builder.vertex_spacing / 2), length - x)
        depth = rng.uniform(0.17, 0.22)
        builder.add_box(
            (thickness - 0.002, depth, rng.uniform(0.18, 0.27)),
            (x + thickness / 2, -0.03 - depth / 2, 0),
            create_cover(),
        )
        x += thickness


def add_book_stack(builder: MeshBuilder, rng: np.random.Generator, covers: list[Material]) -> MeshBuilder:
    """Add one horizontal book for each of `covers`. Return a builder at the top of the stack."""
    for material in covers:
        thickness = rng.uniform(0.018, 0.035)
        size = (rng.uniform(0.21, 0.26), rng.uniform(0.15, 0.19), thickness)
        builder.create_local_frame(yaw=rng.normal(0, 8)).add_box(size, (0, 0, 0), material)
        builder = builder.create_local_frame(z=thickness)
    return builder


def add_vase(
    builder: MeshBuilder, radius: float, height: float, material: Material, neck_ratio: float = 0.35
) -> None:
    length_fraction = np.linspace(0, 1, 7 if builder.vertex_spacing > 0.1 else 15)
    bulge = np.exp(-(((length_fraction - 0.33) / 0.36) ** 2))
    profile = np.stack([radius * (neck_ratio + (1 - neck_ratio) * bulge), height * length_fraction], -1)
    builder.add_revolved_surface([*profile, (0.8 * profile[-1, 0], height), (0, 0.7 * height)], material)


def add_pot(
    builder: MeshBuilder, radius: float, height: float, material: Material, taper: float = 0.8
) -> None:
    """Add an open container: a mug, a bowl, a bin or a flower pot."""
    base_radius, inner_edge = taper * radius, (0.9 * radius, height)
    outer_profile = [
        (base_radius, 0),
        ((base_radius + radius) / 2, height / 2),
        (radius, height),
        (radius, height),
    ]
    builder.add_revolved_surface(
        [*outer_profile, inner_edge, inner_edge, (0.88 * base_radius, 0.1 * height), (0, 0.1 * height)],
        material,
    )


def add_ottoman(builder: MeshBuilder, radius: float, height: float, fabric: Material) -> None:
    angles = np.linspace(0, np.pi, 21)
    circle = np.stack([np.sin(angles), -np.cos(angles)], -1)
    superellipse = circle / np.linalg.norm(circle, ord=4, axis=-1, keepdims=True)
    builder.add_revolved_surface((superellipse + np.array([0, 1])) * (radius, height / 2), fabric)


def add_lamp(builder: MeshBuilder, height: float, radius: float, shade: Material, stem: Material) -> None:
    builder.add_cylinder(0.6 * radius, 0.02, (0, 0, 0), stem)
    builder.add_rod((0, 0, 0), (0, 0, height - radius), 0.011, stem)
    builder.add_revolved_surface(
        [(radius * (1 - 0.28 * t), height - 1.3 * radius * (1 - t)) for t in (0, 0.5, 1)], shade
    )


def add_cushion(builder: MeshBuilder, width: float, height: float, fabric: Material) -> None:
    """Add an upright cushion with its lower edge at the origin."""
    x, z = np.meshgrid(
        *[np.sin(np.linspace(-np.pi / 2, np.pi / 2, 7 if builder.vertex_spacing > 0.1 else 15))] * 2
    )
    half_thickness = 0.19 * min(width, height) * ((1 - x**2) * (1 - z**2)).clip(0) ** 0.42
    points = np.stack(
        [x * (0.93 + 0.07 * z**2) * width / 2, -half_thickness, z * (0.93 + 0.07 * x**2) * height / 2], -1
    )
    face = primitives.create_grid_surface(points)
    for yaw in (0, 180):
        builder.create_local_frame(z=height / 2, yaw=yaw).add_primitive(face, fabric)


def add_curtain(
    builder: MeshBuilder, rng: np.random.Generator, width: float, height: float, fabric: Material
) -> None:
    """Add a curtain that extends from the origin along +X and -Z."""
    x, z = np.meshgrid(
        primitives.subdivide_interval(0, width, builder.vertex_spacing / 4),
        primitives.subdivide_interval(-height, 0, 3 * builder.vertex_spacing),
    )
    fold_phase = x / max(0.018, builder.vertex_spacing / 4.5) + 0.9 * np.sin(
        11 * x + 0.7 * z + rng.uniform(0, 6)
    )
    builder.add_primitive(
        primitives.create_grid_surface(
            np.stack([x, -0.11 + (0.022 - 0.006 * z) * np.sin(fold_phase), z], -1)
        ),
        fabric,
    )


def add_plant(
    builder: MeshBuilder,
    rng: np.random.Generator,
    height: float,
    leaf_count: int,
    leaf_material: Material,
    pot_material: Material,
) -> None:
    radius, pot_height = 0.04 + 0.09 * height, 0.05 + 0.18 * height
    add_pot(builder, radius, pot_height, pot_material)
    builder.add_cylinder(0.88 * radius, 0.01, (0, 0, 0.85 * pot_height), Material((0.22, 0.16, 0.12)))
    width_fraction, length_fraction = np.meshgrid(
        np.linspace(-1, 1, 3), np.linspace(0, 1, 5 if builder.vertex_spacing > 0.1 else 11)
    )
    leaf_outline = width_fraction * (0.01 + 0.29 * np.sin(np.pi * length_fraction**0.85).clip(0) ** 0.7)
    leaf_points = np.stack(
        [leaf_outline, 0.28 * length_fraction**2 - 0.25 * np.abs(leaf_outline), length_fraction], -1
    )
    for index in range(leaf_count):
        height_fraction = (index + 0.5) / leaf_count
        length = (0.07 + 0.17 * height) * rng.uniform(0.8, 1.15)
        tinted_material = replace(
            leaf_material, color=tuple(np.multiply(leaf_material.color, rng.uniform(0.85, 1.2)))
        )
        stalk = builder.create_local_frame(yaw=137.5 * index + rng.normal(0, 25))
        tip = (
            0,
            height * (0.14 - 0.05 * height_fraction) * rng.uniform(0.3, 1.3),
            pot_height + (height - pot_height) * (0.15 + 0.7 * height_fraction),
        )
        if builder.vertex_spacing < 0.1 or index % 4 == 3:
            stalk.add_rod((0, 0.015, 0.85 * pot_height), tip, 0.002 + 0.002 * height, leaf_material)
        stalk.create_local_frame(*tip, pitch=80 - 45 * height_fraction + rng.normal(0, 14)).add_primitive(
            primitives.create_grid_surface(length * leaf_points), tinted_material
        )
