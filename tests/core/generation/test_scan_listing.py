from core.generation.scan_listing import list_scans
from tests.support.scan_writers import write_scannet_directory


def test_list_scans_prefixes_equal_names_and_drops_repeated_paths(tmp_path):
    paths = [write_scannet_directory(tmp_path / name) for name in ("chess/seq-01", "fire/SEQ-01", "office")]

    scans = list_scans([*paths, paths[0]], tmp_path / "out")

    assert scans == dict(zip(("chess-seq-01", "fire-SEQ-01", "office"), paths, strict=True))


def test_list_scans_expands_directory_without_earlier_output(tmp_path):
    for name in ("first", "second", "out/first"):
        write_scannet_directory(tmp_path / name)

    assert list_scans([tmp_path], tmp_path / "out") == {name: tmp_path / name for name in ("first", "second")}


def test_list_scans_keeps_missing_path_for_its_own_error(tmp_path):
    assert list_scans([tmp_path / "missing"], tmp_path / "out") == {"missing": tmp_path / "missing"}
