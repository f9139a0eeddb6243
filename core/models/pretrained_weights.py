"""Pretrained ImageNet weights: pinned revisions, downloaded on first use and verified by SHA-256."""

import hashlib
import queue
import threading
from collections.abc import Generator
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from core.errors import InputError
from core.io.atomic_write import open_atomic_writer

WEIGHTS_FILE_NAME = "model.safetensors"
LABELS_FILE_NAME = "config.json"
POLL_INTERVAL_SECONDS = 0.1
CONNECT_TIMEOUT_SECONDS = 5.0
CHUNK_BYTES = 2**17
MAX_QUEUED_CHUNKS = 16


class DownloadError(Exception):
    """A transfer failed. The message is the cause alone."""


@dataclass(frozen=True)
class RemoteFile:
    name: str
    size_bytes: int
    sha256: str


@dataclass(frozen=True)
class PretrainedModel:
    """Files of one Hugging Face revision, stored in that hub's cache so that other tools share them."""

    name: str
    repository: str
    revision: str
    files: tuple[RemoteFile, ...]

    def get_path(self, file_name: str = WEIGHTS_FILE_NAME) -> Path | None:
        """Return the cached file, or None if it is absent or has the wrong size."""
        size_bytes = next(file.size_bytes for file in self.files if file.name == file_name)
        path = self._get_cache_directory() / file_name
        return path if path.is_file() and path.stat().st_size == size_bytes else None

    def get_download_size(self) -> int:
        """Return the number of bytes that `download` would transfer."""
        return sum(file.size_bytes for file in self._list_missing_files())

    def describe_download(self) -> str:
        return f"{self.name} ({self.get_download_size() / 1e6:.0f} MB)"

    def download(self, recovery_hint: str) -> Generator[float, None, None]:
        """Download the missing files, yielding the completed fraction. Closing the generator cancels."""
        total_bytes, received_bytes = self.get_download_size(), 0
        try:
            for file in self._list_missing_files():
                with closing(self._download_file(file)) as chunk_sizes:
                    for chunk_size in chunk_sizes:
                        received_bytes += chunk_size
                        yield received_bytes / total_bytes
        except (DownloadError, OSError) as error:
            raise InputError(
                f"{self.name} could not be downloaded from huggingface.co ({error}): "
                f"try again, or {recovery_hint}"
            ) from error

    def _list_missing_files(self) -> list[RemoteFile]:
        return [file for file in self.files if self.get_path(file.name) is None]

    def _get_cache_directory(self) -> Path:
        from huggingface_hub import constants

        repository_directory = f"models--{self.repository.replace('/', '--')}"
        return Path(constants.HF_HUB_CACHE, repository_directory, "snapshots", self.revision)

    def _download_file(self, file: RemoteFile) -> Generator[int, None, None]:
        """Yield each chunk's size. The file enters the cache only after its checksum has matched."""
        from huggingface_hub import constants

        if constants.HF_HUB_OFFLINE:
            raise DownloadError("HF_HUB_OFFLINE is set")
        url = f"{constants.ENDPOINT}/{self.repository}/resolve/{self.revision}/{file.name}"
        directory = self._get_cache_directory()
        directory.mkdir(parents=True, exist_ok=True)
        digest = hashlib.sha256()
        with (
            open_atomic_writer(directory / file.name) as output,
            closing(_stream_url(url, constants.HF_HUB_DOWNLOAD_TIMEOUT)) as chunks,
        ):
            for chunk in chunks:
                digest.update(chunk)
                output.write(chunk)
                if output.tell() > file.size_bytes:
                    raise DownloadError(f"{file.name} exceeds its expected {file.size_bytes:,} bytes")
                yield len(chunk)
            if digest.hexdigest() != file.sha256:
                raise DownloadError(f"{file.name} does not match its SHA-256 checksum")


def _stream_url(url: str, read_timeout_seconds: float) -> Generator[bytes, None, None]:
    """Yield the response body, with empty chunks while the server stalls so that the caller can cancel.

    The hub's own client is not used: it sends the user's token, retries for 23 s and cannot be canceled.
    """
    import httpx2

    chunks: queue.Queue[bytes | Exception | None] = queue.Queue(MAX_QUEUED_CHUNKS)
    canceled = threading.Event()

    def receive_chunks() -> None:
        timeout = httpx2.Timeout(read_timeout_seconds, connect=CONNECT_TIMEOUT_SECONDS)
        try:
            with httpx2.stream("GET", url, follow_redirects=True, timeout=timeout) as response:
                if not response.is_success:
                    raise DownloadError(f"HTTP status {response.status_code}")
                for chunk in response.iter_bytes(CHUNK_BYTES):
                    chunks.put(chunk)
                    if canceled.is_set():
                        return
            chunks.put(None)
        except httpx2.HTTPError as error:
            chunks.put(DownloadError(str(error) or type(error).__name__))
        except Exception as error:  # Raised again on the consumer's thread.
            chunks.put(error)

    threading.Thread(target=receive_chunks, name="download", daemon=True).start()
    try:
        while True:
            try:
                message = chunks.get(timeout=POLL_INTERVAL_SECONDS)
            except queue.Empty:
                message = b""
            if message is None:
                return
            if isinstance(message, Exception):
                raise message
            yield message
    finally:
        canceled.set()
        with suppress(queue.Empty):  # Unblocks a producer that waits on a full queue.
            while True:
                chunks.get_nowait()


VGG16 = PretrainedModel(
    "VGG16",
    "timm/vgg16.tv_in1k",
    "b8d8aa2dd860af9233c8c67385a8097fd6c35d3f",
    (
        RemoteFile(
            WEIGHTS_FILE_NAME, 553_432_986, "57b026918159a6bf9faf8405c3a551903768e7138989d9c6224a14227203fad8"
        ),
    ),
)
RESNET50 = PretrainedModel(
    "ResNet-50",
    "timm/resnet50.a1_in1k",
    "767268603ca0cb0bfe326fa87277f19c419566ef",
    (
        RemoteFile(
            WEIGHTS_FILE_NAME, 102_469_840, "773525d5821de224f8f30c33377b7a795d7863e08522698200d3217d3f2a41bb"
        ),
    ),
)
RESNET18 = PretrainedModel(
    "ResNet-18",
    "microsoft/resnet-18",
    "65a5785d9156231087c481e0c7dd33a5ff6f7e3e",
    (
        RemoteFile(
            WEIGHTS_FILE_NAME, 46_812_324, "1cf00ee468998c23d084361b02cffadabacb5074105564c596b8079f77ecb126"
        ),
        RemoteFile(
            LABELS_FILE_NAME, 69_548, "11a01bcc873444bb433140e5f30f3687356641ed923266d738eef1c3438f6d22"
        ),
    ),
)
