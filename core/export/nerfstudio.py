"""Export views as a nerfstudio dataset."""

import json
from collections.abc import Generator
from pathlib import Path

import numpy as np

from core.export.point_cloud import compute_seed_stride, write_point_cloud
from core.export.sorted_images import copy_color_images, get_padded_name
from core.export.view_spool import ViewSpool
from core.io.cameras.nerfstudio_json import serialize_frame

SEED_CLOUD_FILE_NAME = "sparse_pc.ply"


def write_nerfstudio(views: ViewSpool, directory: Path) -> Generator[float]:
    yield from write_point_cloud(views, directory, SEED_CLOUD_FILE_NAME, compute_seed_stride(views))
    copy_color_images(directory, directory / "images", len(views))
    frames = [
        {
            "file_path": f"images/{get_padded_name(index, len(views))}",
            "depth_file_path": f"depth/{index}.png",
            "mask_path": f"mask/{index}.png",
            **serialize_frame(camera),
        }
        for index, camera in enumerate(views.cameras)
    ]
    document = {
        "camera_model": "OPENCV",
        "ply_file_path": SEED_CLOUD_FILE_NAME,
        # Without this key, nerfstudio assumes a legacy axis swap whenever colmap/sparse/0 exists.
        "applied_transform": np.eye(4)[:3].tolist(),
        "frames": frames,
    }
    (directory / "transforms.json").write_text(json.dumps(document, indent=1, allow_nan=False))
