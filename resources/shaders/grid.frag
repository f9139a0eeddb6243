#version 120

// Used with lines.vert. The grid is drawn before the points, so it needs no depth test.

varying vec4 v_color;
varying vec3 v_style;
varying vec3 v_coordinates;

void main() {
    float coverage = clamp(v_style.x - abs(v_coordinates.x / v_coordinates.y) + 0.5, 0.0, 1.0);
    gl_FragColor = v_color.a * coverage * vec4(v_color.rgb, 1.0);
}
