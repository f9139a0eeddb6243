"""Random access to the frames of an MP4 or Matroska file."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING

import numpy as np

from core.errors import InputError
from core.geometry.validation import check_image_size
from core.io.images import select_downscale_factor
from core.io.parsing import add_error_context

if TYPE_CHECKING:
    from av import VideoFrame

_CACHED_FRAME_COUNT = 8  # Threads that read nearly in order then never seek backward.


class VideoReader:
    """One decoder behind a lock. It decodes forward, and seeks only where that skips to a later keyframe."""

    def __init__(self, path: Path) -> None:
        import av  # Imported lazily: it is slow to load, and few scans need it.

        self._path = path
        self._lock = Lock()
        self._cached_frames: deque[VideoFrame] = deque(maxlen=_CACHED_FRAME_COUNT)
        self._decoded_frames: Iterator[VideoFrame] = iter(())
        is_matroska = path.suffix.lower() == ".mkv"
        with self._translate_ffmpeg_errors():
            # A fixed format keeps the file from being read as a playlist. An edit list would hide frames.
            self._container = av.open(
                str(path), format="matroska" if is_matroska else "mp4", options={"ignore_editlist": "1"}
            )
            if not self._container.streams.video:
                raise InputError("has no video stream")
            self._stream = self._container.streams.video[0]
            if self._stream.cctx is None:
                raise InputError("has an unsupported video codec")
            check_image_size(self._stream.cctx.width, self._stream.cctx.height)
            # Matroska seeks by presentation timestamp (PTS), and MP4 by decoding timestamp.
            packets = sorted(
                (packet.pts, packet.pts if is_matroska else packet.dts or 0, packet.is_keyframe)
                for packet in self._container.demux(self._stream)
                if packet.pts is not None
            )
        self._frame_pts = [pts for pts, _, _ in packets]
        self._keyframes = [(pts, seek_time) for pts, seek_time, is_keyframe in packets if is_keyframe]

    def __len__(self) -> int:
        return len(self._frame_pts)

    def read_frame(self, frame_index: int, min_width: int | None = None) -> np.ndarray:
        """Return uint8 RGB, downscaled by an integer factor if that is at least `min_width` wide."""
        with self._lock, self._translate_ffmpeg_errors():
            frame = self._decode_frame(self._frame_pts[frame_index])
            factor = select_downscale_factor(frame.width, frame.height, min_width)
            size = frame.width // factor, frame.height // factor
            return frame.reformat(*size, "rgb24", interpolation="AREA").to_ndarray().copy()

    @contextmanager
    def _translate_ffmpeg_errors(self) -> Iterator[None]:
        from av import FFmpegError

        with add_error_context(self._path):
            try:
                yield
            except (FFmpegError, UnicodeDecodeError) as error:
                self._cached_frames.clear()
                cause = error.strerror if isinstance(error, FFmpegError) else "its metadata is corrupt"
                raise InputError(f"cannot be read as video: {cause}") from error

    def _decode_frame(self, pts: int) -> VideoFrame:
        for frame in self._cached_frames:
            if frame.pts == pts:
                return frame
        preceding_keyframes = (keyframe for keyframe in self._keyframes if keyframe[0] <= pts)
        keyframe_pts, seek_time = max(preceding_keyframes, default=(0, 0))
        current_pts = self._cached_frames[-1].pts if self._cached_frames else None
        if current_pts is None or not keyframe_pts <= current_pts < pts:
            self._container.seek(seek_time, stream=self._stream)
            self._decoded_frames = self._container.decode(self._stream)
        for frame in self._decoded_frames:
            self._cached_frames.append(frame)
            if frame.pts == pts:
                return frame
            if frame.pts is not None and frame.pts > pts:
                break
        self._cached_frames.clear()
        raise InputError("the frame is corrupt")
