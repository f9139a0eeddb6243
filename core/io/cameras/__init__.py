"""File formats of poses, intrinsics and cameras."""
