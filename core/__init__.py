"""The GUI-independent library. It never imports Qt, vispy or viewer."""
