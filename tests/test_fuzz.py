"""A mutated input file either loads or raises InputError, within a memory limit.

The test runs a few seeded rounds. For a longer run: python -m tests.test_fuzz ROUND_COUNT [SEED]
"""

import json
import re
import subprocess
import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import numpy as np
import pytest

from core.errors import InputError
from core.export.exporter import ExportOptions, ViewMetadata, export_views
from core.geometry.camera import Camera
from core.geometry.transforms import is_rigid_transform
from core.io.cameras.loader import read_camera_file
from core.io.cameras.nerfstudio_json import serialize_frame
from core.io.cameras.open3d_json import write_cameras
from core.project.model import Project
from core.project.project_scene import load_project_scene
from core.project.storage import load_project, save_project
from tests.support.example_project import create_example_project
from tests.support.phone_scan_writers import create_r3d_members, encode_zip, write_stray_scan
from tests.support.scan_writers import (
    INTRINSICS,
    convert_pose_to_opengl,
    create_completed_view,
    create_frames,
    encode_sens,
    format_tum_row,
    get_frame_pose,
    join_values,
    write_file,
    write_frames,
    write_scannet_directory,
)

MEMORY_LIMIT_BYTES = 2 * 2**30
TEXT_TOKEN_PATTERN = re.compile(rb'-?\d[\d.e+-]*|"[^"]*"|\[[^\[\]]*\]|\{[^{}]*\}')
TEXT_REPLACEMENTS = [*b'0 -1 1e308 1e-320 NaN Infinity null [] {} "x" true'.split(), b"9" * 400, b""]
# Little-endian 32-bit words; 0x7F800000 is float32 infinity.
WORD_REPLACEMENTS = [
    value.to_bytes(4, "little") for value in (0, 1, 4096, 0x7FFFFFFF, 0xFFFFFFFF, 0x7F800000)
]
SCAN_FILE_NAMES = [
    *(
        "scan.sens",
        "scan.r3d",
        "record3d/metadata",
        "record3d/rgbd/0.depth",
        "stray/odometry.csv",
        "stray/rgb.mp4",
    ),
    *(
        "scannet/pose/0.txt",
        "scannet/intrinsic/intrinsic_depth.txt",
        "scannet/depth/0.png",
        "scannet/color/0.jpg",
    ),
    *("generic/camera.yaml", "generic/poses.csv", "generic/associations.txt"),
    *("export/manifest.json", "nerfstudio/transforms.json"),
]
CAMERA_FILE_NAMES = [
    "open3d.json",
    "path.json",
    "tum.txt",
    "redwood.log",
    "nerfstudio/transforms.json",
    "generic/poses.csv",
]
# No file content can justify these, so an InputError that wraps one hides a bug.
PROGRAMMING_ERROR_TYPES = (AttributeError, NameError, AssertionError)


@dataclass(frozen=True)
class FuzzTarget:
    mutated_path: Path
    load_function: Callable[[Path], object]
    loaded_path: Path


def mutate_bytes(data, rng):
    for _ in range(rng.choice([1, 1, 2, 5])):
        # Biased toward the start of the file, where headers are.
        offset = rng.randrange(max(1, min(len(data), rng.choice([40, 420, len(data)]))))
        tokens = list(TEXT_TOKEN_PATTERN.finditer(data, offset)) if data.isascii() else []
        if tokens and rng.random() < 0.8:
            start, end = rng.choice(tokens).span()
            data = data[:start] + rng.choice(TEXT_REPLACEMENTS) + data[end:]
        else:
            inserted_bytes, deleted_count = rng.choice(
                [(rng.choice(WORD_REPLACEMENTS), 4), (rng.randbytes(1), 1), (b"", len(data)), (b"", 3)]
            )
            data = data[:offset] + inserted_bytes + data[offset + deleted_count :]
    return data


def check_scan(path):
    scene = load_project_scene(Project(path))
    for frame in filter(None, map(scene.read_frame, scene.frame_ids)):
        intrinsics = frame.color_camera.intrinsics
        assert np.isfinite(frame.depth_camera.unproject(frame.depth)).all()
        assert frame.color.shape == (intrinsics.height, intrinsics.width, 3)


def write_camera_files(root):
    poses = [get_frame_pose(frame_id) for frame_id in range(2)]
    write_cameras(root / "open3d.json", [Camera(INTRINSICS, pose) for pose in poses])
    camera_path = [{"camera_to_world": convert_pose_to_opengl(poses[0]).ravel().tolist(), "fov": 60}]
    write_file(
        root / "path.json", json.dumps({"render_width": 64, "render_height": 48, "camera_path": camera_path})
    )
    write_file(
        root / "dataparser_transforms.json", json.dumps({"transform": np.eye(4)[:3].tolist(), "scale": 0.5})
    )
    write_file(root / "tum.txt", format_tum_row(0, poses[0]) + format_tum_row(1, poses[1]))
    write_file(root / "redwood.log", "0 0 1\n" + "\n".join(map(join_values, poses[0])))


