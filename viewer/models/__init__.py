"""Application state. Views read and observe it; only model methods change it."""
