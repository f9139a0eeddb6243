#version 120

// Prepended to every fragment shader that reads the point cloud's depth buffer.

uniform sampler2D u_depth;
uniform vec2 u_framebuffer_size;
uniform vec4 u_depth_coefficients;  // meters = (x * depth + y) / (z * depth + w)

float read_depth_meters(vec2 pixel_offset) {
    float depth = texture2D(u_depth, (gl_FragCoord.xy + pixel_offset) / u_framebuffer_size).r;
    vec2 fraction = u_depth_coefficients.xz * depth + u_depth_coefficients.yw;
    return fraction.x / fraction.y;
}