def write_generic_scan(directory):
    write_frames(directory, "rgb/{}.png", "depth/{}.png")
    write_file(
        directory / "camera.yaml",
        f"width: 96\nheight: 64\nK: {INTRINSICS.matrix.ravel().tolist()}\nD: [0.01, 0]\ndepth_scale: 1000",
    )
    rows = [format_tum_row(index + 0.5, get_frame_pose(index)).replace(" ", ",") for index in range(3)]
    write_file(directory / "poses.csv", "".join(["t,x,y,z,qx,qy,qz,qw\n", *rows]))
    rows = [f"{index}.5 rgb/{index}.png {index}.5 depth/{index}.png\n" for index in range(4)]
    write_file(directory / "associations.txt", "".join(rows))


def write_scans(root):
    write_generic_scan(root / "generic")
    write_file(root / "scan.sens", encode_sens(create_frames()[:3]))
    write_file(root / "scan.r3d", encode_zip(create_r3d_members()))
    for name, data in create_r3d_members().items():
        write_file(root / "record3d" / name, data)
    write_stray_scan(root / "stray")
    scene = load_project_scene(Project(write_scannet_directory(root / "scannet")))
    list(
        export_views([(create_completed_view(0), ViewMetadata())], 1, root / "export", scene, ExportOptions())
    )
    frame = serialize_frame(Camera(INTRINSICS, get_frame_pose(0))) | {
        "file_path": "../scannet/color/0.jpg",
        "depth_file_path": "../scannet/depth/0.png",
        "k1": 0.01,
    }
    write_file(root / "nerfstudio/transforms.json", json.dumps({"frames": [frame]}))


def create_targets(root):
    write_camera_files(root)
    write_scans(root)
    save_project(root / "study.pnet", *create_example_project(root))
    scene = load_project_scene(Project(root / "scannet"))

    def check_cameras(path):
        for camera in read_camera_file(path, scene).cameras:
            assert is_rigid_transform(camera.world_from_camera)
            assert np.isfinite(camera.intrinsics.matrix).all()

    return [
        *(FuzzTarget(root / name, check_scan, root / Path(name).parts[0]) for name in SCAN_FILE_NAMES),
        *(FuzzTarget(root / name, check_cameras, root / name) for name in CAMERA_FILE_NAMES),
        FuzzTarget(root / "dataparser_transforms.json", check_cameras, root / "path.json"),
        FuzzTarget(root / "study.pnet", load_project, root / "study.pnet"),
    ]


def check_loads_or_rejects(target):
    try:
        target.load_function(target.loaded_path)
    except InputError as error:
        cause = error
        while cause := cause.__cause__:
            assert not isinstance(cause, PROGRAMMING_ERROR_TYPES), error


def run_fuzzer(round_count, seed=0):
    with TemporaryDirectory() as directory:
        for target in create_targets(Path(directory)):
            path = target.mutated_path
            target.load_function(target.loaded_path)
            valid_bytes = path.read_bytes()
            for round_index in range(round_count):
                path.write_bytes(mutate_bytes(valid_bytes, Random(f"{seed} {round_index} {path.name}")))
                try:
                    check_loads_or_rejects(target)
                except BaseException as error:
                    error.add_note(f"in round {round_index} on {path.name}: {path.read_bytes()[:1000]!r}")
                    raise
            path.write_bytes(valid_bytes)


def test_check_loads_or_rejects_detects_wrapped_programming_error():
    def raise_wrapped_error(_path):
        raise InputError("malformed") from AttributeError("color")

    with pytest.raises(AssertionError):
        check_loads_or_rejects(FuzzTarget(Path(), raise_wrapped_error, Path()))


def test_loaders_accept_or_reject_mutated_files(pytestconfig):
    subprocess.run([sys.executable, "-m", "tests.test_fuzz", "25"], cwd=pytestconfig.rootpath, check=True)


if __name__ == "__main__":
    if sys.platform == "linux":
        import resource

        # The limit is relative to what the libraries have mapped, which grows with the core count.
        mapped_bytes = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (mapped_bytes + MEMORY_LIMIT_BYTES,) * 2)
    warnings.simplefilter("error", RuntimeWarning)
    run_fuzzer(*map(int, sys.argv[1:]))
