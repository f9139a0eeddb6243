#version 120

// Expands each segment to a screen-aligned quad, because GL lines have no portable width or antialiasing.

uniform mat4 u_clip_from_world;
uniform vec4 u_depth_from_world;
uniform vec2 u_framebuffer_size;
uniform float u_pixel_ratio;
uniform float u_near_meters;

attribute vec3 a_position;
attribute vec3 a_opposite_position;  // the segment's other endpoint
attribute vec4 a_color;
attribute vec3 a_style;              // signed half width in logical pixels, occluded opacity, outline opacity
attribute float a_end_sign;          // -1 at the segment's start, 1 at its end

varying vec4 v_color;
varying vec3 v_style;                // half width in device pixels, occluded opacity, outline opacity
varying vec3 v_coordinates;          // offset from the centerline times w, then w, then depth in meters

vec4 clip_to_near_plane(vec4 point, vec4 opposite_point) {
    float depth = dot(u_depth_from_world, point);
    float depth_span = dot(u_depth_from_world, opposite_point) - depth;
    return mix(point, opposite_point, clamp((1.01 * u_near_meters - depth) / max(depth_span, 1e-9), 0.0, 1.0));
}

void main() {
    vec4 endpoint = vec4(a_position, 1.0), opposite_endpoint = vec4(a_opposite_position, 1.0);
    vec4 position = clip_to_near_plane(endpoint, opposite_endpoint);
    vec4 clip = u_clip_from_world * position;
    vec4 opposite_clip = u_clip_from_world * clip_to_near_plane(opposite_endpoint, endpoint);
    vec2 tangent = a_end_sign * (clip.xy / clip.w - opposite_clip.xy / opposite_clip.w) * u_framebuffer_size;
    vec2 normal = vec2(-tangent.y, tangent.x) / max(length(tangent), 1e-9);

    float half_width = abs(a_style.x) * u_pixel_ratio;
    float offset = sign(a_style.x) * (half_width + (a_style.z > 0.0 ? 1.5 : 0.5));
    clip.xy += 2.0 * offset * normal / u_framebuffer_size * clip.w;
    clip.z -= 2e-5 * clip.w;  // Keeps a frustum's edges in front of its image.
    gl_Position = clip;
    v_color = a_color;
    v_style = vec3(half_width, a_style.yz);
    v_coordinates = vec3(offset * clip.w, clip.w, dot(u_depth_from_world, position));
}
