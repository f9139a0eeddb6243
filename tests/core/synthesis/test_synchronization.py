import torch

from benchmarks.operation_counts import count_operations
from core.synthesis.types import CompletionRequest, Stage
from tests.support.completion import CAMERAS, STANDARD, create_test_engine

CPU = torch.device("cpu")


def test_count_operations_detects_host_reads():
    counts = count_operations(lambda: torch.ones(3).sum().item(), CPU)
    assert counts.synchronization_count == 1


def test_standard_steps_do_not_synchronize(monkeypatch):
    monkeypatch.setattr(torch.Tensor, "is_cpu", False)  # The pipeline reads the loss only on a CPU.
    events = create_test_engine().complete(CompletionRequest.from_cameras(CAMERAS[:2], STANDARD))
    for stage in (Stage.OPTIMIZING, Stage.FUSING):
        next(event for event in events if event.stage is stage)
        counts = count_operations(lambda: next(events), CPU)
        assert counts.launch_count > 10
        assert counts.synchronization_count == 0
