#version 120

attribute vec2 a_uv;

void main() {
    gl_Position = vec4(2.0 * a_uv - 1.0, 0.0, 1.0);
}
