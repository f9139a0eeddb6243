"""Loss functions for latent optimization."""
