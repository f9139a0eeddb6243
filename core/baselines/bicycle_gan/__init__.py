"""BicycleGAN (Zhu et al. 2017), conditioned on the partial view."""
