"""Reusable controls. They import no models."""
