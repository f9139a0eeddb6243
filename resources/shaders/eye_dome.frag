// Smooths the splats with a depth-aware filter, fills pinholes between them, and applies eye-dome lighting:
// each pixel darkens by how far its neighbors lie in front of it.

uniform sampler2D u_color;
uniform float u_pixel_ratio;
uniform float u_splat_size;     // meters
uniform float u_tolerance;      // meters; adjacent splats of one surface differ in depth by this much
uniform vec2 u_pixel_size;      // a logical pixel spans x + y * depth meters

const float MIN_RADIUS_PIXELS = 0.8;
const float MAX_RADIUS_PIXELS = 6.0;
const float RADIUS_PER_SPLAT = 0.32;
const float BACKGROUND_RADIUS_PIXELS = 1.6;
const float BACKGROUND_DEPTH_METERS = 2900.0;
const float DEPTH_SCALE_PIXELS = 14.0;  // A depth step this many pixels long gives half of the response.

vec4 read_color(vec2 pixel_offset) {
    return vec4(texture2D(u_color, (gl_FragCoord.xy + pixel_offset) / u_framebuffer_size).rgb, 1.0);
}

void main() {
    float depth = read_depth_meters(vec2(0.0)), pixel_size = u_pixel_size.x + u_pixel_size.y * depth;
    bool is_background = depth > BACKGROUND_DEPTH_METERS;  // The floor grid is not smoothed.
    float radius = clamp(RADIUS_PER_SPLAT * u_splat_size / pixel_size, MIN_RADIUS_PIXELS, MAX_RADIUS_PIXELS);
    vec2 offset = u_pixel_ratio * (is_background ? BACKGROUND_RADIUS_PIXELS : radius) * vec2(1.0, 0.55);

    vec4 surface_sum = read_color(vec2(0.0)), foreground_sum = vec4(0.0);  // Alpha counts the samples.
    float obscurance = 0.0;
    for (int index = 0; index < 4; index++) {
        vec4 color = read_color(offset);
        float difference = depth - read_depth_meters(offset);
        float depth_step = max(difference - u_tolerance, 0.0);
        surface_sum += color * float(abs(difference) < 2.0 * u_tolerance && !is_background);
        foreground_sum += color * float(depth_step > 0.0);
        obscurance += depth_step / (depth_step + DEPTH_SCALE_PIXELS * pixel_size);
        offset = vec2(-offset.y, offset.x);
    }
    bool is_pinhole = foreground_sum.a > 3.5;
    vec3 lit_color = surface_sum.rgb / surface_sum.a / (1.0 + 0.45 * obscurance);
    gl_FragColor = vec4(is_pinhole ? foreground_sum.rgb / 4.0 : lit_color, 1.0);
}
