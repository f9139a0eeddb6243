"""View completion: denoising, latent optimization, fusion and compositing."""
