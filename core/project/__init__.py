"""The project model for one scan, and its serialization."""
