"""Labels that describe results."""

from viewer.models.results import GroundTruthComparison

METRIC_FORMATS = {"psnr": "PSNR {:.1f} dB", "depth_m": "depth MAE {:.3f} m", "delta1": "<1.25 cm: {:.0%}"}


def format_metrics(ground_truth: GroundTruthComparison) -> str:
    metrics = ground_truth.metrics
    values = (
        metric_format.format(metrics[key]) for key, metric_format in METRIC_FORMATS.items() if key in metrics
    )
    return f"{', '.join(values)} ({'held out' if ground_truth.is_held_out else 'not held out'})"
