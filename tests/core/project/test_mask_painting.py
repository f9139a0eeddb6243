from dataclasses import replace

from core.geometry.intrinsics import Intrinsics
from core.project.mask_painting import BrushStroke, apply_brush_stroke

INTRINSICS = Intrinsics.from_focal_length(80, 60, 70)
STROKE = BrushStroke((0.1, 0.5), (0.9, 0.5), 0.05)


def test_apply_brush_stroke_covers_segment_only():
    mask = apply_brush_stroke(None, STROKE, INTRINSICS)
    assert mask[30, 5:75].all()
    assert not mask[:25].any()
    assert not mask[:, :3].any()


def test_apply_brush_stroke_erases_without_mutating_input():
    mask = apply_brush_stroke(None, STROKE, INTRINSICS)
    assert apply_brush_stroke(mask, replace(STROKE, is_erasing=True), INTRINSICS) is None
    assert mask.any()
