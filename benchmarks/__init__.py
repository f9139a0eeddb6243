"""Speed and quality measurements, with baselines. See docs/benchmarks.md."""
