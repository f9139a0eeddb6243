"""Metrics, test cases and reports for comparing view synthesis methods."""
