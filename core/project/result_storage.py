"""Store a result's views losslessly in a safetensors file, specified in docs/project-file.md."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from core.errors import InputError
from core.geometry.camera import Camera
from core.io.array_codec import compress_image, decompress_image
from core.project.results import CameraResult
from core.structures.rendered_view import RenderedView

# Stored names. The arrays are in the order of RenderedView's fields, each with its dtype and channel shape.
_PARTIAL, _DENOISED, _COMPLETED = "partial", "first_guess", "completed"
_ARRAY_LAYOUTS = {
    "colour": (np.uint8, (3,)),
    "depth": (np.float32, ()),
    "measured": (np.bool, ()),
    "confidence": (np.float32, ()),
}
# Arrays whose pixels are often the same in every stage, so that only the differing pixels need be stored.
_DEDUPLICATED_ARRAY_NAMES = ("colour", "depth")
# Twice the size of the uncompressed arrays, which leaves room for later additions.
MAX_BYTES_PER_PIXEL = 72
MAX_HEADER_BYTES = 2**16


def encode_result(result: CameraResult) -> bytes:
    completed_arrays = _get_arrays(result.completed)
    streams = {f"{_COMPLETED}.{name}": compress_image(array) for name, array in completed_arrays.items()}
    for stage, view in ((_PARTIAL, result.partial), (_DENOISED, result.denoised)):
        if view is result.completed:
            continue
        for name, array in _get_arrays(view).items():
            key = f"{stage}.{name}"
            encodings = [{key: compress_image(array)}]
            if name in _DEDUPLICATED_ARRAY_NAMES:
                shared_mask = np.atleast_3d(array == completed_arrays[name]).all(axis=2)
                array = array.copy()
                array[shared_mask] = 0
                encodings.append({key: compress_image(array), f"{key}.shared": compress_image(shared_mask)})
            # Where the refiner changed scattered pixels, the whole image compresses better.
            streams |= min(encodings, key=lambda encoding: sum(map(len, encoding.values())))
    return save({f"{key}.z": np.frombuffer(stream, np.uint8) for key, stream in streams.items()})


def read_result_views(path: Path, camera: Camera) -> tuple[RenderedView, RenderedView, RenderedView]:
    """Return the partial, denoised and completed views of a file in either format version."""
    size = camera.intrinsics.height, camera.intrinsics.width
    try:
        if not path.is_file():
            raise InputError(f"{path.name} is missing")
        if path.stat().st_size > MAX_BYTES_PER_PIXEL * size[0] * size[1] + MAX_HEADER_BYTES:
            raise InputError(f"{path.name} is too large for its camera")
        tensors = load(path.read_bytes())
        completed = _decode_view(tensors, _COMPLETED, camera, None)
        partial, denoised = (
            _decode_view(tensors, stage, camera, completed)
            if any(key.startswith(stage) for key in tensors)
            else completed
            for stage in (_PARTIAL, _DENOISED)
        )
    except OSError as error:
        raise InputError(f"{path.name} cannot be read: {error.strerror}") from error
    except (SafetensorError, KeyError, ValueError) as error:
        raise InputError(f"{path.name} is corrupted") from error
    return partial, denoised, completed


def _get_arrays(view: RenderedView) -> dict[str, np.ndarray]:
    arrays = view.color, view.depth, view.measured_mask, view.confidence
    return {
        name: np.asarray(array, dtype)
        for (name, (dtype, _)), array in zip(_ARRAY_LAYOUTS.items(), arrays, strict=True)
    }


def _decode_view(
    tensors: Mapping[str, np.ndarray], stage: str, camera: Camera, completed: RenderedView | None
) -> RenderedView:
    size = camera.intrinsics.height, camera.intrinsics.width
    arrays = []
    for name, (dtype, channel_shape) in _ARRAY_LAYOUTS.items():
        array = _decode_array(tensors, f"{stage}.{name}", (*size, *channel_shape), dtype)
        if completed and f"{stage}.{name}.shared.z" in tensors:
            shared_mask = _decode_array(tensors, f"{stage}.{name}.shared", size, np.bool)
            array = np.where(
                shared_mask[..., None] if channel_shape else shared_mask, _get_arrays(completed)[name], array
            )
        arrays.append(array)
    return RenderedView(camera, *arrays)


def _decode_array(
    tensors: Mapping[str, np.ndarray], key: str, shape: tuple[int, ...], dtype: type
) -> np.ndarray:
    # Format 1 stored each array uncompressed, under `key` itself.
    array = tensors[key] if key in tensors else decompress_image(tensors[f"{key}.z"].tobytes(), shape, dtype)
    if array.dtype != dtype or array.shape != shape or not np.isfinite(array).all():
        raise ValueError(f"{key} is not a finite {np.dtype(dtype)} array of shape {shape}")
    return array
