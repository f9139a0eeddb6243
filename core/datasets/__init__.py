"""Scan detection, calibration and validation. Every format is loaded as a lazily decoded Scene."""
