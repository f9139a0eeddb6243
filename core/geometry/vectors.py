"""Products of many column vectors, without BLAS, whose thread start-up outweighs such small work."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from jaxtyping import Float


def compute_dot_products(
    directions: Float[np.ndarray, "direction 3"], vectors: Float[np.ndarray, "3 n"]
) -> Float[np.ndarray, "direction n"]:
    return np.einsum("ij,jn->in", directions.astype(np.float32), vectors)


def compute_squared_norms(vectors: Float[np.ndarray, "dimension n"]) -> Float[np.ndarray, " n"]:
    return np.einsum("in,in->n", vectors, vectors)
