"""Conversion of NumPy images to Qt."""

import numpy as np
from PySide6.QtGui import QImage


def convert_to_qimage(color: np.ndarray) -> QImage:
    """Copy the uint8 RGB array `color` into the format that Qt paints without conversion."""
    height, width = color.shape[:2]
    pixels = np.ascontiguousarray(color)
    image = QImage(pixels.data, width, height, 3 * width, QImage.Format.Format_RGB888)
    return image.convertToFormat(QImage.Format.Format_RGB32)
