"""Dialogs. None blocks: each takes plain values and passes its result to a callback."""
