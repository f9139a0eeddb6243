"""Devices, distributed execution, subprocesses and library loading."""
