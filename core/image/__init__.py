"""Resampling, filters, colormaps and image grids."""
