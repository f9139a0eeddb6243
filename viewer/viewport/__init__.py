"""The 3D view: OpenGL rendering, the 2D overlay and input handling."""
