"""Training pairs and the denoiser's training loop."""
