"""Baking view-independent lighting into mesh vertices.

Sampling is interleaved: the four vertices of each 2 x 2 grid block cast different rays, and smoothing
averages the results. That quadruples the effective sample count without adding noise.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from core.procedural.mesh_builder import Vector3
from core.procedural.primitives import normalize_vectors
from core.procedural.ray_caster import RayCaster

if TYPE_CHECKING:
    from jaxtyping import Float

GAMMA = 2.2
RAY_OFFSET_METERS = 0.002  # along the normal, to avoid self-intersection


@dataclass(frozen=True)
class AreaLight:
    """A box-shaped emitter: a bulb, or the sky behind a window."""

    center: Vector3
    size: Vector3
    color: Vector3  # linear RGB irradiance at 1 m


@dataclass(frozen=True)
class DirectionalLight:
    direction_to_light: Vector3
    color: Vector3


@dataclass(frozen=True)
class Lighting:
    ambient: Vector3  # linear RGB, from every unoccluded direction
    area_lights: tuple[AreaLight, ...] = ()
    directional_light: DirectionalLight | None = None
    bounce_strength: float = 1.0
    gather_ray_count: int = 4  # per vertex
    shadow_ray_count: int = 1  # per vertex and light
    smoothing_pass_count: int = 2


def bake_vertex_lighting(mesh: RayCaster, lighting: Lighting) -> Float[np.ndarray, "vertex 3"]:
    """Return the gamma-encoded factor that multiplies the texture color at each vertex."""
    materials, part_indices = mesh.materials, mesh.vertex_part_indices
    tint = np.array([material.color for material in materials], np.float32)[part_indices]
    mean_texture_color = np.array([material.texture.mean for material in materials])[part_indices]
    emission = np.array([material.emission for material in materials], np.float32)[part_indices, None]
    transmits_sunlight = np.array([material.transmits_sunlight for material in materials])[part_indices]

    direct_light, sunlight = np.zeros_like(tint), np.zeros_like(tint)
    for light in lighting.area_lights:
        direct_light += _compute_area_light(mesh, light, lighting.shadow_ray_count)
    if lighting.directional_light:
        sunlight = _compute_directional_light(mesh, lighting.directional_light, transmits_sunlight)
    albedo = (tint * mean_texture_color) ** GAMMA
    reflected_light = lighting.bounce_strength * albedo * (direct_light + np.minimum(sunlight, 0.8))
    indirect_light, front_face_fraction = _gather_indirect_light(mesh, reflected_light, lighting)

    # A vertex inside another part is black; a near-zero weight keeps it from darkening its neighbors.
    weight = (front_face_fraction**4 + 1e-4)[:, None]
    weighted_sums = _smooth_vertex_values(
        mesh, np.hstack([(direct_light + indirect_light) * weight, weight]), lighting.smoothing_pass_count
    )
    smoothed_light = weighted_sums[:, :3] / weighted_sums[:, 3:] + _smooth_vertex_values(mesh, sunlight, 1)
    return tint * np.where(transmits_sunlight[:, None], emission, smoothed_light + emission) ** (1 / GAMMA)


def _smooth_vertex_values(mesh: RayCaster, values: np.ndarray, pass_count: int) -> np.ndarray:
    left, right, below, above = mesh.topology.neighbors.T.copy()
    for previous_indices, next_indices in [(left, right), (below, above)] * pass_count:
        values = 0.5 * values + 0.25 * (values.take(previous_indices, 0) + values.take(next_indices, 0))
    return values


def _generate_quasirandom_points(count: int) -> Float[np.ndarray, "count phase 3"]:
    """Return points of the R3 low-discrepancy sequence in the unit cube."""
    steps = 1 / 1.2207440846 ** np.arange(1, 4)
    return ((0.5 + np.arange(4 * count)[:, None] * steps) % 1).astype(np.float32).reshape(count, 4, 3)


def _compute_area_light(mesh: RayCaster, light: AreaLight, ray_count: int) -> np.ndarray:
    irradiance = np.zeros(len(mesh.points), np.float32)
    origins = mesh.points + RAY_OFFSET_METERS * mesh.normals
    sample_sets = light.center + (_generate_quasirandom_points(ray_count) - 0.5) * light.size
    for light_samples in sample_sets.astype(np.float32):
        offsets = light_samples.take(mesh.topology.sample_phases, 0) - mesh.points
        squared_distance = np.einsum("ij,ij->i", offsets, offsets) + 1e-9
        cosine = np.einsum("ij,ij->i", offsets, mesh.normals) / np.sqrt(squared_distance)
        # The falloff is slower than inverse-square, to approximate the bounces that are not traced.
        intensity = cosine / (0.7 + 0.3 * squared_distance)
        lit_indices = np.flatnonzero(intensity > 0)
        is_occluded = mesh.test_occlusion(origins.take(lit_indices, 0), offsets.take(lit_indices, 0))
        irradiance[lit_indices] += intensity[lit_indices] * ~is_occluded
    return irradiance[:, None] / ray_count * np.array(light.color, np.float32)


def _compute_directional_light(
    mesh: RayCaster, directional_light: DirectionalLight, transmits_sunlight: np.ndarray
) -> np.ndarray:
    irradiance = np.zeros(len(mesh.points), np.float32)
    direction_to_light = normalize_vectors(np.array(directional_light.direction_to_light, np.float32))
    intensity = mesh.normals @ direction_to_light
    lit_indices = np.flatnonzero(intensity > 0)
    for jitter in _generate_quasirandom_points(2) - 0.5:
        directions = (direction_to_light + 0.02 * jitter).take(mesh.topology.sample_phases[lit_indices], 0)
        hits = mesh.cast_rays(
            mesh.points[lit_indices] + RAY_OFFSET_METERS * mesh.normals[lit_indices], directions
        )
        irradiance[lit_indices] += (
            intensity[lit_indices]
            * transmits_sunlight[mesh.topology.triangles[hits.triangle_index, 0]]
            * np.isfinite(hits.distance)
        )
    return irradiance[:, None] / 2 * np.array(directional_light.color, np.float32)


def _gather_indirect_light(
    mesh: RayCaster, reflected_light: np.ndarray, lighting: Lighting
) -> tuple[np.ndarray, np.ndarray]:
    """Return each vertex's ambient plus one-bounce light, and the fraction of rays that hit no back face."""
    direction_count = 4 * lighting.gather_ray_count
    height, angle = (
        1 - (2 * np.arange(direction_count) + 1) / direction_count,
        2.39996 * np.arange(direction_count),
    )
    ring_radius = np.sqrt(1 - height**2)
    sphere = np.stack([ring_radius * np.cos(angle), ring_radius * np.sin(angle), height], -1).astype(
        np.float32
    )

    first_corner = mesh.topology.triangles[:, 0].copy()
    origins = mesh.points + RAY_OFFSET_METERS * mesh.normals
    bounced_light = np.zeros_like(origins)
    ambient_visibility, front_face_count = np.zeros((2, len(origins)), np.float32)
    for offsets in sphere.reshape(-1, 4, 3):
        # Adding the normal to points of a Fibonacci sphere gives cosine-weighted directions.
        directions = normalize_vectors(mesh.normals + 0.98 * offsets.take(mesh.topology.sample_phases, 0))
        hits = mesh.cast_rays(origins, directions)
        hit_vertices = first_corner.take(hits.triangle_index)
        bounced_light += reflected_light.take(hit_vertices, 0)
        ambient_visibility += 1 - 0.9 * np.exp(-hits.distance / 0.35)
        front_face_count += np.einsum("ij,ij->i", mesh.normals.take(hit_vertices, 0), directions) < 0.2
    hemisphere_gain = 1 + 0.12 * mesh.normals[:, 2] + 0.06 * mesh.normals[:, 0]
    ambient = (ambient_visibility * hemisphere_gain)[:, None] * np.array(lighting.ambient, np.float32)
    return (ambient + bounced_light) / lighting.gather_ray_count, front_face_count / lighting.gather_ray_count
