"""The furnished living room of the demo scan."""
