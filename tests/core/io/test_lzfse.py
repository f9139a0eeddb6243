import lzfse
import numpy as np
import pytest

from core.errors import InputError
from core.io.lzfse import decompress_lzfse


@pytest.mark.parametrize("value_count", [2, 500, 300_000])  # uncompressed, LZVN, and several LZFSE blocks
def test_decompress_lzfse_enforces_the_exact_limit(monkeypatch, value_count):
    content = np.random.default_rng(0).integers(0, 50, value_count, np.uint16).tobytes()
    monkeypatch.setattr("core.io.lzfse.MAX_UNPACKED_BYTES", len(content))
    assert decompress_lzfse(lzfse.compress(content)) == content
    with pytest.raises(InputError, match="limit"):
        decompress_lzfse(lzfse.compress(content + b"!"))
