#version 120

varying vec4 v_color;  // alpha is negative where the surface is culled or clipped

void main() {
    if (v_color.a < 0.0) discard;
    gl_FragColor = vec4(v_color.rgb, 1.0);
}
