"""System checks, preferences and themes."""
