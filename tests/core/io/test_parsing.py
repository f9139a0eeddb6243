import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from core.errors import InputError
from core.io.parsing import add_error_context, read_numbers, translate_parse_errors
from tests.support.scan_writers import join_values, write_file


@pytest.mark.parametrize("error_type", [AttributeError, TypeError, IndexError, KeyError, ValueError])
def test_add_error_context_propagates_programming_errors(error_type):
    with pytest.raises(error_type), add_error_context("a.mp4"):
        raise error_type


@pytest.mark.parametrize("error", [InputError("is full"), OSError(28, "is full")])
def test_add_error_context_names_the_file_once(error):
    with (
        pytest.raises(InputError, match=r"^a\.mp4: is full$"),
        add_error_context("a.mp4"),
        add_error_context("a.mp4"),
    ):
        raise error


def test_translate_parse_errors_names_a_missing_key():
    with pytest.raises(InputError, match=r"a\.json: 'fx' is missing"), translate_parse_errors("a.json"):
        raise KeyError("fx")


@given(
    st.lists(st.floats(-1e6, 1e6), min_size=2, max_size=9),
    st.sampled_from([" ", "\t", ", ", ",", ";", "\r\n"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_read_numbers_accepts_any_delimiter_and_encoding(tmp_path_factory, values, delimiter, encoding):
    path = write_file(
        tmp_path_factory.getbasetemp() / "numbers.txt",
        join_values(values, delimiter=delimiter).encode(encoding),
    )
    assert_array_equal(read_numbers(path), values)
