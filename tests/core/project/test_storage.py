import json
import os
import random
import shutil
import subprocess
import sys
import tracemalloc
from dataclasses import asdict, replace
from itertools import count
from pathlib import Path

import numpy as np
import pytest

from core.errors import InputError
from core.export.exporter import ExportOptions
from core.geometry.camera import Camera
from core.io.atomic_write import create_temporary_path
from core.project.completion import ProjectRunner
from core.project.model import Project, create_virtual_cameras
from core.project.project_export import export_results
from core.project.storage import ProjectChangedError, load_project, save_project
from tests.support.example_project import create_example_project, create_result, create_version_1_project
from tests.support.scan_writers import INTRINSICS, get_frame_pose

# Never regenerate these: they represent the files that users have stored.
VERSION_1_PATH = Path(__file__).parent / "version-1/example.pnet"
VERSION_2_PATH = Path(__file__).parent / "version-2/example.pnet"
INVALID_VALUES = [
    *(True, -1, 0, 2**70, 1e308, float("nan"), float("inf"), None),
    *("", "..", "../x", "a\0", "\ud800", "9" * 5000, "1 ² 3", [], [[]], {}, [0] * 3),
]


@pytest.fixture
def project_path(tmp_path):
    (tmp_path / "work").mkdir()
    save_project(tmp_path / "work/a.pnet", *create_example_project(tmp_path / "work"))
    return tmp_path / "work/a.pnet"


def convert_to_dict(project, results):
    def convert_results(results):
        return {camera_id: asdict(replace(result, id="")) for camera_id, result in results.items()}

    runs = {run.name: convert_results(run.results) for run in project.runs}
    return {"project": asdict(replace(project, runs=())), "runs": runs, "results": convert_results(results)}


def assert_loads_example(path, create_expected=create_example_project):
    loaded = load_project(path)
    assert loaded.warnings == ()
    expected = convert_to_dict(*create_expected(path.resolve().parent))
    np.testing.assert_equal(convert_to_dict(loaded.project, loaded.results), expected)


def edit_json(path, edit_document):
    document = json.loads(path.read_text())
    edit_document(document)
    path.write_text(json.dumps(document))


def list_result_files(path):
    return {result_path.name for result_path in path.with_suffix(".results").iterdir()}


def save_without_results(path):
    loaded = load_project(path)
    save_project(path, replace(loaded.project, runs=()), {}, loaded.file_state)


