"""The TSDF integration kernel. It updates Open3D's voxel buffers several times faster than Open3D's own."""

import numpy as np

from core.runtime.compilation import native_function


@native_function
def integrate_blocks(
    block_origins: np.ndarray,
    buffer_indices: np.ndarray,
    voxel_steps: np.ndarray,
    truncation_meters: float,
    depth: np.ndarray,
    color: np.ndarray,
    measured_mask: np.ndarray,
    tsdf_buffer: np.ndarray,
    weight_buffer: np.ndarray,
    color_buffer: np.ndarray,
    inpainted_buffer: np.ndarray,
) -> None:
    """Add one view to the running means of the voxel blocks at `buffer_indices`.

    Positions are homogeneous pixel coordinates (u * z, v * z, z) whose pixel centers are at half-integers:
    `block_origins` has one row per block, and `voxel_steps` one row per world axis. The buffers are indexed
    by [block, z, y, x, channel].
    """
    height, width = depth.shape
    resolution = tsdf_buffer.shape[1]
    truncation = np.float32(truncation_meters)
    for block in range(len(buffer_indices)):
        index, origin = buffer_indices[block], block_origins[block]
        for z in range(resolution):
            for y in range(resolution):
                row_u = origin[0] + y * voxel_steps[1, 0] + z * voxel_steps[2, 0]
                row_v = origin[1] + y * voxel_steps[1, 1] + z * voxel_steps[2, 1]
                row_depth = origin[2] + y * voxel_steps[1, 2] + z * voxel_steps[2, 2]
                for x in range(resolution):
                    voxel_depth = row_depth + x * voxel_steps[0, 2]
                    if voxel_depth <= 0:
                        continue
                    inverse_depth = 1 / voxel_depth
                    u = (row_u + x * voxel_steps[0, 0]) * inverse_depth
                    v = (row_v + x * voxel_steps[0, 1]) * inverse_depth
                    if not (0 <= u < width and 0 <= v < height):
                        continue
                    row, column = np.uint32(v), np.uint32(u)
                    signed_distance = np.float32(depth[row, column] - voxel_depth)
                    if depth[row, column] == 0 or signed_distance < -truncation:
                        continue
                    weight = weight_buffer[index, z, y, x, 0] + np.float32(1)
                    weight_buffer[index, z, y, x, 0] = weight
                    blend_weight = np.float32(1) / weight
                    tsdf = min(signed_distance, truncation) / truncation
                    tsdf_buffer[index, z, y, x, 0] += blend_weight * (tsdf - tsdf_buffer[index, z, y, x, 0])
                    for channel in range(3):
                        difference = (
                            np.float32(color[row, column, channel]) - color_buffer[index, z, y, x, channel]
                        )
                        color_buffer[index, z, y, x, channel] += blend_weight * difference
                    is_inpainted = np.float32(not measured_mask[row, column])
                    inpainted_buffer[index, z, y, x, 0] += blend_weight * (
                        is_inpainted - inpainted_buffer[index, z, y, x, 0]
                    )
