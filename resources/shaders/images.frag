uniform sampler2D u_atlas;
uniform float u_tolerance;  // meters by which an image may lie behind a splat and still count as visible

varying vec3 v_uv_depth;

void main() {
    if (v_uv_depth.z > read_depth_meters(vec2(0.0)) + u_tolerance) discard;
    gl_FragColor = vec4(texture2D(u_atlas, v_uv_depth.xy).rgb, 1.0);
}
