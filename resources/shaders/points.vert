#version 120

uniform mat4 u_clip_from_world;
uniform vec4 u_viewpoint;          // homogeneous: a position, or the direction toward an orthographic viewer
uniform float u_point_size;        // device pixels at clip w = 1; 0 for a mesh
uniform float u_max_point_size;    // device pixels
uniform float u_cull_backfaces;    // 1: hide surfaces that face away, such as the ceiling and the near walls
uniform mat4 u_box_from_world;     // maps the clipping box to the cube from -1 to 1
uniform vec3 u_light_direction;
uniform float u_light_weight;      // 0: unlit
uniform vec4 u_height_colormap;    // dot(position, xyz) + w is the colormap coordinate
uniform vec2 u_frame_colormap;     // frame_id * x + y is added to the colormap coordinate
uniform float u_colormap_weight;   // 0: scanned color; 1: colormap
uniform vec4 u_inpainted_tint;     // alpha is the tint's weight

attribute vec3 a_position;
attribute vec3 a_color;
attribute vec3 a_normal;
attribute float a_frame_id;        // -2 for an inpainted point

varying vec4 v_color;              // alpha is negative where the surface is culled or clipped

vec3 apply_colormap(float coordinate) {
    return 0.55 + 0.4 * cos(6.2832 * (0.8 * clamp(coordinate, 0.0, 1.0) + vec3(0.27, 0.58, 0.9)));
}

void main() {
    vec4 position = vec4(a_position, 1.0);
    float view_cosine = dot(a_normal, normalize(u_viewpoint.xyz - u_viewpoint.w * a_position));
    float coordinate = dot(position, u_height_colormap) + a_frame_id * u_frame_colormap.x + u_frame_colormap.y;
    vec3 color = mix(a_color, apply_colormap(coordinate), u_colormap_weight);
    color = mix(color, u_inpainted_tint.rgb, a_frame_id < -1.5 ? u_inpainted_tint.a : 0.0);
    float light_cosine = dot(a_normal, u_light_direction) * sign(view_cosine);
    color *= 1.0 + u_light_weight * (max(light_cosine, 0.0) - 0.8);

    vec3 box_offset = abs((u_box_from_world * position).xyz);
    float box_margin = 1.0 - max(box_offset.x, max(box_offset.y, box_offset.z));
    v_color = vec4(color, min(mix(1.0, view_cosine, u_cull_backfaces), box_margin));
    gl_Position = u_clip_from_world * position;
    // The offset rounds the size up, which closes gaps between splats.
    gl_PointSize = clamp(u_point_size / gl_Position.w + 0.6, 1.0, u_max_point_size);
    // In software OpenGL, one pixel on the far plane is cheaper than clipping a hidden point.
    if (v_color.a < 0.0 && u_point_size > 0.0) {
        gl_Position = vec4(0.0, 0.0, 1.0, 1.0);
        gl_PointSize = 0.0;
    }
}
