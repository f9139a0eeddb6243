"""Temporary storage for more views than fit in memory."""

import pickle
import weakref
from pathlib import Path
from tempfile import TemporaryFile

from core.io.parsing import add_error_context
from core.structures.rendered_view import RenderedView


class ViewStore:
    """Views by integer key, in an unnamed file that the system deletes even if the process is killed."""

    def __init__(self, directory: Path | None = None) -> None:
        self._description = f"a temporary file in {directory}" if directory else "the temporary directory"
        with add_error_context(self._description):
            self._file = TemporaryFile(dir=directory)  # noqa: SIM115 (closed with this object)
        self.close = weakref.finalize(self, self._file.close)
        self._offsets: dict[int, int] = {}

    def write_view(self, key: int, view: RenderedView) -> None:
        with add_error_context(self._description):
            self._offsets[key] = self._file.seek(0, 2)
            pickle.dump(view, self._file, pickle.HIGHEST_PROTOCOL)
            self._file.flush()

    def read_view(self, key: int) -> RenderedView:
        self._file.seek(self._offsets[key])
        return pickle.load(self._file)
