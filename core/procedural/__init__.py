"""Generated rooms, for the demo scan and for training data."""
