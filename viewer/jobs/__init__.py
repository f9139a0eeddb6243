"""Worker threads and job scheduling. Jobs receive immutable arguments, never a model."""
