"""Fill the cache of CPU kernels, so that the first completion does not wait for the compiler.

A kernel is compiled for the argument types of its first call, so this completes views of the demo room.
"""

from collections import deque

from core.datasets.demo import create_demo_cameras, create_demo_scene
from core.synthesis.config import CompletionSettings
from core.synthesis.engine import Engine
from core.synthesis.types import CompletionRequest


def main() -> None:
    engine, settings, cameras = (
        Engine(create_demo_scene()),
        CompletionSettings(device="cpu"),
        create_demo_cameras(),
    )
    deque(engine.complete(CompletionRequest.from_cameras(cameras, settings, previews=True)), maxlen=0)
    engine.render_preview(cameras[0], settings)


if __name__ == "__main__":
    main()
