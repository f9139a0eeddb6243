"""The denoiser, feature extractors and their weights."""
