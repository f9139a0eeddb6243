"""Voxel completion with a sparse 3D U-Net (Graham et al. 2018)."""
