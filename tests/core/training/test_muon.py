import torch

from core.training.muon import Muon


def test_muon_matches_torch_muon():
    torch.manual_seed(0)
    initial_values = [torch.randn(shape) for shape in ((12, 90), (40, 16), (16, 30))]
    actual, expected = ([torch.nn.Parameter(value.clone()) for value in initial_values] for _ in range(2))
    optimizers = (
        Muon([(str(index), parameter) for index, parameter in enumerate(actual)], 0.01, weight_decay=0.4),
        torch.optim.Muon(expected, lr=0.01, weight_decay=0.4, adjust_lr_fn="match_rms_adamw"),
    )
    for _ in range(3):
        for actual_parameter, expected_parameter in zip(actual, expected, strict=True):
            actual_parameter.grad = torch.randn_like(actual_parameter)
            expected_parameter.grad = actual_parameter.grad.clone()
        for optimizer in optimizers:
            optimizer.step()
    for actual_parameter, expected_parameter, initial in zip(actual, expected, initial_values, strict=True):
        assert (actual_parameter - expected_parameter).norm() < 0.02 * (expected_parameter - initial).norm()
