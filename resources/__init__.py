"""Files that ship with the application."""

from pathlib import Path

DIRECTORY = Path(__file__).parent
DEFAULT_WEIGHTS_PATH = DIRECTORY / "denoiser.safetensors"