def list_json_slots(value):
    """Yield each (container, key) pair in a JSON value."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from list_json_slots(value[key])


def test_load_project_restores_every_field_after_move(project_path, tmp_path):
    directory = shutil.copytree(project_path.parent, tmp_path / "other/work")
    assert_loads_example((directory / "a.pnet").rename(directory / "b.pnet"))


def test_load_project_reads_version_1():
    assert_loads_example(VERSION_1_PATH, create_version_1_project)


def test_load_project_reads_version_2():
    assert_loads_example(VERSION_2_PATH)


@pytest.mark.parametrize("file_name", ["example.pnet", "saved-as.pnet"])
def test_save_project_migrates_version_1_losslessly(tmp_path, file_name):
    directory = shutil.copytree(VERSION_1_PATH.parent, tmp_path / "work")
    loaded = load_project(directory / "example.pnet")
    save_project(directory / file_name, loaded.project, loaded.results, loaded.file_state)
    assert json.loads((directory / file_name).read_text())["version"] == 2
    assert_loads_example(directory / file_name, create_version_1_project)


def test_save_project_matches_golden_file(tmp_path):
    path = shutil.copytree(VERSION_2_PATH.parent, tmp_path / "work") / "example.pnet"
    loaded = load_project(path)
    save_project(path, loaded.project, loaded.results)
    assert json.loads(path.read_text()) == json.loads(VERSION_2_PATH.read_text())


def test_save_project_takes_at_most_three_times_export_size(project, scene, tmp_path):
    cameras = [Camera(INTRINSICS.scale(3), get_frame_pose(frame_id)) for frame_id in (1, 5)]
    project, results = replace(project, cameras=create_virtual_cameras(cameras)), {}
    for _, updated_results in ProjectRunner(scene).complete(project, {}):
        results |= updated_results
    (tmp_path / "work").mkdir()
    save_project(tmp_path / "work/a.pnet", project, results)
    list(export_results(project, results, tmp_path / "out", scene, ExportOptions()))
    project_size, export_size = (
        sum(path.stat().st_size for path in (tmp_path / name).rglob("*") if path.is_file())
        for name in ("work", "out")
    )
    assert project_size <= 3 * export_size


def test_save_project_round_trips_non_utf8_scene_path(tmp_path):
    scene_path = tmp_path / os.fsdecode(b"caf\xe9")
    save_project(tmp_path / "a.pnet", Project(scene_path), {})
    assert load_project(tmp_path / "a.pnet").project.scene_path == scene_path


def test_load_project_ignores_unknown_keys(project_path):
    edit_json(project_path, lambda document: document["cameras"][0].update(color="teal"))
    assert_loads_example(project_path)


@pytest.mark.parametrize(
    ("edit_document", "expected_message"),
    [
        (lambda document: document.update(version=3), "saved by a newer PerspectiveNet"),
        (
            lambda document: document["cameras"][1]["camera"].update(fx="wide"),
            r"cameras\[1\]\.camera\.fx should be",
        ),
        (lambda document: document["scene"].update(path="a\0"), r"scene\.path should be text"),
        (lambda document: document["scene"].update(path="\ud800"), r"scene\.path should be text"),
        (lambda document: document["cameras"][1].update(id=4), "cameras should have unique ids"),
        (lambda document: document.pop("settings"), "settings is missing"),
    ],
)
def test_load_project_names_file_and_invalid_key(project_path, edit_document, expected_message):
    edit_json(project_path, edit_document)
    with pytest.raises(InputError, match=rf"a\.pnet: {expected_message}"):
        load_project(project_path)


@pytest.mark.parametrize(
    "corrupt_file",
    [
        Path.unlink,
        lambda path: path.write_bytes(path.read_bytes()[:-9]),
        lambda path: path.write_bytes(b"\xff" * 64),
    ],
)
def test_load_project_skips_only_corrupted_result(project_path, corrupt_file):
    corrupt_file(
        project_path.with_suffix(".results") / f"{load_project(project_path).results[2].id}.safetensors"
    )
    loaded = load_project(project_path)
    assert list(loaded.results) == [4]
    assert "Door" in loaded.warnings[0]


@pytest.mark.parametrize("directory_name", ["..", "../work/a.results", "/"])
def test_load_project_reads_no_results_outside_its_directory(project_path, directory_name):
    edit_json(project_path, lambda document: document.update(results_folder=directory_name))
    assert not load_project(project_path.rename(project_path.with_name("b.pnet"))).results


def test_save_project_deletes_only_unused_results(project_path):
    (project_path.with_suffix(".results") / "notes.txt").write_text("mine")
    loaded = load_project(project_path)
    save_project(project_path, loaded.project, {}, loaded.file_state)
    assert list_result_files(project_path) == {
        "notes.txt",
        f"{loaded.project.runs[0].results[4].id}.safetensors",
    }


@pytest.mark.parametrize("successful_write_count", [0, 1, 3])
def test_save_project_keeps_previous_project_on_full_disk(project_path, monkeypatch, successful_write_count):
    write_counter = count()

    def fsync(_):
        if next(write_counter) >= successful_write_count:
            raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    project, _ = create_example_project(project_path.parent)
    results = {camera.id: create_result(camera.camera, color_offset=50) for camera in project.cameras}
    with pytest.raises(InputError, match="No space left"):
        save_project(project_path, project, results, load_project(project_path).file_state)
    assert_loads_example(project_path)
    assert not list(project_path.parent.rglob("*.partial"))


def test_save_project_keeps_results_after_rename(project_path):
    expected_names = list_result_files(project_path)
    project_path.with_suffix(".results").rename(project_path.with_name("b.results"))
    path = project_path.rename(project_path.with_name("b.pnet"))
    loaded = load_project(path)
    save_project(path, loaded.project, loaded.results, loaded.file_state)
    assert list_result_files(path) == expected_names
    assert_loads_example(path)


@pytest.mark.parametrize("copy_results", [True, False])
def test_save_project_keeps_results_of_copy(project_path, copy_results):
    backup_path = shutil.copy(project_path, project_path.with_name("backup.pnet"))
    if copy_results:
        shutil.copytree(project_path.with_suffix(".results"), project_path.with_name("backup.results"))
    save_without_results(project_path)
    assert_loads_example(backup_path)
    assert project_path.with_suffix(".results").exists() != copy_results


def test_save_project_keeps_results_of_original(project_path):
    save_without_results(shutil.copy(project_path, project_path.with_name("backup.pnet")))
    assert_loads_example(project_path)


def test_save_project_keeps_result_that_failed_to_load(project_path):
    corrupted_path = next(project_path.with_suffix(".results").iterdir())
    corrupted_path.write_bytes(b"corrupted")
    save_without_results(project_path)
    assert list_result_files(project_path) == {corrupted_path.name}


def test_save_project_keeps_results_of_replaced_project(project_path):
    expected_names = list_result_files(project_path)
    other_state = save_project(project_path.with_name("other.pnet"), Project(), {})
    save_project(project_path, Project(), {}, other_state)
    assert list_result_files(project_path) == expected_names


def test_save_project_rejects_external_change(project_path):
    loaded = load_project(project_path)
    edit_json(project_path, lambda document: document["cameras"][0].update(name="Edited"))
    with pytest.raises(ProjectChangedError, match="changed on disk"):
        save_project(project_path, loaded.project, loaded.results, loaded.file_state)
    assert load_project(project_path).project.cameras[0].name == "Edited"


def test_save_project_overwrite_restores_externally_deleted_results(project_path):
    loaded = load_project(project_path)
    save_without_results(project_path)
    state = save_project(project_path, loaded.project, loaded.results, loaded.file_state, overwrite=True)
    assert_loads_example(project_path)
    assert state == load_project(project_path).file_state


def test_save_project_removes_temporary_files_of_killed_process_only(project_path, pytestconfig):
    script = (
        "import os, sys, pathlib, core.io.atomic_write\n"
        "with core.io.atomic_write.open_atomic_writer(pathlib.Path(sys.argv[1])): os._exit(0)"
    )
    subprocess.run([sys.executable, "-c", script, project_path], cwd=pytestconfig.rootpath, check=True)
    active_path = create_temporary_path(project_path.parent)
    active_path.touch()
    assert len(list(project_path.parent.glob("*.partial"))) == 2
    save_without_results(project_path)
    assert list(project_path.parent.glob("*.partial")) == [active_path]


def test_load_project_rejects_or_round_trips_mutated_file(project_path):
    rng, project_bytes = random.Random(0), project_path.read_bytes()
    result_path = min(project_path.with_suffix(".results").iterdir(), key=lambda path: path.stat().st_size)
    result_bytes = result_path.read_bytes()

    def mutate_bytes(content):
        offset = rng.randrange(len(content))
        return content[:offset] + rng.randbytes(rng.randrange(3)) + content[offset + rng.randrange(3) :]

    tracemalloc.start()
    for _ in range(int(os.environ.get("FUZZ_ROUNDS", 100))):
        document = json.loads(project_bytes)
        container, key = rng.choice(list(list_json_slots(document)))
        container[key] = rng.choice(INVALID_VALUES)
        project_path.write_bytes(
            json.dumps(document).encode() if rng.random() < 0.8 else mutate_bytes(project_bytes)
        )
        result_path.write_bytes(result_bytes if rng.random() < 0.8 else mutate_bytes(result_bytes))
        try:
            loaded = load_project(project_path)
        except InputError as error:
            (line,) = str(error).splitlines()
            assert line.startswith(str(project_path))
        else:
            save_project(project_path.with_name("copy.pnet"), loaded.project, loaded.results)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak_bytes < 20e6
