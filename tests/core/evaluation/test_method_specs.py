import pytest

from core.errors import InputError
from core.evaluation.method_specs import parse_method_specs


@pytest.mark.parametrize(
    "text", ["draft,classical", " Draft , CLASSICAL,", "draft classical", "draft;classical,draft"]
)
def test_parse_method_specs_accepts_separators_and_case(text):
    assert [spec.label for spec in parse_method_specs(text)] == ["draft", "classical"]


def test_parse_method_specs_labels_repeated_name_with_file(tmp_path):
    path = tmp_path / "my weights.safetensors"
    path.touch()

    specs = parse_method_specs(f"standard,standard={path},sparse-3d={path}")

    assert [(spec.label, spec.weights) for spec in specs] == [
        ("standard", None),
        (f"standard={path}", path),
        ("sparse-3d", path),
    ]


@pytest.mark.parametrize(
    "text, expected_message",
    [
        ("", "no method is named"),
        ("nerf", "no method 'nerf'"),
        ("partial-conv", "needs weights"),
        ("classical=weights", "takes no weights"),
        ("draft=missing", "not a file"),
    ],
)
def test_parse_method_specs_rejects_invalid_entry(text, expected_message):
    with pytest.raises(InputError, match=expected_message):
        parse_method_specs(text)


def test_parse_method_specs_labels_preset_with_its_weights(tmp_path):
    (weights_path := tmp_path / "weights").touch()

    assert parse_method_specs(f"draft={weights_path}")[0].label == f"draft={weights_path}"
