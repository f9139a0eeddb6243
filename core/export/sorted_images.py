"""Copies of the color images under zero-padded names, for tools that sort images by name."""

import shutil
from pathlib import Path


def get_padded_name(index: int, view_count: int) -> str:
    return f"{index:0{len(str(view_count - 1))}d}.png"


def copy_color_images(export_directory: Path, target_directory: Path, view_count: int) -> None:
    target_directory.mkdir(parents=True, exist_ok=True)
    for index in range(view_count):
        shutil.copyfile(
            export_directory / f"color/{index}.png", target_directory / get_padded_name(index, view_count)
        )
