"""Array types, and the few operations that every step of learning needs."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]
Ints = NDArray[np.integer]
Bools = NDArray[np.bool_]


def unit(vectors: Floats) -> Floats:
    """Float32 vectors of length 1 along the last axis. Zero stays zero."""
    vectors = vectors.astype(np.float32, copy=False)
    scaled: Floats = vectors / lengths(vectors)[..., None]
    return scaled


def lengths(vectors: Floats) -> Floats:
    squares: Floats = np.einsum("...d,...d->...", vectors, vectors)
    return np.sqrt(np.maximum(squares, 1e-12))


def softmax(logits: Floats) -> Floats:
    raised: Floats = np.exp(logits - logits.max(axis=-1, keepdims=True))
    raised /= raised.sum(axis=-1, keepdims=True)
    return raised


def sigmoid(logits: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(logits / 2)
