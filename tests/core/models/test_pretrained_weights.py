import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import constants

from core.errors import InputError
from core.models.pretrained_weights import WEIGHTS_FILE_NAME, PretrainedModel, RemoteFile

TIMEOUT_SECONDS = 30
CONTENT = bytes(range(256)) * 1024
MODEL = PretrainedModel(
    "TestNet",
    "owner/testnet",
    "0" * 40,
    (RemoteFile(WEIGHTS_FILE_NAME, len(CONTENT), hashlib.sha256(CONTENT).hexdigest()),),
)


class MockHubHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.path, self.headers))
        self.send_response(self.server.status)
        self.end_headers()
        try:
            self.server.write_body(self.wfile)
        except ConnectionError:
            self.server.disconnected.set()

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), MockHubHandler) as server:
        server.requests, server.status, server.disconnected = [], 200, threading.Event()
        server.write_body = lambda stream: stream.write(CONTENT)
        monkeypatch.setattr(constants, "ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def list_files(directory):
    return [path for path in directory.rglob("*") if path.is_file()]


def test_download_caches_pinned_revision(server):
    assert MODEL.get_download_size() == len(CONTENT)
    assert list(MODEL.download("retry"))[-1] == 1
    assert MODEL.get_path().read_bytes() == CONTENT
    assert MODEL.get_download_size() == 0
    assert list(MODEL.download("retry")) == []
    assert [path for path, _ in server.requests] == [f"/owner/testnet/resolve/{'0' * 40}/model.safetensors"]


def test_download_sends_no_token(server, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_example")
    list(MODEL.download("retry"))
    ((_, headers),) = server.requests
    assert "Authorization" not in headers


@pytest.mark.parametrize(
    ("body", "expected_message"),
    [(CONTENT[::-1], "checksum"), (CONTENT[:100], "checksum"), (CONTENT * 2, "exceeds")],
    ids=["corrupted", "truncated", "oversized"],
)
def test_download_discards_wrong_content(server, tmp_path, body, expected_message):
    server.write_body = lambda stream: stream.write(body)
    with pytest.raises(InputError, match=expected_message):
        list(MODEL.download("retry"))
    assert list_files(tmp_path) == []


def test_download_fails_after_one_request(server):
    server.status = 503
    with pytest.raises(InputError, match=r"^TestNet .*HTTP status 503.*use another preset$"):
        list(MODEL.download("use another preset"))
    assert len(server.requests) == 1


def test_download_replaces_truncated_cache_entry(server):
    list(MODEL.download("retry"))
    MODEL.get_path().write_bytes(CONTENT[:100])
    list(MODEL.download("retry"))
    assert MODEL.get_path().read_bytes() == CONTENT


def test_download_close_disconnects_and_removes_partial_file(server, tmp_path):
    def write_endlessly(stream):
        while True:
            stream.write(CONTENT)

    server.write_body = write_endlessly
    fractions = MODEL.download("retry")
    next(filter(None, fractions))
    fractions.close()
    assert server.disconnected.wait(TIMEOUT_SECONDS)
    assert list_files(tmp_path) == []


def test_download_yields_while_server_stalls(server):
    released = threading.Event()
    server.write_body = lambda _: released.wait(TIMEOUT_SECONDS)
    fractions = MODEL.download("retry")
    assert [next(fractions), next(fractions)] == [0, 0]
    fractions.close()
    released.set()
