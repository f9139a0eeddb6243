import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from core.io.array_codec import compress_image, decompress_image

SIDES = st.integers(1, 6)
IMAGES = arrays(np.uint8, st.tuples(SIDES, SIDES, st.just(3))) | arrays(
    st.sampled_from([np.float32, np.bool]), st.tuples(SIDES, SIDES)
)


@given(IMAGES)
def test_decompress_image_inverts_compress_image(image):
    assert decompress_image(compress_image(image), image.shape, image.dtype).tobytes() == image.tobytes()


@pytest.mark.parametrize("shape", [(4, 5), (4, 3)])
def test_decompress_image_rejects_wrong_shape(shape):
    with pytest.raises(ValueError, match="expected"):
        decompress_image(compress_image(np.ones((4, 4), np.float32)), shape, np.float32)


@pytest.mark.parametrize("byte_count", [0, 5, -1])
def test_decompress_image_rejects_truncated_data(byte_count):
    with pytest.raises(ValueError, match="expected"):
        decompress_image(compress_image(np.eye(4, dtype=np.float32))[:byte_count], (4, 4), np.float32)
