"""Sorting and filtering of cameras by their results."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from functools import partial
from weakref import WeakKeyDictionary

from core.project.model import VirtualCamera
from core.structures.rendered_view import RenderedView
from viewer.models.display import Interval
from viewer.models.results import CameraStatus, ResultModel
from viewer.models.state import AppState

FULL_INTERVAL = 0.0, 1.0

_mean_confidences = WeakKeyDictionary[RenderedView, float]()


class SortKey(Enum):
    LIST_ORDER = "List order"
    COVERAGE = "Coverage"
    CONFIDENCE = "Confidence"
    STATUS = "State"


@dataclass(frozen=True)
class ResultQuery:
    sort_key: SortKey = SortKey.LIST_ORDER
    is_descending: bool = False
    status: CameraStatus | None = None  # None: any
    coverage_interval: Interval = FULL_INTERVAL
    confidence_interval: Interval = FULL_INTERVAL


def get_mean_confidence(results: ResultModel, camera: VirtualCamera) -> float | None:
    if (view := results.get_view(camera)) is None:
        return None
    if view not in _mean_confidences:
        _mean_confidences[view] = float(view.confidence.mean())
    return _mean_confidences[view]


def query_cameras(state: AppState, query: ResultQuery) -> list[VirtualCamera]:
    """Return the cameras that match `query`, in its order. Those without a value sort last."""
    results = state.results
    value_getters: dict[SortKey, Callable[[VirtualCamera], float | None]] = {
        SortKey.LIST_ORDER: state.project.cameras.index,
        SortKey.COVERAGE: results.get_coverage,
        SortKey.CONFIDENCE: partial(get_mean_confidence, results),
        SortKey.STATUS: lambda camera: list(CameraStatus).index(results.get_status(camera)),
    }

    def is_within(camera: VirtualCamera, key: SortKey, interval: Interval) -> bool:
        if interval == FULL_INTERVAL:
            return True
        value = value_getters[key](camera)
        return value is not None and interval[0] <= value <= interval[1]

    def get_sort_value(camera: VirtualCamera) -> float:
        value = value_getters[query.sort_key](camera)
        return float("inf") if value is None else -value if query.is_descending else value

    cameras = [
        camera
        for camera in state.project.cameras
        if query.status in (None, results.get_status(camera))
        and is_within(camera, SortKey.COVERAGE, query.coverage_interval)
        and is_within(camera, SortKey.CONFIDENCE, query.confidence_interval)
    ]
    return sorted(cameras, key=get_sort_value)
