"""H.264 MP4 export of one layer of a sequence of views."""

from collections.abc import Generator, Iterable
from enum import StrEnum
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np

from core.errors import InputError
from core.image.colormaps import DEPTH_COLORMAP, apply_colormap
from core.io.atomic_write import open_atomic_writer, remove_orphaned_temporary_paths
from core.io.parsing import add_error_context
from core.structures.rendered_view import RenderedView

MAX_VIDEO_WIDTH, MAX_VIDEO_HEIGHT = 8192, 4320  # H.264 level 6, in either orientation
_ENCODER_OPTIONS = {"crf": "17", "preset": "veryfast"}


class VideoLayer(StrEnum):
    COLOR = "color"
    DEPTH = "depth"
    INPAINTED = "inpainted"

    @property
    def label(self) -> str:
        return "Inpainted mask" if self is VideoLayer.INPAINTED else self.value.capitalize()


def render_layer(view: RenderedView, layer: VideoLayer, depth_range: tuple[float, float]) -> np.ndarray:
    """Return uint8 RGB. Depth is color-mapped over `depth_range`; inpainted pixels are white on black."""
    if layer is VideoLayer.DEPTH:
        near, far = depth_range
        return apply_colormap((view.depth - near) / max(far - near, 1e-3), DEPTH_COLORMAP)
    if layer is VideoLayer.INPAINTED:
        return np.dstack([np.uint8(255) * ~view.measured_mask] * 3)
    return view.color


def check_video_output(path: Path, width: int, height: int) -> None:
    """Raise InputError if a video of this size cannot be written to `path`."""
    if max(width, height) > MAX_VIDEO_WIDTH or min(width, height) > MAX_VIDEO_HEIGHT:
        raise InputError(
            f"the video size {width}x{height} exceeds the limit of {MAX_VIDEO_WIDTH}x{MAX_VIDEO_HEIGHT}"
        )
    if path.is_dir():
        raise InputError(f"{path} is a directory: name an .mp4 file")
    with add_error_context(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=path.parent).close()


def write_video(path: Path, images: Iterable[np.ndarray], fps: int) -> Generator[int]:
    """Encode equally sized sRGB `images`, yielding their count. `path` is replaced atomically."""
    import av
    from av.video.reformatter import ColorPrimaries, ColorRange, Colorspace, ColorTrc

    remove_orphaned_temporary_paths(path.parent)
    with add_error_context(path), open_atomic_writer(path) as file, av.open(file, "w", "mp4") as container:
        stream = container.add_stream("libx264", fps, _ENCODER_OPTIONS)
        codec = stream.cctx
        codec.pix_fmt = "yuv420p"
        # Untagged, players choose the matrix by image size, and shift the colors.
        codec.colorspace, codec.color_range = Colorspace.ITU709, ColorRange.MPEG
        codec.color_primaries, codec.color_trc = ColorPrimaries.BT709, ColorTrc.IEC61966_2_1
        for frame_count, image in enumerate(images, 1):
            frame = av.VideoFrame.from_ndarray(_pad_to_even_size(image), "rgb24")
            if frame_count == 1:
                codec.width, codec.height = frame.width, frame.height
            frame = frame.reformat(
                format="yuv420p", dst_colorspace=Colorspace.ITU709, dst_color_range=ColorRange.MPEG
            )
            container.mux(stream.encode(frame))
            yield frame_count
        container.mux(stream.encode())


def _pad_to_even_size(image: np.ndarray) -> np.ndarray:
    """4:2:0 chroma subsampling needs an even width and height."""
    return np.pad(image, ((0, image.shape[0] % 2), (0, image.shape[1] % 2), (0, 0)), mode="edge")
