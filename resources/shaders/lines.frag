uniform float u_tolerance;  // meters by which a line may lie behind a splat and still count as visible

varying vec4 v_color;
varying vec3 v_style;
varying vec3 v_coordinates;

void main() {
    float edge_distance = v_style.x - abs(v_coordinates.x / v_coordinates.y);
    float line_coverage = clamp(edge_distance + 0.5, 0.0, 1.0);
    // A dark outline keeps a light line visible against a white wall.
    float outline_coverage = v_style.z * clamp(edge_distance + 1.5, 0.0, 1.0);
    bool is_occluded = v_coordinates.z > read_depth_meters(vec2(0.0)) + u_tolerance;
    float opacity = v_color.a * (is_occluded ? v_style.y : 1.0);
    gl_FragColor = opacity * vec4(line_coverage * v_color.rgb, mix(outline_coverage, 1.0, line_coverage));
}
