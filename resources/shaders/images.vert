#version 120

uniform mat4 u_clip_from_world;
uniform vec4 u_depth_from_world;

attribute vec3 a_position;
attribute vec2 a_uv;

varying vec3 v_uv_depth;

void main() {
    gl_Position = u_clip_from_world * vec4(a_position, 1.0);
    v_uv_depth = vec3(a_uv, dot(u_depth_from_world, vec4(a_position, 1.0)));
}
