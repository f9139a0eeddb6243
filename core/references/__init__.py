"""Selecting the scan frames from which a view is rendered."""
