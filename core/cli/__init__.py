"""Headless commands, each with `EXAMPLES`, `add_arguments(parser)` and `run(args)`."""
